// Rewrites of elementwise arithmetic.
#include <cmath>

#include "impl/variants/sets/optimiser/correct/rewrites.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

Value x() { return input({2, 2}, {1, 2, 3, 5}); }
Value y() { return input({2}, {3, 7}); }

// As a compiler folds constants: exactly, and then rounded once.
Value combined(const std::string& op, In a, In b) {
  return stored(binary(op, wide(a), wide(b)), a.type());
}

bool is_finite_constant(In c) {
  return c.is_constant() &&
         std::ranges::all_of(c->array.reals, [](double real) { return std::isfinite(real); });
}

bool is_invertible_constant(In c) {
  return is_finite_constant(c) && std::ranges::count(c->array.reals, 0.0) == 0;
}

// (a + b) + c becomes a + (b + c), with a constant for b if there is one; likewise for products.
Value reassociated(In n) {
  for (const char* op : {"add", "mul"}) {
    const Pair outer = with_operand(n, op, op);
    if (!outer) continue;
    Pair inner = with_constant(outer.first, op);
    if (!inner) inner = {outer.first["a"], outer.first["b"]};
    return binary(op, inner.first, combined(op, inner.second, outer.second));
  }
  return {};
}

// The same for chains that hold a subtraction or a division.
Value inverses_reassociated(In n) {
  for (const auto& [op, inverse] : {std::pair{"add", "sub"}, {"mul", "div"}}) {
    if (n.is(inverse) && n["a"].is(inverse)) {
      return binary(inverse, n["a"]["a"], combined(op, n["a"]["b"], n["b"]));
    }
    if (n.is(inverse) && n["a"].is(op)) {
      return binary(op, n["a"]["a"], combined(inverse, n["a"]["b"], n["b"]));
    }
    if (const Pair pair = with_operand(n, op, inverse)) {
      return binary(op, pair.first["a"], combined(inverse, pair.second, pair.first["b"]));
    }
  }
  return {};
}

Value distributed(In n) {
  const Pair pair = n.is("div") && n["a"].is("add sub") && is_invertible_constant(n["b"])
                        ? Pair{n["a"], n["b"]}
                        : with_operand(n, "mul", "add sub");
  if (!pair) return {};
  const std::string& op = n.call().op;
  return binary(pair.first.call().op, combined(op, pair.first["a"], pair.second),
                combined(op, pair.first["b"], pair.second));
}

Value product_distributed(In n) {
  const Value sum = n["a"];
  if (!n.is("matmul") || !sum.is("add sub") || !same_form(sum["a"], sum["b"])) return {};
  return binary(sum.call().op, matmul(sum["a"], n["b"]), matmul(sum["b"], n["b"]));
}

Value factored(In n) {
  const Value left = n["a"], right = n["b"];
  if (!n.is("add sub")) return {};
  if (left.is("matmul") && right.is("matmul") && left["a"] == right["a"] &&
      same_form(left["b"], right["b"])) {
    return matmul(left["a"], combined(n.call().op, left["b"], right["b"]));
  }
  if (!left.is("mul") || !right.is("mul")) return {};
  for (const Pair& one : {Pair{left["a"], left["b"]}, Pair{left["b"], left["a"]}}) {
    for (const Pair& two : {Pair{right["a"], right["b"]}, Pair{right["b"], right["a"]}}) {
      if (same(one.first, two.first))
        return one.first * combined(n.call().op, one.second, two.second);
    }
  }
  return {};
}

// A scalar factor moves from before a node to after it. Only a positive one may pass an extreme.
Value scale_factored_out(In n) {
  const char* operand = n.is("matmul") ? "a" : "x";
  const Pair scaled = with_constant(n[operand], "mul");
  if (!scaled.second.is_scalar() || !is_invertible_constant(scaled.second)) return {};
  if (!is_real(n.type()) || !same_form(scaled.first, n[operand]) || n.type() != scaled.first.type())
    return {};
  const bool is_linear =
      (n.is(kProducts) && !n["bias"]) || n.is("reduce_sum reduce_mean cumsum avg_pool");
  const bool keeps_order =
      n.is("relu abs max_pool reduce_max reduce_min") && scaled.second.first() > 0;
  if (!is_linear && !keeps_order) return {};
  return n.with({{operand, scaled.first}}) * reshape(scaled.second, {});
}

Value exponentials_merged(In n) {
  if (!n.is("mul div") || !n["a"].is("exp") || !n["b"].is("exp")) return {};
  return unary("exp", binary(n.is("mul") ? "add" : "sub", n["a"]["x"], n["b"]["x"]));
}

Value by_reciprocal(In n) {
  if (!n.is("div")) return {};
  if (n["b"].is("sqrt")) return n["a"] * unary("rsqrt", n["b"]["x"]);
  return n["a"] * stored(unary("reciprocal", wide(n["b"])), n.type());
}

