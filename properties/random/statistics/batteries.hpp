// The statistical tests, by the question that they answer. See docs/method/statistics.md.
#pragma once

#include <span>

#include "properties/random/statistics/sample.hpp"
#include "properties/random/statistics/statistic.hpp"

namespace opconform {

using Battery = Statistics (*)(const Sample&);

// Is the sample uniform on its range?
Statistics fit_statistics(const Sample& sample);
// Does it hold as many random bits as its type should?
Statistics resolution_statistics(const Sample& sample);
// Does any stretch of it come again?
Statistics repetition_statistics(const Sample& sample);
// Are its elements independent of each other?
Statistics independence_statistics(const Sample& sample);

constexpr int64_t kMaxStreams = 1024;
// Are the samples independent of each other? Throws UserError past kMaxStreams.
Statistics stream_statistics(std::span<const Sample> streams);

// The verdict of these samples' statistics. Samples that keep to a part of their range also look
// correlated, coarse and repetitive, so a failure is then reported as one of the range.
Verdict verdict_on(std::span<const Sample> samples, const Statistics& statistics);

}  // namespace opconform
