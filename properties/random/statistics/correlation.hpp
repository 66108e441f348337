// Tests of the correlation between elements: in place, at any shift, and in mirror image.
#pragma once

#include "properties/random/statistics/sample.hpp"
#include "properties/random/statistics/statistic.hpp"

namespace opconform {

// Pair i is element `given` + i * given_step of one sample, and `fresh` + i of another. Within one
// sample, the given element must come before the fresh one.
struct Pairing {
  int64_t given;
  int64_t given_step;
  int64_t fresh;
  int64_t count;
};

struct Correlation {
  double coefficient = 0;
  double p = 1;
};

Correlation correlation_of(const Sample& given, const Sample& fresh, const Pairing& pairing);

// Neighbours, the worst of all lags, and the worst of all mirror images.
Statistics autocorrelation_statistics(const Sample& sample);
// The worst of all shifts of one sample against the other.
Statistic shifted_correlation(const Sample& first, const Sample& second);

}  // namespace opconform
