// Tests for values that come again. Each reads its samples as one sequence.
#pragma once

#include <span>
#include <string>

#include "properties/random/statistics/sample.hpp"
#include "properties/random/statistics/statistic.hpp"

namespace opconform {

// Whether an element equals the next one as often as it equals the one after.
Statistic echoes(const Sample& sample);

// How many elements equal an earlier one of their block, in blocks of at most `longest_block`.
Statistic duplicates(std::string name, std::string meaning, std::span<const Sample> samples,
                     int64_t longest_block);

// A stretch that equals an earlier one, forward or backward.
Statistic repeated_stretch(std::string name, std::string meaning, std::span<const Sample> samples);

// Positions that hold one value in all the samples, or that always hold the value of another.
Statistics frozen_positions(std::span<const Sample> samples);

Envelope envelope_of_all(std::span<const Sample> samples);
int64_t shortest_size(std::span<const Sample> samples);

}  // namespace opconform
