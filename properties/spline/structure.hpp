// Generated graphs, weight indices and pseudo-coordinates.
#pragma once

#include "properties/spline/sizes.hpp"

namespace opconform::spline {

Tensor draw_edge_index(Stream& stream, const Sizes& sizes);
Tensor draw_weight_index(Stream& stream, const Sizes& sizes);

// With full mantissas.
Tensor draw_scattered_pseudo(Stream& stream, const Sizes& sizes, DType dtype);
// In the middle of the first cell, where a linear basis has equal values.
Tensor centred_pseudo(Stream& stream, const Sizes& sizes, DType dtype);
// Multiples of 2^-bits, whose linear and quadratic pieces are exact.
Tensor draw_dyadic_pseudo(Stream& stream, const Sizes& sizes, DType dtype, int bits);
// On knots, a few last places from them, and at both ends of the domain.
Tensor draw_knot_pseudo(Stream& stream, const Sizes& sizes, DType dtype);

}  // namespace opconform::spline
