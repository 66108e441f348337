// Index maps: where each element of a result comes from. They move bits, and so have no bound.
#pragma once

#include <vector>

#include "reference/tensor.hpp"

namespace opconform {

// Row-major positions in a tensor, or along one of its axes.
using Positions = std::vector<int64_t>;
constexpr int64_t kOutside = -1;

// 0, 1, 2 and so on.
Positions first_positions(int64_t count);
// Every combination of one position on each axis, the last moving fastest.
Positions crossed_positions(const std::vector<Positions>& by_axis, const Shape& strides);
// The elements of x at these positions, and `outside` where a position is kOutside.
Tensor gathered(const Tensor& x, Shape shape, const Positions& positions, double outside = 0);
// The same with positions for each axis of x.
Tensor gathered(const Tensor& x, const std::vector<Positions>& by_axis, double outside = 0);
// Each position of each axis.
std::vector<Positions> whole_axes(const Shape& shape);
// The elements of the tensors one after another, as a vector.
Tensor joined_elements(const std::vector<const Tensor*>& tensors);

// The shapes must broadcast.
Shape broadcast_shape(Shape a, Shape b);
Positions broadcast_positions(const Shape& from, const Shape& to);
Tensor broadcast_to(const Tensor& x, const Shape& shape);

// One spatial axis of a convolution or a pooling.
struct Window {
  int64_t input;
  int64_t kernel;
  int64_t stride;
  int64_t padding;
  int64_t dilation;
  int64_t output;
  bool is_transposed = false;

  int64_t reach() const { return dilation * (kernel - 1) + 1; }
  // The input position that this tap of this output reads.
  int64_t source(int64_t position, int64_t tap) const;
};

// [outputs, taps]: for each output position, the input positions that it reads.
Positions window_positions(const std::vector<Window>& windows);

}  // namespace opconform
