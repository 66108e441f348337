#include "impl/variants/rewriting/patterns.hpp"

#include <cmath>
#include <numeric>

#include "impl/variants/plain/tensor_ops.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

int64_t from_zero(int64_t dim, In node) {
  return dim < 0 ? dim + std::max<int64_t>(node["x"].rank(), 1) : dim;
}

Shape one_axis(In tensor, int64_t axis, int64_t extent) {
  Shape shape(tensor.rank(), 1);
  shape.at(axis) = extent;
  return shape;
}

Value scaled_weights(In product, In weight, In scale) {
  if (product.is("matmul")) return weight * scale;
  if (!product.is("conv_transpose")) return weight * on_axis(scale, weight, 0);
  const int64_t groups = product.call().integer("groups");
  const Shape& shape = weight.shape();
  const Value grouped =
      reshape(weight, {groups, shape[0] / groups, shape[1], tensor_ops::product_of(shape, 2)});
  return reshape(grouped * reshape(scale, {groups, 1, shape[1], 1}), shape);
}

}  // namespace

Pair with_operand(In node, const char* ops, const char* operand_ops) {
  if (!node.is(ops)) return {};
  if (node["a"].is(operand_ops)) return {node["a"], node["b"]};
  return node["b"].is(operand_ops) ? Pair{node["b"], node["a"]} : Pair{};
}

Pair with_constant(In node, const char* ops) {
  if (!node.is(ops)) return {};
  if (node["b"].is_constant()) return {node["a"], node["b"]};
  return node["a"].is_constant() ? Pair{node["b"], node["a"]} : Pair{};
}

bool same(In a, In b) {
  return a == b || (a.is_constant() && b.is_constant() && same_form(a, b) &&
                    a->array.reals == b->array.reals && a->array.integers == b->array.integers);
}

Value squared_by(In node) {
  const bool squares = (node.is("mul") && node["a"] == node["b"]) ||
                       (node.is("pow") && node["b"].is_all(2) && same_form(node, node["a"]));
  return squares ? node["a"] : Value();
}

bool broadcasts_to(const Shape& shape, const Shape& target) {
  return shape.size() <= target.size() &&
         std::equal(shape.rbegin(), shape.rend(), target.rbegin(),
                    [](int64_t from, int64_t to) { return from == 1 || from == to; });
}

bool same_form(In a, In b) { return a.type() == b.type() && a.shape() == b.shape(); }

int64_t axis_of(In node) { return from_zero(node.call().integer("dim"), node); }

Shape axes_of(In node) {
  Shape axes(node["x"].rank());
  std::iota(axes.begin(), axes.end(), 0);
  if (node.call().has("dims")) axes = node.call().list("dims");
  for (int64_t& axis : axes) axis = from_zero(axis, node);
  return axes;
}

Shape last_two_swapped(int64_t rank) {
  Shape dims(rank);
  std::iota(dims.begin(), dims.end(), 0);
  std::swap(dims.at(rank - 1), dims.at(rank - 2));
  return dims;
}

Shape composed(const Shape& first, const Shape& second) {
  Shape dims;
  for (const int64_t axis : second) dims.push_back(first.at(axis));
  return dims;
}

Shape inverted(const Shape& dims) {
  Shape inverse(dims.size());
  for (int64_t axis = 0; axis < std::ssize(dims); ++axis) inverse[dims[axis]] = axis;
  return inverse;
}

Shape summed(Shape a, const Shape& b) {
  std::ranges::transform(a, b, a.begin(), std::plus<>());
  return a;
}

bool is_transpose(In node) {
  return node.is("permute") && node.rank() >= 2 && axes_of(node) == last_two_swapped(node.rank());
}

Span::Span(In slice_node) : count(slice_node.shape()[axis_of(slice_node)]) {
  const Request& call = slice_node.call();
  const int64_t extent = slice_node["x"].shape()[axis_of(slice_node)];
  const int64_t given = call.has("start") ? call.integer("start") : 0;
  start = std::clamp<int64_t>(given < 0 ? given + extent : given, 0, extent);
  step = std::min(call.integer("step"), extent + 1);
}

bool is_constant_pad(In node) { return node.is("pad") && node.call().text("mode") == "constant"; }

double pad_value(In node) { return node.call().has("value") ? node.call().real("value") : 0; }

bool pads_windows(In node) {
  if (!node.is("pad")) return false;
  const Shape& before = node.call().list("before");
  return before == node.call().list("after") && before.at(0) == 0 && before.at(1) == 0;
}

Value with_pad_absorbed(In layer, Attributes attributes) {
  const Shape& before = layer["x"].call().list("before");
  attributes["padding"] = summed({before.begin() + 2, before.end()}, layer.call().list("padding"));
  return layer.with({{"x", layer["x"]["x"]}}, attributes);
}

Value wide(In x) { return x && is_real(x.type()) ? cast(x, kFloat64) : x; }

Value stored(In x, Type type) {
  Value narrow = cast(x, type);
  if (!x.is_constant() || !is_real(type)) return narrow;
  const double least_normal = std::ldexp(1.0, Format::of(type).min_exponent);
  for (size_t i = 0; i < x->array.reals.size(); ++i) {
    const double kept = narrow->array.reals[i];
    require(std::isfinite(kept) && (std::abs(kept) >= least_normal || kept == x->array.reals[i]),
            "a folded constant leaves its type's range");
  }
  return narrow;
}

int64_t channel_axis(In product) {
  if (product.is("conv conv_transpose")) return 1;
  const bool has_columns =
      product.is("linear") || (product.is("matmul") && product["b"].rank() > 1);
  return has_columns ? product.rank() - 1 : -1;
}

Value per_channel(In factor, In tensor, int64_t axis) {
  if (!factor.is_constant() || axis < 0) return {};
  const Shape shape = one_axis(tensor, axis, tensor.shape().at(axis));
  if (!broadcasts_to(factor.shape(), shape)) return {};
  return reshape(Value::constant(tensor_ops::expanded(factor->array, shape)), {shape[axis]});
}

Value on_axis(In vector, In tensor, int64_t axis) {
  return reshape(vector, one_axis(tensor, axis, vector->array.size()));
}

Affine affine_of(In norm) {
  const Value deviation =
      unary("sqrt", wide(norm["variance"]) + scalar(norm.call().real("eps"), kFloat64));
  const Value scale = (norm["weight"] ? wide(norm["weight"]) : scalar(1, kFloat64)) / deviation;
  const Value bias = norm["bias"] ? wide(norm["bias"]) : scalar(0, kFloat64);
  return {scale, bias - wide(norm["mean"]) * scale};
}

Value folded(In product, const Affine& map) {
  Value weight = product[product.is("matmul") ? "b" : "weight"];
  Value bias = wide(product["bias"]);
  if (map.scale) weight = stored(scaled_weights(product, wide(weight), map.scale), product.type());
  if (map.scale && bias) bias = bias * map.scale;
  if (map.shift) bias = bias ? bias + map.shift : map.shift;
  bias = stored(bias, product.type());
  if (!product.is("matmul")) return product.with({{"weight", weight}, {"bias", bias}});
  if (weight.rank() == 2) return linear(product["a"], transpose(weight), bias);
  return bias ? matmul(product["a"], weight) + bias : matmul(product["a"], weight);
}

Value levels_of(In dequantized) {
  return wide(dequantized.with({{"scale", constant(dequantized["scale"].shape(), {1})}}));
}

}  // namespace opconform::impl::variants::rewriting
