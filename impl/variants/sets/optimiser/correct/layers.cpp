// Folds into weights, and composite ops put together and taken apart.
#include <cmath>
#include <numbers>

#include "impl/variants/sets/optimiser/correct/rewrites.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

Value image() { return ramp({1, 4, 3}); }
Value rows() { return input({2, 3}, {0.5, -1, 2, 0.25, 1.5}); }
Value channels() { return constant({4}, {1, 2, 3, 5}); }
Value weights(const Shape& shape) { return constant(shape, {1, -2, 3, 0.5, 7}); }
Value normalised_rows() {
  return {"layer_norm",
          {{"x", rows()}, {"weight", weights({3})}, {"bias", weights({3})}},
          {{"axes", int64_t{1}}, {"eps", 0.25}}};
}

// The map for each channel that the node applies to `layer`, with `other` as its other operand.
Affine affine_of(In node, In layer, In other, int64_t axis) {
  const Value vector = wide(per_channel(other, layer, axis));
  if (!vector) return {};
  if (node.is("mul")) return {.scale = vector};
  if (node.is("add")) return {.shift = vector};
  if (node["a"] != layer) return {};
  return node.is("div") ? Affine{.scale = unary("reciprocal", vector)}
                        : Affine{.shift = unary("neg", vector)};
}

Value folded_into_product(In n) {
  if (n.is("batch_norm") && channel_axis(n["x"]) == 1) return folded(n["x"], affine_of(n));
  const Pair pair = with_operand(n, "add sub mul div", kProducts);
  const Affine map = affine_of(n, pair.first, pair.second, channel_axis(pair.first));
  return map.scale || map.shift ? folded(pair.first, map) : Value();
}

Value folded_into_norm(In n) {
  const Pair pair = with_operand(n, "add sub mul div", "batch_norm layer_norm");
  const Value norm = pair.first;
  if (!norm || (norm.is("layer_norm") && norm.call().integer("axes") != 1)) return {};
  const Affine map = affine_of(n, norm, pair.second, norm.is("batch_norm") ? 1 : norm.rank() - 1);
  if (!map.scale && !map.shift) return {};
  Value weight = wide(norm["weight"]), bias = wide(norm["bias"]);
  if (map.scale) weight = weight ? weight * map.scale : map.scale;
  if (map.scale && bias) bias = bias * map.scale;
  if (map.shift) bias = bias ? bias + map.shift : map.shift;
  return norm.with({{"weight", stored(weight, n.type())}, {"bias", stored(bias, n.type())}});
}

Value input_scale_folded(In n) {
  const char* data = n.is("matmul") ? "a" : "x";
  const char* weight = n.is("matmul") ? "b" : "weight";
  const Pair scaled = with_constant(n[data], "mul");
  if (!n.is(kProducts) || !scaled.second.is_scalar() || !same_form(scaled.first, n[data]))
    return {};
  const Value scale = wide(reshape(scaled.second, {}));
  return n.with({{data, scaled.first}, {weight, stored(wide(n[weight]) * scale, n.type())}});
}

Value products_merged(In n) {
  const Value first = n["a"];
  if (!n.is("matmul") || !first.is("matmul") || first["b"].rank() != 2 || n["b"].rank() != 2)
    return {};
  return matmul(first["a"], stored(matmul(wide(first["b"]), wide(n["b"])), n.type()));
}

// The reduction keeps its one axis.
bool reduces_one_axis(In node, const char* op, In of) {
  return node.is(op) && node["x"] == of && node.call().flag("keepdim") && of.rank() > 0 &&
         axes_of(node).size() == 1 && node.type() == of.type();
}

Value softmax_fused(In n) {
  if (n.is("log") && n["x"].is("softmax"))
    return along("log_softmax", n["x"]["x"], axis_of(n["x"]));
  if (!n.is("div") || !n["a"].is("exp") || !reduces_one_axis(n["b"], "reduce_sum", n["a"]))
    return {};
  Value x = n["a"]["x"];
  const Shape axes = axes_of(n["b"]);
  if (x.is("sub") && reduces_one_axis(x["b"], "reduce_max", x["a"]) && axes_of(x["b"]) == axes)
    x = x["a"];
  return along("softmax", x, axes[0]);
}

Value layer_norm_fused(In n) {
  const Value centred = n["a"];
  if (!n.is("div") || !centred.is("sub") || !n["b"].is("sqrt")) return {};
  const Pair shifted = with_operand(n["b"]["x"], "add", "reduce_mean");
  const Value squares = shifted.first["x"];
  if (!shifted.second.is_scalar() || squared_by(squares) != centred) return {};
  for (const Pair& mean : {Pair{centred["b"], centred["a"]}, Pair{shifted.first, squares}}) {
    if (!reduces_one_axis(mean.first, "reduce_mean", mean.second)) return {};
    if (axes_of(mean.first)[0] != centred.rank() - 1) return {};
  }
  return {
      "layer_norm", {{"x", centred["a"]}}, {{"axes", int64_t{1}}, {"eps", shifted.second.first()}}};
}

// The x of 1 + erf(x / sqrt(2)), whose constant is the nearest that the type holds.
Value argument_of_gate(In node) {
  const Pair sum = with_operand(node, "add", "erf");
  if (!sum.second.is_all(1)) return {};
  const Value scaled = sum.first["x"];
  if (scaled.is("div") && scaled["b"].is_all(round_to(node.type(), std::numbers::sqrt2)))
    return scaled["a"];
  const Pair pair = with_constant(scaled, "mul");
  return pair.second.is_all(round_to(node.type(), std::numbers::sqrt2 / 2)) ? pair.first : Value();
}

