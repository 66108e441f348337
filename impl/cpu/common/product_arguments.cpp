#include "impl/cpu/common/product_arguments.hpp"

#include <algorithm>

namespace opconform::impl {
namespace {

// Keeps the arithmetic on a window's positions within int64.
constexpr int64_t kLongestAxis = int64_t{1} << 30;

void insert_unit_axis(View& view, int64_t axis) {
  view.shape.insert(view.shape.begin() + axis, 1);
  view.strides.insert(view.strides.begin() + axis, 0);
}

Shape batch_of(const View& matrices) { return {matrices.shape.begin(), matrices.shape.end() - 2}; }

Shape joined(Shape batch, int64_t rows, int64_t columns) {
  batch.push_back(rows);
  batch.push_back(columns);
  return batch;
}

ProductArguments product_of(View a, View b) {
  const bool has_rows = a.rank() > 1;
  const bool has_columns = b.rank() > 1;
  if (!has_rows) insert_unit_axis(a, 0);
  if (!has_columns) insert_unit_axis(b, 1);
  const int64_t rows = a.shape[a.rank() - 2];
  const int64_t depth = a.shape.back();
  const int64_t columns = b.shape.back();
  if (b.shape[b.rank() - 2] != depth) {
    refuse({"the contracted axes must agree, but have ", depth, " and ", b.shape[b.rank() - 2]});
  }
  Shape shape = broadcast_shape(batch_of(a), batch_of(b));
  ProductArguments product{broadcast_to("a", a, joined(shape, rows, depth)),
                           broadcast_to("b", b, joined(shape, depth, columns))};
  if (has_rows) shape.push_back(rows);
  if (has_columns) shape.push_back(columns);
  product.result_shape = std::move(shape);
  return product;
}

View images(const Call& call) {
  View x = tensor_in(call, "x", Domain::kReal);
  require_rank("x", x, 3, 5);
  return x;
}

// All but the output's extents.
Window window_of(const Call& call, const View& x, const Shape& kernel, bool dilated) {
  const int64_t axes = x.rank() - 2;
  const Shape stride = list_of(call, "stride", axes, 1);
  const Shape padding = list_of(call, "padding", axes, 0);
  const Shape dilation = dilated ? list_of(call, "dilation", axes, 1) : Shape(axes, 1);
  Window window{};
  for (int64_t i = 0; i < axes; ++i) {
    if (kernel[i] < 1) refuse({"the kernel must have no empty axis, but is ", kernel});
    require(std::max(kernel[i], x.shape[2 + i]) <= kLongestAxis,
            "a spatial axis of x or of the kernel is longer than 2^30");
    window[3 - axes + i] = {x.shape[2 + i], 1, kernel[i], stride[i], padding[i], dilation[i]};
  }
  return window;
}

int64_t span_of(const WindowAxis& axis) { return axis.dilation * (axis.kernel - 1) + 1; }

// With `ceil_mode` the last window may overhang, if it starts before the padding at the end.
int64_t count_windows(const WindowAxis& axis, bool ceil_mode) {
  const int64_t padded = axis.input + 2 * axis.padding;
  const int64_t room = padded - span_of(axis) + (ceil_mode ? axis.stride - 1 : 0);
  if (room < 0) {
    refuse({"a window of ", span_of(axis), " is larger than the padded input of ", padded});
  }
  const int64_t last = room / axis.stride;
  return ceil_mode && axis.reach(last, 0) >= axis.input ? last : last + 1;
}

Shape shape_of_result(const View& x, int64_t channels, const Window& window) {
  Shape shape{x.shape[0], channels};
  for (int64_t i = 5 - x.rank(); i < 3; ++i) shape.push_back(window[i].output);
  return shape;
}

void set_transposed_extents(const Call& call, int64_t axes, Window& window) {
  const Shape extra = list_of(call, "output_padding", axes, 0);
  for (int64_t i = 0; i < axes; ++i) {
    WindowAxis& axis = window[3 - axes + i];
    require(extra[i] < std::max(axis.stride, axis.dilation),
            "output_padding must be below the stride or the dilation");
    require(axis.input > 0, "x must have no empty spatial axis");
    axis.output = (axis.input - 1) * axis.stride + span_of(axis) - 2 * axis.padding + extra[i];
    require(axis.output > 0, "padding leaves nothing of the result");
  }
}

}  // namespace

ProductArguments read_matmul_arguments(const Call& call) {
  const View a = tensor_in(call, "a", Domain::kReal);
  const View b = tensor_like(call, "b", a);
  require_least_rank("a", a, 1);
  require_least_rank("b", b, 1);
  return product_of(a, b);
}

ProductArguments read_linear_arguments(const Call& call) {
  const View x = tensor_in(call, "x", Domain::kReal);
  View weight = tensor_like(call, "weight", x);
  require_least_rank("x", x, 1);
  require_rank("weight", weight, 2, 2);
  const int64_t columns = weight.shape[0];
  std::swap(weight.shape[0], weight.shape[1]);
  std::swap(weight.strides[0], weight.strides[1]);
  ProductArguments product = product_of(x, weight);
  if (const auto bias = optional_like(call, "bias", x, {columns})) {
    Shape shape = product.a.shape;
    shape.back() = columns;
    product.bias = broadcast_to("bias", *bias, shape);
  }
  return product;
}

ConvolutionArguments read_convolution_arguments(const Call& call, bool transposed) {
  ConvolutionArguments a{.x = images(call)};
  a.weight = tensor_like(call, "weight", a.x);
  require_rank("weight", a.weight, a.x.rank(), a.x.rank());
  a.groups = integer_between(call, "groups", 1, kLongestAxis);
  const Shape& weight = a.weight.shape;
  const int64_t channels = a.x.shape[1];
  if (channels % a.groups != 0 || weight[0] % a.groups != 0) {
    refuse({a.groups, " groups must divide the ", channels,
            " channels of x and the first axis of weight ", weight});
  }
  a.group_inputs = channels / a.groups;
  a.group_outputs = transposed ? weight[1] : weight[0] / a.groups;
  if (transposed ? weight[0] != channels : weight[1] != a.group_inputs) {
    refuse({"weight ", weight, " does not fit ", channels, " channels in ", a.groups, " groups"});
  }
  a.bias = optional_like(call, "bias", a.x, {a.groups * a.group_outputs});
  a.window = window_of(call, a.x, {weight.begin() + 2, weight.end()}, true);
  if (transposed) {
    set_transposed_extents(call, a.x.rank() - 2, a.window);
  } else {
    for (WindowAxis& axis : a.window) axis.output = count_windows(axis, false);
  }
  a.result_shape = shape_of_result(a.x, a.groups * a.group_outputs, a.window);
  return a;
}

PoolArguments read_pool_arguments(const Call& call, bool dilated) {
  PoolArguments a{.x = images(call)};
  a.window = window_of(call, a.x, list_of(call, "kernel", a.x.rank() - 2, 1), dilated);
  const bool ceil_mode = call.flag("ceil_mode");
  for (WindowAxis& axis : a.window) {
    require(axis.input > 0, "x must have no empty spatial axis");
    require(axis.padding <= axis.kernel / 2, "padding must be at most half the kernel");
    axis.output = count_windows(axis, ceil_mode);
  }
  a.result_shape = shape_of_result(a.x, a.x.shape[1], a.window);
  return a;
}

}  // namespace opconform::impl
