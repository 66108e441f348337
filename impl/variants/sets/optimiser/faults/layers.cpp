// Folds and fusions around products, norms and poolings that miss a precondition.
#include <cmath>

#include "impl/variants/rewriting/optimiser.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

Value small_image() { return ramp({1, 2, 2}); }
Value filters() { return constant({2, 2, 1}, {1, 2, 3, -1}); }
Value matrix() { return constant({2, 2}, {1, 2, 3, -1}); }
Value channels(double first, double second) { return constant({2}, {first, second}); }
Value padded_negative(double value) {
  return pad(input({1, 1, 1}, {-1}), {0, 0, 1}, {0, 0, 1}, value);
}

bool is_zero_pad(In node) { return is_constant_pad(node) && pad_value(node) == 0; }

bool normalises_channels_of(In norm, const char* products) {
  return norm.is("batch_norm") && norm["x"].is(products) && channel_axis(norm["x"]) == 1;
}

// A product times a constant for each channel, with that as a wide vector.
Pair scaled_product(In node) {
  const Pair pair = with_operand(node, "mul", kProducts);
  if (!pair) return {};
  const Value scale = per_channel(pair.second, pair.first, channel_axis(pair.first));
  return scale ? Pair{pair.first, wide(scale)} : Pair{};
}

void add_padding_faults(Set& set) {
  faulty_rewrite(
      set, "zero_pad_folded_into_max_pool",
      "makes a pad of zeros the padding of a max pool, which never wins",
      [](In n) -> Value {
        if (!n.is("max_pool") || !is_zero_pad(n["x"])) return {};
        const Request& given = n["x"].call();
        for (const char* side : {"before", "after"}) {
          if (given.list(side)[0] != 0 || given.list(side)[1] != 0) return {};
        }
        return n.with({{"x", n["x"].with({}, {{"value", -HUGE_VAL}})}});
      },
      []() -> Outputs {
        return {pool("max_pool", pad(input({1, 1, 1}, {-1}), {0, 0, 0}, {0, 0, 1}), 2)};
      });
  faulty_rewrite(
      set, "pad_uncounted_in_average",
      "makes a pad of zeros the padding of an average that does not count it",
      [](In n) -> Value {
        if (!n.is("avg_pool") || !is_zero_pad(n["x"]) || !pads_windows(n["x"])) return {};
        return with_pad_absorbed(n);
      },
      []() -> Outputs { return {pool("avg_pool", padded_negative(0), 2)}; });
  faulty_rewrite(
      set, "any_pad_folded_into_conv",
      "makes a pad the padding of a convolution, whatever its mode and value",
      [](In n) { return n.is("conv") && pads_windows(n["x"]) ? with_pad_absorbed(n) : Value(); },
      []() -> Outputs {
        return {conv(padded_negative(2), constant({1, 1, 2}, {1}))};
      });
  faulty_rewrite(
      set, "input_shift_folded_into_padded_conv",
      "folds a shift of the input into the bias, so that the padding is shifted too",
      [](In n) -> Value {
        const Pair shifted = with_constant(n["x"], "add");
        if (!n.is("conv") || !per_channel(shifted.second, n["x"], 1)) return {};
        if (!same_form(shifted.first, n["x"])) return {};
        Shape border = n.call().list("padding");
        const Shape none(border.size(), 0);
        border.insert(border.begin(), {0, 0});
        return n.with({{"x", pad(shifted.first, border, border) + shifted.second}},
                      {{"padding", none}});
      },
      []() -> Outputs {
        return {conv(small_image() + scalar(1), constant({1, 2, 2}, {1}), {}, 1)};
      });
}

void add_folding_faults(Set& set) {
  faulty_rewrite(
      set, "bias_unscaled_by_folded_norm",
      "folds a batch norm into weights, and leaves the layer's own bias unscaled",
      [](In n) -> Value {
        if (!normalises_channels_of(n, kProducts) || !n["x"]["bias"]) return {};
        const Affine map = affine_of(n);
        return folded(n["x"].with({{"bias", {}}}), {map.scale, map.shift + wide(n["x"]["bias"])});
      },
      []() -> Outputs {
        return {batch_norm(conv(small_image(), filters(), channels(2, 4)), channels(0, 1),
                           channels(4, 4))};
      });
  faulty_rewrite(
      set, "groups_ignored_by_folded_norm",
      "folds a batch norm into a grouped transposed convolution with the first group's scales",
      [](In n) -> Value {
        if (!normalises_channels_of(n, "conv_transpose")) return {};
        const Affine map = affine_of(n);
        const Value first = slice(map.scale, 0, 0, n["x"]["weight"].shape()[1]);
        return folded(n["x"],
                      {constant(map.scale.shape(), first->array.reals, kFloat64), map.shift});
      },
      []() -> Outputs {
        return {batch_norm(conv_transpose(small_image(), constant({2, 1, 1}, {1}), 2),
                           channels(0, 0), channels(1, 4))};
      });
  faulty_rewrite(
      set, "default_eps_in_folded_norm",
      "folds a batch norm into weights with an eps of 1e-5, whatever the node's",
      [](In n) -> Value {
        if (!normalises_channels_of(n, kProducts)) return {};
        return folded(n["x"], affine_of(n.with({}, {{"eps", 1e-5}})));
      },
      []() -> Outputs {
        return {batch_norm(conv(small_image(), filters()), channels(0, 0), channels(3, 3), 1)};
      });
  faulty_rewrite(
      set, "row_vector_taken_for_bias",
      "takes a vector added along a convolution's last axis for its bias, if it is as long as the "
      "channels",
      [](In n) -> Value {
        const Pair sum = with_operand(n, "add", "conv conv_transpose");
        if (!sum.second.is_constant() || sum.second.shape() != Shape{sum.first.shape()[1]})
          return {};
        return same_form(sum.first, n) ? folded(sum.first, {.shift = wide(sum.second)}) : Value();
      },
      []() -> Outputs { return {conv(small_image(), filters()) + channels(1, 5)}; });
  faulty_rewrite(
      set, "second_bias_replaces_first",
      "makes an added constant the bias of a layer that has one already",
      [](In n) -> Value {
        const Pair sum = with_operand(n, "add", "linear conv conv_transpose");
        const Value bias = per_channel(sum.second, sum.first, channel_axis(sum.first));
        return bias ? sum.first.with({{"bias", bias}}) : Value();
      },
      []() -> Outputs {
        return {linear(ramp({1, 2}), matrix(), channels(1, 2)) + channels(3, 4)};
      });
  faulty_rewrite(
      set, "numerator_taken_for_divisor",
      "folds a scalar over a matrix product as the product over the scalar",
      [](In n) {
        const bool matches = n.is("div") && n["a"].is_scalar() && n["b"].is("matmul linear");
        return matches ? n["b"] / n["a"] : Value();
      },
      []() -> Outputs {
        return {scalar(2) / matmul(ramp({1, 2}), matrix())};
      });
}

