// Rewrites that round less often than the graph does.
#include "impl/variants/sets/optimiser/correct/rewrites.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

Value thirds(Type type) { return cast(ramp({2, 2}) / scalar(3), type); }

// Kernels that compute and keep their results in `kType`, or in their own type if that is wider.
template <Type kType>
const Model& kernels_in() {
  static const Model kernels = [] {
    Model model;
    model.formats = [](Formats& formats) {
      formats.product = formats.compute = formats.accumulate = formats.store =
          Format::of(std::max(formats.storage, kType));
    };
    return model;
  }();
  return kernels;
}

template <Type kType>
Value unrounded(In n) {
  return n.run_on(kernels_in<kType>());
}

Outputs inexact_nodes() { return {thirds(kFloat16) * thirds(kFloat16)}; }

// An elementwise op reads what its producer had before it rounded. Other readers get the rounding.
Value epilogue_fused(In n) {
  if (!n.is(kFunctions) && !n.is("add sub mul clamp prelu")) return {};
  Operands fused;
  for (const auto& [name, operand] : n->operands) {
    if (operand.is(kProducts) || operand.is("batch_norm layer_norm add mul")) {
      fused[name] = unrounded<kFloat64>(operand);
    }
  }
  return fused.empty() ? Value() : n.with(fused);
}

Value casts_merged(In n) {
  if (!n.is("cast")) return {};
  if (n["x"].type() == n.type()) return n["x"];
  if (!n["x"].is("cast")) return {};
  const Value x = n["x"]["x"];
  const Type middle = n["x"].type();
  const bool only_rounds = is_real(x.type()) && is_real(middle) && is_real(n.type());
  const bool only_widens =
      is_integer(x.type()) && is_integer(middle) && size_of(middle) > size_of(x.type());
  return only_rounds || only_widens ? cast(x, n.type()) : Value();
}

// Arithmetic whose result is widened takes place in the wider type.
Value widening_hoisted(In n) {
  const Value x = n["x"];
  if (!n.is("cast") || !x.is("add sub mul div matmul") || !is_real(x.type()) || !is_real(n.type()))
    return {};
  if (size_of(n.type()) <= size_of(x.type())) return {};
  return x.with({{"a", cast(x["a"], n.type())}, {"b", cast(x["b"], n.type())}});
}

Value product_in_integers(In n) {
  const char* data = n.is("matmul") ? "a" : "x";
  const char* weight = n.is("matmul") ? "b" : "weight";
  if (!n.is("matmul linear conv") || !n[data].is("dequantize") || !n[weight].is("dequantize"))
    return {};
  Value scale = n[weight]["scale"];
  if (n[data]["scale"].rank() != 0 || channel_axis(n) < 0) return {};
  if (scale.rank() != 0) {
    if (axis_of(n[weight]) != (n.is("matmul") ? n[weight].rank() - 1 : 0)) return {};
    scale = on_axis(scale, n, channel_axis(n));
  }
  const Value sums =
      n.with({{data, levels_of(n[data])}, {weight, levels_of(n[weight])}, {"bias", {}}});
  const Value out = cast(sums, kFloat32) * stored(wide(n[data]["scale"]) * wide(scale), kFloat32);
  return n["bias"] ? out + on_axis(n["bias"], n, channel_axis(n)) : out;
}

Value requantisation_dropped(In n) {
  const Value x = n["x"];
  if (!n.is("quantize") || !x.is("dequantize") || n["scale"].rank() != 0) return {};
  return same(n["scale"], x["scale"]) && same(n["zero_point"], x["zero_point"]) ? x["x"] : Value();
}

// A positive scale keeps the order of the levels.
Value dequantize_sunk(In n) {
  const Value x = n["x"];
  if (!x.is("dequantize") || x["scale"].rank() != 0) return {};
  if (n.is("relu")) return x.with({{"x", binary("maximum", x["x"], x["zero_point"])}});
  return n.is(kMoves) ? x.with({{"x", n.with({{"x", x["x"]}})}}) : Value();
}

Value dequantized(const Shape& shape) { return dequantize(ramp(shape, kInt8), 0.3, 2); }

}  // namespace

std::vector<Pass> precision_passes() {
  return {
      {"drops_casts",
       "merges casts that only round or only widen, and widens before arithmetic",
       {{casts_merged,
         []() -> Outputs {
           return {cast(thirds(kFloat16), kFloat64),
                   cast(cast(ramp({2}, kInt8), kInt64), kFloat32)};
         }},
        {widening_hoisted, []() -> Outputs { return {cast(inexact_nodes()[0], kFloat32)}; }}}},
      {"computes_in_integers",
       "multiplies and moves quantised values as integers, and scales the result",
       {{product_in_integers,
         []() -> Outputs {
           const Value filters = dequantized({2, 2, 2}).with(
               {{"scale", constant({2}, {0.5, 3})}, {"zero_point", constant({2}, {1, -4}, kInt8)}},
               {{"dim", int64_t{0}}});
           return {matmul(dequantized({2, 3}), dequantized({3, 2})),
                   conv(dequantized({1, 2, 3}), filters, ramp({2}), 1)};
         }},
        {requantisation_dropped, []() -> Outputs { return {quantize(dequantized({4}), 0.3, 2)}; }},
        {dequantize_sunk,
         []() -> Outputs {
           return {unary("relu", dequantized({4})), transpose(dequantized({2, 3}))};
         }}}},
      {"fuses_epilogues",
       "gives an activation, a bias or a scale its producer's unrounded result",
       {{epilogue_fused,
         []() -> Outputs { return {unary("tanh", matmul(thirds(kFloat32), thirds(kFloat32)))}; }}}},
      {"graph_in_float32",
       "keeps 16-bit values in float32, and rounds only the outputs",
       {{unrounded<kFloat32>, inexact_nodes}}},
      {"graph_in_float64",
       "keeps every real value in float64, and rounds only the outputs",
       {{unrounded<kFloat64>, inexact_nodes}}}};
}

}  // namespace opconform::impl::variants::rewriting
