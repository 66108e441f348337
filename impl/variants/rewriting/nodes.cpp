#include "impl/variants/rewriting/nodes.hpp"

#include <numeric>

#include "impl/variants/plain/tensor_ops.hpp"
#include "impl/variants/rewriting/patterns.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

Attributes window(int64_t padding) {
  return {{"stride", Shape{1}}, {"padding", Shape{padding}}, {"dilation", Shape{1}}};
}

Value convert(const char* op, In x, double scale, double zero_point) {
  return {op, {{"x", x}, {"scale", scalar(scale)}, {"zero_point", scalar(zero_point, kInt8)}}};
}

}  // namespace

Value input(const Shape& shape, const std::vector<double>& values, Type type) {
  return Value::input({type, shape, values});
}

Value constant(const Shape& shape, const std::vector<double>& values, Type type) {
  Array array(type, shape, values);
  for (double& real : array.reals) real = round_to(type, real);
  return Value::constant(array);
}

Value scalar(double value, Type type) { return constant({}, {value}, type); }

Value ramp(const Shape& shape, Type type) {
  Array array(type, shape);
  int count = 0;
  array.map([&](double) { return ++count % 2 == 0 ? -count : count; });
  return Value::input(array);
}

Value unary(const std::string& op, In x) { return {op, {{"x", x}}}; }

Value binary(const std::string& op, In a, In b) {
  const Shape shape = tensor_ops::broadcast_shape(a.shape(), b.shape());
  require(
      a.type() == b.type() && broadcasts_to(a.shape(), shape) && broadcasts_to(b.shape(), shape),
      "the operands do not broadcast");
  return {op, {{"a", a}, {"b", b}}};
}

Value operator+(In a, In b) { return binary("add", a, b); }
Value operator-(In a, In b) { return binary("sub", a, b); }
Value operator*(In a, In b) { return binary("mul", a, b); }
Value operator/(In a, In b) { return binary("div", a, b); }

Value cast(In x, Type type) {
  if (!x || x.type() == type) return x;
  return {"cast", {{"x", x}}, {{"dtype", std::string(name_of(type))}}};
}

Value along(const std::string& op, In x, int64_t dim) { return {op, {{"x", x}}, {{"dim", dim}}}; }

Value reduce(const std::string& op, In x, const Shape& dims) {
  return {op, {{"x", x}}, {{"dims", dims}, {"keepdim", true}}};
}

Value reshape(In x, const Shape& shape) {
  require(tensor_ops::product_of(shape) == x->array.size(), "the sizes differ");
  return {"reshape", {{"x", x}}, {{"shape", shape}}};
}

Value permute(In x, const Shape& dims) {
  require(std::ssize(dims) == x.rank(), "the ranks differ");
  return {"permute", {{"x", x}}, {{"dims", dims}}};
}

Value transpose(In x) {
  require(x.rank() >= 2, "there is no matrix");
  return permute(x, last_two_swapped(x.rank()));
}

Value slice(In x, int64_t dim, int64_t start, int64_t stop, int64_t step) {
  return {"slice", {{"x", x}}, {{"dim", dim}, {"start", start}, {"stop", stop}, {"step", step}}};
}

Value pad(In x, const Shape& before, const Shape& after, double value) {
  return {"pad",
          {{"x", x}},
          {{"before", before}, {"after", after}, {"mode", "constant"}, {"value", value}}};
}

Value matmul(In a, In b) { return {"matmul", {{"a", a}, {"b", b}}}; }

Value linear(In x, In weight, In bias) {
  return {"linear", {{"x", x}, {"weight", weight}, {"bias", bias}}};
}

Value conv(In x, In weight, In bias, int64_t padding) {
  Attributes attributes = window(padding);
  attributes["groups"] = int64_t{1};
  return {"conv", {{"x", x}, {"weight", weight}, {"bias", bias}}, attributes};
}

Value conv_transpose(In x, In weight, int64_t groups) {
  Attributes attributes = window(0);
  attributes.insert({{"groups", groups}, {"output_padding", Shape{0}}});
  return {"conv_transpose", {{"x", x}, {"weight", weight}}, attributes};
}

Value pool(const std::string& op, In x, int64_t kernel) {
  Attributes attributes = window(0);
  attributes.insert({{"kernel", Shape{kernel}}, {"ceil_mode", false}});
  if (op == "avg_pool") {
    attributes.erase("dilation");
    attributes["count_include_pad"] = false;
  }
  return {op, {{"x", x}}, attributes};
}

Value batch_norm(In x, In mean, In variance, double eps) {
  return {"batch_norm", {{"x", x}, {"mean", mean}, {"variance", variance}}, {{"eps", eps}}};
}

Value quantize(In x, double scale, double zero_point) {
  return convert("quantize", x, scale, zero_point);
}

Value dequantize(In x, double scale, double zero_point) {
  return convert("dequantize", x, scale, zero_point);
}

}  // namespace opconform::impl::variants::rewriting
