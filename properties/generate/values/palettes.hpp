// The sets of values that a Canvas is painted from, each a tensor of rank 1.
#pragma once

#include <vector>

#include "properties/generate/draw.hpp"

namespace opconform::builder {

// Rounded or wrapped to the type.
Tensor palette_of(DType dtype, const std::vector<double>& values);
// `count` whole numbers from `first` up.
Tensor counting(DType dtype, int64_t first, int64_t count);

bool is_signed(DType dtype);
// Those of the type's least normal and of its largest value. An integer's least is 1.
std::pair<int, int> exponents_of(DType dtype);

// Non-zero values with every bit random, whose exponents lie between these two. Of a signed type,
// each odd entry is minus the one before it, unless `positive`.
Tensor random_values(Stream& random, DType dtype, int least, int greatest, bool positive = false);
// Powers of two from the whole normal range, each followed by its negation, wrapped if need be.
// A narrowing conversion reads many of them as zero.
Tensor single_bits(Stream& random, DType dtype);

enum class Where { kLeast, kGreatest, kAnywhere };
// A few consecutive finite values of the type.
Tensor neighbours(Stream& random, DType dtype, Where where);
// Values that differ in their lowest bits alone.
Tensor sharing_high_bits(Stream& random, DType dtype, int64_t low_bits);
// NaNs of both signs, quiet and signalling, with the emptiest and the fullest payload.
Tensor nans(DType real);

// No NaN is among the values.
Tensor sorted(const Tensor& palette);

}  // namespace opconform::builder
