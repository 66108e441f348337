// Rewrites that move, merge and absorb movement, and that share equal nodes.
#include <cmath>

#include "impl/variants/sets/optimiser/correct/rewrites.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

Value cube() { return ramp({2, 3, 4}); }
Value rotated() { return permute(cube(), {1, -1, 0}); }
Value padded(double value = 0) { return pad(cube(), {0, 0, 1}, {0, 0, 1}, value); }

Value shared(In n) {
  const auto has_operands_of = [&](In other) {
    return std::ranges::equal(n->operands, other->operands, [](const auto& a, const auto& b) {
      return a.first == b.first && same(a.second, b.second);
    });
  };
  const bool commutes = n.is("add mul maximum minimum eq ne bitwise_and bitwise_or");
  for (Value other = n->previous; other; other = other->previous) {
    if (!other.is(n.call().op) || other.call().attributes != n.call().attributes) continue;
    if (has_operands_of(other)) return other;
    if (commutes && same(n["a"], other["b"]) && same(n["b"], other["a"])) return other;
  }
  return {};
}

Value moves_merged(In n) {
  const Value inner = n["x"];
  if (!inner.is(n.call().op)) return {};
  if (n.is("permute")) return permute(inner["x"], composed(axes_of(inner), axes_of(n)));
  if (n.is("reshape")) return reshape(inner["x"], n.shape());
  if (n.is("flip") && axes_of(n) == axes_of(inner)) return inner["x"];
  if (n.is("slice") && axis_of(n) == axis_of(inner)) {
    const Span first(inner), second(n);
    const int64_t start = first.start + second.start * first.step, step = first.step * second.step;
    return slice(inner["x"], axis_of(n), start, start + second.count * step, step);
  }
  if (!is_constant_pad(n) || !is_constant_pad(inner) || pad_value(n) != pad_value(inner)) return {};
  const auto total = [&](const char* side) {
    return summed(n.call().list(side), inner.call().list(side));
  };
  return inner.with({}, {{"before", total("before")}, {"after", total("after")}});
}

Value sunk_below_function(In n) {
  const Value move = n["x"];
  if (!n.is(kFunctions) || !(move.is(kMoves) || move.is("pad gather index_select"))) return {};
  if (is_constant_pad(move) && !is_real(n.type())) return {};
  const Value mapped = n.with({{"x", move["x"]}});
  if (!is_constant_pad(move)) return move.with({{"x", mapped}});
  return move.with({{"x", mapped}},
                   {{"value", n.with({{"x", scalar(pad_value(move), n.type())}}).first()}});
}

// The other operand is permuted the opposite way.
Value sunk_below_arithmetic(In n) {
  if (!n.is("add sub mul div maximum minimum")) return {};
  const bool is_left = n["a"].is("permute");
  const Value moved = n[is_left ? "a" : "b"], other = n[is_left ? "b" : "a"];
  if (!moved.is("permute") || !same_form(moved, n)) return {};
  Shape shape = other.shape();
  shape.insert(shape.begin(), n.rank() - other.rank(), 1);
  const Value back = permute(reshape(other, shape), inverted(axes_of(moved)));
  return moved.with(
      {{"x", n.with({{is_left ? "a" : "b", moved["x"]}, {is_left ? "b" : "a", back}})}});
}

Value sunk_below_axis_op(In n) {
  if (!n["x"].is("permute") || n["x"].rank() == 0) return {};
  const Shape dims = axes_of(n["x"]);
  const Operands unmoved{{"x", n["x"]["x"]}};
  if (n.is("softmax log_softmax cumsum slice")) {
    return permute(n.with(unmoved, {{"dim", dims[axis_of(n)]}}), dims);
  }
  if (!n.is("reduce_sum reduce_mean reduce_min reduce_max")) return {};
  const Value kept = n.with(unmoved, {{"dims", composed(dims, axes_of(n))}, {"keepdim", true}});
  return reshape(permute(kept, dims), n.shape());
}

Value transposes_absorbed(In n) {
  if (!n.is("matmul") || !is_transpose(n["b"])) return {};
  if (is_transpose(n["a"])) return transpose(matmul(n["b"]["x"], n["a"]["x"]));
  return n["b"].rank() == 2 ? linear(n["a"], n["b"]["x"]) : Value();
}

Value pad_absorbed(In n) {
  if (!n.is("conv avg_pool max_pool") || !is_constant_pad(n["x"]) || !pads_windows(n["x"]))
    return {};
  if (pad_value(n["x"]) != (n.is("max_pool") ? -HUGE_VAL : 0)) return {};
  if (n.is("conv")) {
    // The kernel skips its padding, and so would lose the NaN of 0 times such a weight.
    const auto is_finite = [](double weight) { return std::isfinite(weight); };
    return std::ranges::all_of(n["weight"]->array.reals, is_finite) ? with_pad_absorbed(n)
                                                                    : Value();
  }
  if (n.call().flag("ceil_mode")) return {};
  if (n.is("max_pool")) return with_pad_absorbed(n);
  const bool counts_all =
      n.call().flag("count_include_pad") || std::ranges::max(n.call().list("padding")) == 0;
  return counts_all ? with_pad_absorbed(n, {{"count_include_pad", true}}) : Value();
}

}  // namespace

std::vector<Pass> movement_passes() {
  return {{"shares_equal_nodes",
           "computes equal nodes once, in either order of commuting operands",
           {{shared,
             []() -> Outputs {
               const Value x = cube(), again = x * scalar(2), swapped = scalar(2) * x;
               again->previous = swapped->previous = x * scalar(2);
               return {again, swapped};
             }}}},
          {"absorbs_movement",
           "makes a pad a layer's padding, and a transpose part of a matrix product",
           {{transposes_absorbed,
             []() -> Outputs {
               const Value weight = transpose(ramp({3, 4}));
               return {matmul(cube(), weight), matmul(transpose(ramp({2, 4, 5})), weight)};
             }},
            {pad_absorbed,
             []() -> Outputs {
               return {conv(padded(), ramp({2, 3, 3}), {}, 1), pool("avg_pool", padded(), 2),
                       pool("max_pool", padded(-HUGE_VAL), 2)};
             }}}},
          {"sinks_movement",
           "moves permutations, slices and pads below other ops, and merges them",
           {{moves_merged,
             []() -> Outputs {
               const Value flipped("flip", {{"x", cube()}}, {{"dims", Shape{1}}});
               return {transpose(rotated()), reshape(reshape(cube(), {24}), {6, 4}),
                       flipped.with({{"x", flipped}}),
                       slice(slice(ramp({20}), 0, -17, 19, 2), -1, 1, 7, 3),
                       pad(padded(), {1, 0, 2}, {0, 0, 1})};
             }},
            {sunk_below_function,
             []() -> Outputs {
               return {unary("sigmoid", padded()), unary("relu", rotated())};
             }},
            {sunk_below_arithmetic,
             []() -> Outputs {
               return {ramp({4, 2}) - rotated(), rotated() / ramp({2})};
             }},
            {sunk_below_axis_op, []() -> Outputs {
               return {along("cumsum", rotated(), 0), reduce("reduce_sum", rotated(), {-2})};
             }}}}};
}

}  // namespace opconform::impl::variants::rewriting
