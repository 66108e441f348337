// The arguments of matrix products, convolutions and pools, by PyTorch's rules. Each reader throws
// Refusal on invalid input.
#pragma once

#include <array>
#include <optional>

#include "impl/cpu/common/checks.hpp"

namespace opconform::impl {

// a [..., M, K] times b [..., K, N] plus bias [..., M, N]. All have the same batch axes.
struct ProductArguments {
  View a, b;
  std::optional<View> bias;
  Shape result_shape;  // without the M or N that an operand of rank 1 lacks
};

ProductArguments read_matmul_arguments(const Call& call);
ProductArguments read_linear_arguments(const Call& call);

// One spatial axis of a sliding window.
struct WindowAxis {
  int64_t input = 1, output = 1, kernel = 1, stride = 1, padding = 0, dilation = 1;

  // Where a tap of the window at `position` falls. The windows lie along the output and fall on the
  // input, or the other way round in a transposed convolution.
  int64_t reach(int64_t position, int64_t tap) const {
    return position * stride + tap * dilation - padding;
  }
};

// Always three axes: a call with fewer gets leading ones of extent 1.
struct Window : std::array<WindowAxis, 3> {
  int64_t product(int64_t WindowAxis::*field) const {
    return (*this)[0].*field * (*this)[1].*field * (*this)[2].*field;
  }
};

struct ConvolutionArguments {
  View x, weight;
  std::optional<View> bias;
  int64_t groups, group_inputs, group_outputs;  // the last two count channels
  Window window;
  Shape result_shape;
};

ConvolutionArguments read_convolution_arguments(const Call& call, bool transposed);

struct PoolArguments {
  View x;
  Window window;
  Shape result_shape;
};

PoolArguments read_pool_arguments(const Call& call, bool dilated);

}  // namespace opconform::impl