Value power_multiplied_out(In n) {
  if (!n.is("pow")) return {};
  if (n["b"].is_all(1)) return n["a"];
  if (n["b"].is_all(2)) return n["a"] * n["a"];
  if (n["b"].is_all(3)) return n["a"] * n["a"] * n["a"];
  return n["b"].is_all(-1) ? unary("reciprocal", n["a"]) : Value();
}

// Outside the first op's domain the result stays NaN.
Value unless_negative(In value) {
  const Value is_negative = binary("lt", value, scalar(0, value.type()));
  return {"where", {{"condition", is_negative}, {"a", scalar(NAN, value.type())}, {"b", value}}};
}

Value inverse_functions_cancelled(In n) {
  const Value inner = n["x"];
  if (n.is("neg reciprocal bitwise_not") && inner.is(n.call().op)) return inner["x"];
  if (n.is("log") && inner.is("exp")) return inner["x"];
  if (n.is("exp") && inner.is("log")) return unless_negative(inner["x"]);
  if (squared_by(n).is("sqrt")) return unless_negative(squared_by(n)["x"]);
  return n.is("sqrt") && squared_by(inner) ? unary("abs", squared_by(inner)) : Value();
}

Value inverse_constants_cancelled(In n) {
  const bool adds = n.is("add sub");
  if (!(adds ? is_finite_constant(n["b"]) : n.is("mul div") && is_invertible_constant(n["b"])))
    return {};
  const Value inner = n["a"];
  const bool undoes = inner.is(adds ? "add sub" : "mul div") && !inner.is(n.call().op);
  return undoes && same(inner["b"], n["b"]) ? inner["a"] : Value();
}

Value identity_dropped(In n) {
  if (n.is("add sub mul div") && n["b"].is_all(n.is("add sub") ? 0 : 1)) return n["a"];
  if (n.is("relu abs floor ceil round") && n["x"].is(n.call().op)) return n["x"];
  const bool is_never_negative = n["x"].is("exp sigmoid softplus abs relu") || squared_by(n["x"]);
  return n.is("abs relu") && is_real(n.type()) && is_never_negative ? n["x"] : Value();
}

}  // namespace

std::vector<Pass> algebra_passes() {
  return {{"cancels_inverses",
           "cancels an op and its inverse, and drops ops that change nothing",
           {{inverse_functions_cancelled,
             []() -> Outputs {
               const Value root = unary("sqrt", ramp({2})), value = ramp({2});
               return {unary("neg", unary("neg", x())), unary("log", unary("exp", x())),
                       unary("exp", unary("log", value)), root * root,
                       unary("sqrt", value * value)};
             }},
            {inverse_constants_cancelled,
             []() -> Outputs {
               return {x() + scalar(3) - scalar(3), x() / scalar(3) * scalar(3)};
             }},
            {identity_dropped,
             []() -> Outputs {
               return {x() * scalar(1), unary("floor", unary("floor", x())),
                       unary("relu", unary("exp", ramp({2})))};
             }}}},
          {"reassociates",
           "regroups chains of sums and of products, and folds their constants",
           {{reassociated,
             []() -> Outputs {
               return {scalar(3) * x() * scalar(5), y() + (x() + y())};
             }},
            {inverses_reassociated,
             []() -> Outputs {
               return {x() - y() - scalar(2), x() * y() / scalar(3), scalar(3) * (x() / y()),
                       x() - y() + scalar(2)};
             }}}},
          {"distributes",
           "multiplies out sums, in elementwise and in matrix products",
           {{distributed,
             []() -> Outputs {
               return {y() * (x() - scalar(4)), (x() + y()) / scalar(3)};
             }},
            {product_distributed,
             []() -> Outputs {
               return {matmul(x() - ramp({2, 2}), y())};
             }}}},
          {"factors",
           "takes common factors out of sums, and scales out of linear ops and extremes",
           {{factored,
             []() -> Outputs {
               const Value shared = x();
               return {shared * y() - scalar(2) * shared,
                       matmul(shared, y()) + matmul(shared, ramp({2}))};
             }},
            {scale_factored_out,
             []() -> Outputs {
               return {matmul(x() * scalar(-3), y()), reduce("reduce_max", x() * scalar(3), {0})};
             }},
            {exponentials_merged,
             []() -> Outputs { return {unary("exp", x()) / unary("exp", y())}; }}}},
          {"reduces_strength",
           "multiplies by a reciprocal for a division, and multiplies out small powers",
           {{by_reciprocal,
             []() -> Outputs {
               return {x() / scalar(3), x() / unary("sqrt", y())};
             }},
            {power_multiplied_out, []() -> Outputs {
               Outputs powers;
               for (const double power : {1, 2, 3, -1})
                 powers.push_back(binary("pow", ramp({2}), scalar(power)));
               return powers;
             }}}}};
}

}  // namespace opconform::impl::variants::rewriting
