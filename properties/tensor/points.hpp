// The inputs at which elementwise kernels go wrong.
#pragma once

#include "properties/generate/draw.hpp"

namespace opconform::tensor {

// `count` consecutive bit patterns of the type, each `step` after the last.
Tensor bit_patterns(DType dtype, uint64_t first, int64_t count, uint64_t step = 1);
// For a type too wide to try whole: each binade, and the hard points with their neighbours.
Tensor sample_of(Stream& random, DType dtype, int64_t in_each_binade);
// A few dozen values, each pair of which is worth trying.
Tensor edges_of(DType dtype);

}  // namespace opconform::tensor