Value activation_fused(In n) {
  if (const Pair gated = with_operand(n, "mul", "sigmoid");
      gated && gated.first["x"] == gated.second) {
    return unary("silu", gated.second);
  }
  if (const Pair bounded = with_constant(n, "maximum"); bounded.second.is_all(0))
    return unary("relu", bounded.first);
  const Pair product = with_operand(n, "mul", "mul");
  if (!product) return {};
  const Outputs factors{product.first["a"], product.first["b"], product.second};
  if (std::ranges::none_of(factors, [](In factor) { return factor.is_all(0.5); })) return {};
  for (In factor : factors) {
    const Value x = argument_of_gate(factor);
    if (x && !x.is_constant() && std::ranges::count(factors, x) == 1)
      return {"gelu", {{"x", x}}, {{"approximate", "none"}}};
  }
  return {};
}

Value softmax_by_parts(In n, In x) {
  const Shape axis{axis_of(n)};
  const Value shifted = x - reduce("reduce_max", x, axis), powers = unary("exp", shifted);
  const Value total = reduce("reduce_sum", powers, axis);
  return n.is("softmax") ? powers / total : shifted - unary("log", total);
}

Value layer_norm_by_parts(In n, In x) {
  Shape axes;
  for (int64_t back = 1; back <= n.call().integer("axes"); ++back) axes.push_back(-back);
  const Value centred = x - reduce("reduce_mean", x, axes);
  const Value variance = reduce("reduce_mean", centred * centred, axes);
  Value out = centred / unary("sqrt", variance + scalar(n.call().real("eps"), x.type()));
  if (n["weight"]) out = out * cast(n["weight"], x.type());
  return n["bias"] ? out + cast(n["bias"], x.type()) : out;
}

Value batch_norm_by_parts(In n, In x) {
  const Affine map = affine_of(n);
  return x * on_axis(stored(map.scale, x.type()), x, 1) +
         on_axis(stored(map.shift, x.type()), x, 1);
}

Value activation_by_parts(In n, In x) {
  const auto number = [&](double value) { return scalar(value, x.type()); };
  if (n.is("silu")) return x * unary("sigmoid", x);
  if (n.is("sigmoid")) return unary("reciprocal", number(1) + unary("exp", unary("neg", x)));
  const Value gate = n.call().text("approximate") == "none"
                         ? unary("erf", x / number(std::numbers::sqrt2))
                         : unary("tanh", number(std::sqrt(2 / std::numbers::pi)) *
                                             (x + number(0.044715) * x * x * x));
  return x * number(0.5) * (number(1) + gate);
}

// The parts run in the type in which the whole would compute.
Value decomposed(In n) {
  const std::pair<const char*, Value (*)(In, In)> forms[] = {
      {"softmax log_softmax", softmax_by_parts},
      {"layer_norm", layer_norm_by_parts},
      {"batch_norm", batch_norm_by_parts},
      {"silu sigmoid gelu", activation_by_parts}};
  for (const auto& [ops, by_parts] : forms) {
    if (n.is(ops)) return cast(by_parts(n, cast(n["x"], arithmetic_type(n))), n.type());
  }
  return {};
}

Outputs composites() {
  const Value gelu("gelu", {{"x", rows()}}, {{"approximate", "none"}});
  return {along("softmax", rows(), 0),
          along("log_softmax", rows(), -1),
          normalised_rows(),
          batch_norm(image(), channels(), channels(), 0.5),
          unary("silu", rows()),
          unary("sigmoid", rows()),
          gelu,
          gelu.with({}, {{"approximate", "tanh"}})};
}

}  // namespace

std::vector<Pass> layer_passes() {
  return {{"folds_into_weights",
           "folds scales, biases, batch norms and second products into weights, which it rounds to "
           "their type",
           {{folded_into_product,
             []() -> Outputs {
               const Value layer = conv(image(), weights({4, 4, 2}), channels(), 1);
               return {batch_norm(layer, channels(), channels(), 0.5), layer / weights({4, 1}),
                       conv_transpose(image(), weights({4, 2, 2}), 2) * weights({4, 1}),
                       matmul(rows(), weights({3, 4})) - channels(),
                       channels() * matmul(rows(), weights({2, 3, 4}))};
             }},
            {folded_into_norm,
             []() -> Outputs {
               return {normalised_rows() * weights({3}),
                       batch_norm(image(), channels(), channels()) + weights({4, 1})};
             }},
            {input_scale_folded,
             []() -> Outputs {
               return {linear(rows() * scalar(3), weights({4, 3}), channels())};
             }},
            {products_merged,
             []() -> Outputs {
               return {matmul(matmul(rows(), weights({3, 4})), weights({4, 2}))};
             }}}},
          {"fuses_composites",
           "finds softmax, layer norm, gelu and silu in their parts",
           {{softmax_fused,
             []() -> Outputs {
               return {decomposed(along("softmax", rows(), 0)),
                       unary("log", along("softmax", rows(), 1))};
             }},
            {layer_norm_fused,
             []() -> Outputs {
               return {decomposed(normalised_rows().with({{"weight", {}}, {"bias", {}}}))};
             }},
            {activation_fused,
             []() -> Outputs {
               return {decomposed(unary("silu", rows())), binary("maximum", rows(), scalar(0)),
                       decomposed(Value("gelu", {{"x", rows()}}, {{"approximate", "none"}}))};
             }}}},
          {"decomposes_composites",
           "runs softmaxes, norms and activations as their parts, in float32 or wider",
           {{decomposed, composites}}}};
}

}  // namespace opconform::impl::variants::rewriting
