// Draws the shapes, bounds and seeds that a generator is asked for.
#pragma once

#include "properties/generate/draw.hpp"

namespace opconform {

struct Bounds {
  double low = 0;
  double high = 1;
};

// Usual, negative, offset, narrow, tiny and huge bounds, walked by the case's index. For float64
// they are float32 values, which is all that an ONNX attribute holds.
Bounds draw_bounds(Draw& draw);
// Narrow and offset bounds that only float64 holds.
Bounds draw_fine_bounds(Draw& draw);
// float16 bounds whose difference or sum is past the largest float16.
Bounds draw_wide_bounds(Draw& draw);

// Of rank 0 to 6, with one long axis and at most `limit` elements.
Shape draw_shape(Stream& stream, int64_t limit);
// Of this rank, 1 to 3, with more than half of `size` elements and at most all.
Shape draw_shape_near(Stream& stream, int64_t size, int64_t rank);

// Within the bits that the contract declares.
uint64_t draw_seed(Draw& draw);

// Finite values of no pattern.
Tensor draw_input(Stream& stream, DType dtype, const Shape& shape);

}  // namespace opconform
