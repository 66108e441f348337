// The mean and the variance of rows, and data that is normalised by them.
#pragma once

#include "reference/enclosure/evaluator.hpp"

namespace opconform {

struct Moments {
  Enclosure mean;
  Enclosure variance;
};

// Of each row of the matrix x, as columns: by two passes, or by Welford's update with any merging.
// Unless `is_centred`, the mean is zero and the variance is the mean of the squares.
Moments moments_of(Evaluator& in, const Enclosure& x, bool is_centred);

// (x - mean) / sqrt(variance + eps) * weight + bias, step by step or folded into one multiply-add.
// All broadcast to x, the two moments have one shape, and so have the weight and the bias.
Enclosure normalised(Evaluator& in, const Enclosure& x, const Moments& moments, double eps,
                     const std::optional<Enclosure>& weight, const std::optional<Enclosure>& bias);

}  // namespace opconform
