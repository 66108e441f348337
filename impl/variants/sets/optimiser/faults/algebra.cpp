// Simplifications of real arithmetic that miss a sign, an axis, a shape or a NaN.
#include <cmath>

#include "impl/variants/rewriting/optimiser.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

// A scalar factor moves from before the node to after it, whatever its sign.
Value scale_moved_out(In node) {
  const Pair scaled = with_constant(node["x"], "mul");
  if (!scaled.second.is_scalar() || !same_form(scaled.first, node["x"])) return {};
  return node.with({{"x", scaled.first}}) * reshape(scaled.second, {});
}

void add_sign_faults(Set& set) {
  faulty_rewrite(
      set, "subtractions_reassociated", "folds (x - c) - d into x - (c - d)",
      [](In n) -> Value {
        if (!n.is("sub") || !n["a"].is("sub")) return {};
        if (!n["b"].is_constant() || !n["a"]["b"].is_constant()) return {};
        return n["a"]["a"] - (n["a"]["b"] - n["b"]);
      },
      []() -> Outputs { return {ramp({2}) - scalar(1) - scalar(2)}; });
  faulty_rewrite(
      set, "negative_scale_moved_past_relu", "takes relu(c x) for c relu(x) although c is negative",
      [](In n) { return n.is("relu") ? scale_moved_out(n) : Value(); },
      []() -> Outputs { return {unary("relu", ramp({2}) * scalar(-2))}; });
  faulty_rewrite(
      set, "negative_scale_moved_past_maximum",
      "moves a negative scale past a max pool or a reduction to an extreme",
      [](In n) { return n.is("max_pool reduce_max reduce_min") ? scale_moved_out(n) : Value(); },
      []() -> Outputs { return {reduce("reduce_max", ramp({2}) * scalar(-2), {0})}; });
  faulty_rewrite(
      set, "root_of_square_cancelled", "takes the root of x squared for x",
      [](In n) {
        if (n.is("sqrt")) return squared_by(n["x"]);
        return n.is("pow") && n["b"].is_all(0.5) ? squared_by(n["a"]) : Value();
      },
      []() -> Outputs {
        const Value x = ramp({2});
        return {unary("sqrt", x * x)};
      });
  faulty_rewrite(
      set, "relu_lost_in_clamp", "drops a relu before a clamp whose constant minimum is negative",
      [](In n) -> Value {
        if (!n.is("clamp") || !n["x"].is("relu") || !n["min"].is_scalar()) return {};
        return n.with({{"x", n["x"]["x"]}});
      },
      []() -> Outputs {
        return {Value("clamp", {{"x", unary("relu", ramp({2}))}, {"min", scalar(-1)}})};
      });
}

void add_nan_faults(Set& set) {
  faulty_rewrite(
      set, "product_with_zero_folded", "takes x times a constant 0 for 0, although x may be NaN",
      [](In n) {
        const bool by_zero = with_constant(n, "mul").second.is_all(0);
        return by_zero ? constant(n.shape(), {0}, n.type()) : Value();
      },
      []() -> Outputs {
        return {input({2}, {NAN, 1}) * scalar(0)};
      });
  faulty_rewrite(
      set, "value_equals_itself", "folds x - x, x == x and x != x, although x may be NaN",
      [](In n) -> Value {
        if (!n.is("sub eq ne") || n["a"] != n["b"]) return {};
        return constant(n.shape(), {n.is("eq") ? 1.0 : 0.0}, n.type());
      },
      []() -> Outputs {
        const Value x = input({2}, {NAN, 1});
        return {binary("sub", x, x)};
      });
  faulty_rewrite(
      set, "negated_comparison_inverted",
      "takes not (a < b) for a >= b, although either may be NaN",
      [](In n) -> Value {
        if (!n.is("bitwise_not") || !n["x"].is("lt le gt ge")) return {};
        const std::map<std::string, const char*> inverse{
            {"lt", "ge"}, {"le", "gt"}, {"gt", "le"}, {"ge", "lt"}};
        return {inverse.at(n["x"].call().op), n["x"]->operands};
      },
      []() -> Outputs {
        return {unary("bitwise_not", binary("lt", input({2}, {NAN, 1}), scalar(0)))};
      });
  faulty_rewrite(
      set, "selection_taken_for_maximum",
      "takes where(a > b, a, b) for a maximum, which gives the NaN that the selection passes over",
      [](In n) -> Value {
        const Value test = n["condition"];
        if (!test.is("gt ge lt le") || !same(test["a"], n["a"]) || !same(test["b"], n["b"]))
          return {};
        return binary(test.is("gt ge") ? "maximum" : "minimum", n["a"], n["b"]);
      },
      []() -> Outputs {
        const Value x = input({2}, {NAN, 1}), zero = scalar(0);
        return {Value("where", {{"condition", binary("gt", x, zero)}, {"a", x}, {"b", zero}})};
      });
}

void add_broadcast_faults(Set& set) {
  faulty_rewrite(
      set, "constant_judged_by_first_element",
      "drops a product with a constant that begins with 1, or a sum with one that begins with 0",
      [](In n) -> Value {
        const Pair pair = with_constant(n, "add mul");
        if (!pair || !same_form(pair.first, n) || pair.second->array.size() == 0) return {};
        return pair.second.first() == (n.is("mul") ? 1 : 0) ? pair.first : Value();
      },
      []() -> Outputs {
        return {ramp({2}) * constant({2}, {1, 3})};
      });
  faulty_rewrite(
      set, "neutral_operand_takes_its_shape_along",
      "drops a last sum with zeros or product with ones, although that broadcasts the other "
      "operand",
      [](In n) {
        const Pair pair = with_constant(n, "add mul");
        return pair.second.is_all(n.is("mul") ? 1 : 0) ? pair.first : Value();
      },
      []() -> Outputs {
        return {unary("neg", ramp({2})) + constant({3, 2}, {0})};
      });
  faulty_rewrite(
      set, "shift_dropped_before_softmax",
      "drops a shift that is uniform along the last axis before a softmax over another",
      [](In n) -> Value {
        const Value shifted = n["x"];
        if (!n.is("softmax log_softmax") || !shifted.is("add sub")) return {};
        if (shifted["b"].rank() == 0 || shifted["b"].shape().back() != 1) return {};
        if (axis_of(n) == n.rank() - 1 || !same_form(shifted["a"], n)) return {};
        return n.with({{"x", shifted["a"]}});
      },
      []() -> Outputs {
        return {along("softmax", input({2, 2}, {0}) + constant({2, 1}, {0, 3}), 0)};
      });
}

const Registration kAlgebraSet("optimiser", [](Set& set) {
  add_sign_faults(set);
  add_nan_faults(set);
  add_broadcast_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants::rewriting