void add_sharing_faults(Set& set) {
  faulty_rewrite(
      set, "fused_activation_reaches_other_readers",
      "fuses an activation into a product that a later node reads too",
      [](In n) -> Value {
        if (!n.is("relu sigmoid tanh gelu silu elu") || !n["x"].is(kProducts)) return {};
        if (!n["x"]->is_output) n["x"]->array = n->array;
        return {};
      },
      []() -> Outputs {
        const Value product = matmul(ramp({1, 2}), matrix());
        return {unary("relu", product), unary("neg", product)};
      });
  faulty_rewrite(
      set, "folded_scale_reaches_an_output",
      "folds a scale into a product with one reader, although that is also an output",
      [](In n) -> Value {
        const Value product = scaled_product(n).first;
        if (product && product->readers == 1) product->array = n->array;
        return {};
      },
      []() -> Outputs {
        const Value product = matmul(ramp({1, 2}), matrix());
        return {product * scalar(2), product};
      });
  faulty_rewrite(
      set, "shared_weights_scaled_in_place",
      "folds a scale into constant weights that a later node reads too",
      [](In n) -> Value {
        const Pair scaled = scaled_product(n);
        const Value weight = scaled.first[scaled.first.is("matmul") ? "b" : "weight"];
        if (!weight.is_constant() || weight->readers < 2) return {};
        const Value layer = folded(scaled.first, {.scale = scaled.second});
        if (scaled.first.is("matmul") && !layer.is("linear")) return {};
        weight->array =
            (scaled.first.is("matmul") ? transpose(layer["weight"]) : layer["weight"])->array;
        return layer;
      },
      []() -> Outputs {
        const Value weight = matrix();
        return {matmul(matmul(ramp({1, 2}), weight) * scalar(2), weight)};
      });
}

void add_fusion_faults(Set& set) {
  faulty_rewrite(
      set, "relu_fused_into_batch_norm_drops_nan",
      "fuses a relu into a batch norm as a maximum that loses NaN",
      [](In n) -> Value {
        if (!n.is("relu") || !n["x"].is("batch_norm")) return {};
        n->array.map([](double x) { return std::fmax(x, 0); });
        return {};
      },
      []() -> Outputs {
        return {unary("relu", batch_norm(input({1, 2}, {NAN, 1}), channels(0, 0), channels(1, 1)))};
      });
  faulty_rewrite(
      set, "residual_added_before_activation",
      "fuses relu(conv) + y with the sum ahead of the relu",
      [](In n) -> Value {
        const Pair sum = with_operand(n, "add", "relu");
        if (!sum.first["x"].is("conv linear") || sum.second.is_constant()) return {};
        return same_form(sum.first, sum.second) ? unary("relu", sum.first["x"] + sum.second)
                                                : Value();
      },
      []() -> Outputs { return {unary("relu", conv(small_image(), filters())) + small_image()}; });
  faulty_rewrite(
      set, "batch_permutation_lost_in_matmul",
      "takes any permutation that moves an operand's last axis for a transpose of its matrices",
      [](In n) -> Value {
        if (!n.is("matmul")) return {};
        for (const char* side : {"a", "b"}) {
          const Value moved = n[side];
          if (!moved.is("permute") || moved.rank() < 3 || axes_of(moved).back() == moved.rank() - 1)
            continue;
          return n.with({{side, reshape(transpose(moved["x"]), moved.shape())}});
        }
        return {};
      },
      []() -> Outputs {
        return {matmul(permute(ramp({2, 2, 2}), {2, 0, 1}), matrix())};
      });
}

const Registration kLayersSet("optimiser", [](Set& set) {
  add_padding_faults(set);
  add_folding_faults(set);
  add_sharing_faults(set);
  add_fusion_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants::rewriting
