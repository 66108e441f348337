// The grid of a spline op, and the pieces of a uniform B-spline.
#pragma once

#include <vector>

#include "reference/call.hpp"

namespace opconform::spline {

// The grid of weights that a pseudo-coordinate is placed on.
struct Grid {
  // From a valid call's kernel_size, is_open_spline and degree.
  explicit Grid(const Call& call);

  int64_t dimensions() const { return std::ssize(sizes); }
  // How many weights one point touches: (degree + 1)^dimensions.
  int64_t slots() const;
  // What position `knot` along dimension d adds to a weight's index. Every axis wraps.
  int64_t offset_of(int64_t knot, int64_t d) const {
    return (knot % sizes[d] + sizes[d]) % sizes[d] * strides[d];
  }

  int degree;
  std::vector<int64_t> sizes;
  std::vector<int64_t> cells;  // size - degree on an open axis
  std::vector<int64_t> strides;
};

// Piece k of the B-spline of this degree, at fraction f of a cell.
template <class S>
S piece(int degree, int k, const S& f) {
  const S g = 1 - f;
  if (degree == 1) return k == 0 ? g : f;
  if (degree == 2) return k == 0 ? g * g / 2 : k == 1 ? S(0.5) + f * g : f * f / 2;
  if (k == 0) return g * g * g / 6;
  if (k == 1) return (4 - 6 * f * f + 3 * f * f * f) / 6;
  if (k == 2) return (4 - 6 * g * g + 3 * g * g * g) / 6;
  return f * f * f / 6;
}

// Its derivative by f.
template <class S>
S piece_slope(int degree, int k, const S& f) {
  const S g = 1 - f;
  if (degree == 1) return k == 0 ? -1 : 1;
  if (degree == 2) return k == 0 ? -g : k == 1 ? g - f : f;
  if (k == 0) return -g * g / 2;
  if (k == 1) return (3 * f * f - 4 * f) / 2;
  if (k == 2) return (4 * g - 3 * g * g) / 2;
  return f * f / 2;
}

}  // namespace opconform::spline
