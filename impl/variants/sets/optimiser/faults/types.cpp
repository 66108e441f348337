// Rewrites that forget what integers, casts and quantisation do to a value.
#include "impl/variants/rewriting/optimiser.hpp"

namespace opconform::impl::variants::rewriting {
namespace {

const std::vector<Type> kIntegers{kInt32, kInt64};

// The value that two casts bring back to its own type.
Value round_trip_of(In node) {
  const bool returns = node.is("cast") && node["x"].is("cast") && same_form(node["x"]["x"], node);
  return returns ? node["x"]["x"] : Value();
}

bool is_per_tensor(In node, const char* op) { return node.is(op) && node["scale"].rank() == 0; }

Value bytes(const std::vector<double>& values) {
  return cast(input({std::ssize(values)}, values, kInt32), kInt8);
}

void add_integer_faults(Set& set) {
  faulty_rewrite(
      set, "abs_of_int8_square_dropped", "drops the abs of an int8 square, which may have wrapped",
      [](In n) {
        return n.is("abs") && n.type() == kInt8 && squared_by(n["x"]) ? n["x"] : Value();
      },
      []() -> Outputs {
        const Value x = bytes({12});
        return {unary("abs", x * x)};
      })
      .in(kIntegers);
  faulty_rewrite(
      set, "addend_moved_across_comparison", "takes x + c < d for x < d - c in integers that wrap",
      [](In n) -> Value {
        const Pair sum = with_constant(n["a"], "add");
        if (!n.is("lt le gt ge") || !sum || !is_integer(sum.first.type()) || !n["b"].is_constant())
          return {};
        return binary(n.call().op, sum.first, n["b"] - sum.second);
      },
      []() -> Outputs {
        return {
            binary("lt", input({1}, {INT32_MAX}, kInt32) + scalar(1, kInt32), scalar(0, kInt32))};
      })
      .in(kIntegers);
  faulty_rewrite(
      set, "widening_cast_moved_above_arithmetic",
      "widens the operands of an integer sum or product, which then does not wrap",
      [](In n) -> Value {
        const Value x = n["x"];
        if (!n.is("cast") || !x.is("add sub mul") || !is_integer(x.type())) return {};
        if (!is_integer(n.type()) || size_of(n.type()) <= size_of(x.type())) return {};
        return binary(x.call().op, cast(x["a"], n.type()), cast(x["b"], n.type()));
      },
      []() -> Outputs { return {cast(bytes({100}) + scalar(100, kInt8), kInt32)}; })
      .in(kIntegers);
  faulty_rewrite(
      set, "narrowing_round_trip_dropped", "drops a cast to a narrower integer and back",
      [](In n) {
        const Value x = round_trip_of(n);
        return x && is_integer(x.type()) && is_integer(n["x"].type()) ? x : Value();
      },
      []() -> Outputs { return {cast(bytes({300}), kInt32)}; })
      .in(kIntegers);
  faulty_rewrite(
      set, "truncating_round_trip_dropped",
      "drops a cast of a real to an integer of as many bits or more, and back",
      [](In n) -> Value {
        const Value x = round_trip_of(n);
        if (!x || !is_real(x.type()) || !is_integer(n["x"].type())) return {};
        return size_of(n["x"].type()) >= size_of(x.type()) ? x : Value();
      },
      []() -> Outputs { return {cast(cast(input({1}, {2.5}), kInt32), kFloat32)}; });
}

void add_quantisation_faults(Set& set) {
  faulty_rewrite(
      set, "quantised_round_trip_dropped",
      "drops a quantize and the dequantize after it, and so their rounding and clamping",
      [](In n) -> Value {
        const Value x = n["x"];
        if (!n.is("dequantize") || !x.is("quantize")) return {};
        if (!same(n["scale"], x["scale"]) || !same(n["zero_point"], x["zero_point"])) return {};
        return cast(x["x"], kFloat32);
      },
      []() -> Outputs {
        return {dequantize(quantize(input({2}, {0.75, 500}), 2, 0), 2, 0)};
      });
  faulty_rewrite(
      set, "requantisation_ignores_zero_point",
      "drops a dequantize and a quantize of one scale, whatever their zero points",
      [](In n) -> Value {
        const Value x = n["x"];
        if (!is_per_tensor(n, "quantize") || !x.is("dequantize")) return {};
        return same(n["scale"], x["scale"]) && same_form(x["x"], n) ? x["x"] : Value();
      },
      []() -> Outputs { return {quantize(dequantize(ramp({2}, kInt8), 2, 0), 2, 5)}; });
  faulty_rewrite(
      set, "relu_dropped_before_quantize",
      "leaves a relu to the clamping of a quantize whose zero point is not its least value",
      [](In n) {
        return is_per_tensor(n, "quantize") && n["x"].is("relu") ? n.with({{"x", n["x"]["x"]}})
                                                                 : Value();
      },
      []() -> Outputs { return {quantize(unary("relu", ramp({2})), 1, 0)}; });
  faulty_rewrite(
      set, "integer_product_assumes_symmetric_weights",
      "multiplies two dequantized operands in integers, without the second's zero point",
      [](In n) -> Value {
        const char* side = n.is("matmul") ? "b" : "weight";
        const Value weight = n[side];
        if (!n.is(kProducts) || !n[n.is("matmul") ? "a" : "x"].is("dequantize") ||
            !weight.is("dequantize"))
          return {};
        const Value zero = weight["zero_point"];
        return n.with(
            {{side, weight.with({{"zero_point", constant(zero.shape(), {0}, zero.type())}})}});
      },
      []() -> Outputs {
        return {matmul(dequantize(ramp({1, 2}, kInt8), 1, 0),
                       dequantize(constant({2, 1}, {3, 4}, kInt8), 2, 1))};
      });
  faulty_rewrite(
      set, "quantised_axis_not_permuted",
      "moves a permutation above a dequantize with a scale for each channel, and keeps the axis if "
      "that is as long",
      [](In n) -> Value {
        const Value x = n["x"];
        if (!n.is("permute") || !x.is("dequantize") || x["scale"].rank() != 1) return {};
        if (n.shape()[axis_of(x)] != x.shape()[axis_of(x)]) return {};
        return x.with({{"x", n.with({{"x", x["x"]}})}});
      },
      []() -> Outputs {
        const Operands operands{{"x", ramp({2, 2}, kInt8)},
                                {"scale", constant({2}, {1, 4})},
                                {"zero_point", constant({2}, {0}, kInt8)}};
        return {transpose(Value("dequantize", operands, {{"dim", int64_t{0}}}))};
      });
}

const Registration kTypesSet("optimiser", [](Set& set) {
  add_integer_faults(set);
  add_quantisation_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants::rewriting
