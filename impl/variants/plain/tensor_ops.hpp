// The plain kernels of the ops that op set 2 added. They compute in float64 and do not validate.
// Each loop is a function of its own, so that a variant can run it with other arithmetic inside.
#pragma once

#include "impl/variants/plain/model.hpp"

namespace opconform::impl::variants::tensor_ops {

using Line = std::span<const double>;
using Values = std::vector<double>;

// Shapes and movement.

// The product of the extents from `first` up to `last`, or up to the end.
int64_t product_of(const Shape& shape, int64_t first = 0, int64_t last = INT64_MAX);
// The call's `dim` as an axis of x. A 0-d tensor has the one axis 0.
int64_t axis_of(const Request& call);
// Where each element of a view lies, in row-major order.
Shape offsets_of(const Shape& shape, const Shape& strides);
// The elements of x at these flat places, with zero for a negative one.
Array taken(const Array& x, const Shape& shape, const Shape& places);
Shape broadcast_shape(Shape a, Shape b);
Array expanded(const Array& x, const Shape& shape);
Array gathered(const Array& x, int64_t axis, const Array& index);

// The runs of elements along one axis.
struct Lines {
  Lines(const Shape& shape, int64_t axis);
  explicit Lines(const Request& call) : Lines(call["x"].shape, axis_of(call)) {}
  int64_t place(int64_t line, int64_t i) const {
    return (line / inner * length + i) * inner + line % inner;
  }

  int64_t length, inner, count;
};

// Edits each line of a real x along `dim`. A call with `keepdim` keeps each line's first value.
Array along_dim(const Request& call, const std::function<void(Values& line)>& edit);

// scatter_add and index_add both add source[from[i]] to x[to[i]].
struct Scatter {
  explicit Scatter(const Request& call);
  Shape from, to;
};

// sort and topk. Of equals, the one whose position has the lower rank comes first.
Results ordered(const Request& call, const std::function<uint64_t(int64_t position)>& rank);

// Elementwise ops.

// The call's operands, broadcast. An op of one operand has it in both.
struct Operands {
  explicit Operands(const Request& call);
  Array a, b;
};

Array map_reals(const Request& call, const std::function<double(double a, double b)>& function);
int64_t wrapped(Type type, int64_t value);
// `level` gives the whole number that is then clamped to the result's type.
Array quantize(const Request& call,
               const std::function<double(double x, double scale, double zero_point)>& level);

// Products and windows.

using Dot = std::function<double(Line, Line)>;
double dot(Line a, Line b);

struct Product {
  Dot sum = dot;
  std::function<double(double sum, double bias)> add_bias = std::plus<>();
  bool multiplies_padding = false;
};

// Which elements of a plane each result of a convolution or a pooling reads.
struct Windows {
  static constexpr int64_t kPadding = -1;
  static constexpr int64_t kPastPadding = -2;

  explicit Windows(const Request& call);
  // For each element of the kernel, its place in the input's plane or one of the two marks.
  Shape taps(int64_t position) const;

  Shape input, kernel, stride, padding, dilation, output;
  bool transposed;
  std::function<void(int64_t position, Shape& taps)> edit;
};

// matmul, linear, scaled_matmul, conv or conv_transpose.
Array multiply(const Request& call, const Product& product);
Array convolve(const Request& call, const Windows& windows, const Product& product = {});
// `reduce` gets a window's values without the padding, and the divisor of their average.
using Pooling = std::function<double(Line values, double divisor)>;
Array pool(const Request& call, const Windows& windows, const Pooling& reduce);

// Rows.

// NaN wins.
double largest_of(Line values);
void softmax(Values& line);

// One query, with the keys and values of its head.
struct Query {
  Line key(int64_t s) const { return keys.subspan(s * query.size(), query.size()); }
  Values scores() const;
  // The values, summed with these weights.
  Values weighted(Line weights) const;

  Line query, keys, values;
  Values mask;  // added to the scores; -inf removes a key
  double scale;
  int64_t width;  // of a value
};
Array attend(const Request& call, const std::function<Values(const Query&)>& row);

struct Moments {
  double mean, variance;
};
// Unless `centred`, the mean is 0 and the variance is the mean of the squares.
Moments moments_of(Line row, bool centred);
double normalised(double x, Moments moments, double eps, double weight, double bias);

struct Norm {
  std::function<decltype(moments_of)> moments = moments_of;
  std::function<decltype(normalised)> apply = normalised;
};
// The number of elements that share their moments.
int64_t norm_length(const Request& call);
Array normalise(const Request& call, const Norm& norm);

}  // namespace opconform::impl::variants::tensor_ops
