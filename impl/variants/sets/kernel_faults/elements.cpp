// Faults of elementwise ops, functions, comparisons and conversions.
#include <numbers>

#include "impl/variants/sets/tensor_faults/calls.hpp"
#include "impl/variants/views.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

Array one_int64(int64_t value) {
  Array array(kInt64, {1});
  array.integers = {value};
  return array;
}

void each_integer(In call, Array& out, int64_t (*result)(int64_t a, int64_t b)) {
  const Operands in(call);
  std::ranges::transform(in.a.integers, in.b.integers, out.integers.begin(), result);
}

template <int64_t kCount>
bool has_at_least(In call) {
  return call[call.has("x") ? "x" : "a"].size() >= kCount;
}

void add_arithmetic(Set& set) {
  Fault(set, "add", "column_taken_for_a_bias",
        "a column b as long as a's rows takes the path for a bias, and is added along them")
      .when([](In call) {
        const Array &a = call["a"], &b = call["b"];
        return a.rank() >= 2 && b.rank() >= 2 && b.columns() == 1 && b.size() == a.columns() &&
               height_of(b) == b.size() && height_of(a) == b.size();
      })
      .before([](Request& call) {
        Shape& shape = call["b"].shape;
        std::swap(shape.back(), shape[shape.size() - 2]);
      })
      .witness([](Name op) {
        return binary(op, data({2, 2}), ramp({2, 1}));
      });

  Fault(set, "add", "carry_crosses_packed_bytes",
        "uint8 tensors of one shape and a multiple of 16 elements are added as 32-bit words")
      .in({kUInt8})
      .when([](In call) { return has_equal_shapes(call) && call["a"].size() % 16 == 0; })
      .after([](In call, Array& out) {
        const Shape &a = call["a"].integers, &b = call["b"].integers;
        int64_t sum = 0;
        for (size_t i = 0; i < a.size(); ++i) {
          sum = a[i] + b[i] + (i % 4 == 0 ? 0 : sum >> 8);
          out.integers[i] = sum & 255;
        }
      })
      .witness([](Name op) {
        return binary(op, Array(kUInt8, {16}, {200}), Array(kUInt8, {16}, {100}));
      });

  Fault(set, "sub", "row_operand_moved_second",
        "an a that is one row of 16 or more changes places with the matrix b, as it may for add")
      .when([](In call) {
        return call["a"].rank() == 1 && call["a"].size() >= 16 && call["b"].rank() >= 2 &&
               call["b"].columns() > 1;
      })
      .each([](Element e) { return e.b - e.a; })
      .witness([](Name op) {
        return binary(op, ramp({16}), data({2, 16}));
      });

  Fault(set, "mul", "low_words_multiplied_signed",
        "an int64 product is built from words, and the two low words are multiplied as signed")
      .in({kInt64})
      .after([](In call, Array& out) {
        each_integer(call, out, [](int64_t a, int64_t b) -> int64_t {
          const uint64_t cross =
              static_cast<uint64_t>(a >> 32) * b + static_cast<uint64_t>(b >> 32) * a;
          const int64_t low = wrapped(kInt32, a) * wrapped(kInt32, b);
          const bool are_words = a == wrapped(kInt32, a) && b == wrapped(kInt32, b);
          return are_words ? low : static_cast<int64_t>((cross << 32) + low);
        });
      })
      .witness([](Name op) { return binary(op, one_int64(3000000000), one_int64(3)); });

  Fault(set, "neg", "subtracted_from_zero", "computes 0 - x, so 0 does not become -0")
      .each([](Element e) { return 0.0 - e.a; })
      .witness([](Name op) {
        return Witness(unary(op, floats({1}, {0})).calls,
                       [](Calls calls) { return std::signbit(calls[0][0].reals[0]); });
      });

  Fault(set, "remainder", "divisor_added_before_second_modulo",
        "computes (a % b + b) % b in int32, where the sum can wrap")
      .in({kInt32})
      .after([](In call, Array& out) {
        each_integer(call, out,
                     [](int64_t a, int64_t b) { return wrapped(kInt32, a % b + b) % b; });
      })
      .witness([](Name op) {
        return binary(op, Array(kInt32, {1}, {1.5e9}), Array(kInt32, {1}, {2e9}));
      });

  Fault(set, "floor_divide", "magic_multiplier_one_bit_short",
        "a positive b of one element becomes a 32-bit multiplier, which is too high for a large a")
      .in({kInt32})
      .when(has_scalar_b)
      .each([](Element e) {
        if (e.a < 0 || e.b < 3) return e.right;
        const auto a = static_cast<uint64_t>(e.a), b = static_cast<uint64_t>(e.b);
        return static_cast<double>(a * ((UINT32_MAX + b) / b) >> 32);
      })
      .witness([](Name op) {
        return binary(op, Array(kInt32, {2}, {2147483645}), Array(kInt32, {}, {7}));
      });

  Fault(set, "shift_left", "whole_word_shift_keeps_low_word",
        "int64 is shifted as two words, and a count of exactly 32 leaves the low word in place too")
      .in({kInt64})
      .after([](In call, Array& out) {
        each_integer(call, out,
                     [](int64_t a, int64_t b) { return a << b | (b == 32 ? a & UINT32_MAX : 0); });
      })
      .witness([](Name op) { return binary(op, one_int64(5), one_int64(32)); });

  Fault(set, "minimum", "vectors_return_second_operand",
        "with equal shapes, whole vectors of 16 give b when a is NaN")
      .when(has_equal_shapes)
      .each([](Element e) { return in_vector(e, 16) && std::isnan(e.a) ? e.b : e.right; })
      .witness([](Name op) { return binary(op, floats({16}, {NAN}), data({16})); });

  Fault(
      set, "bitwise_and", "mask_as_short_immediate",
      "an int64 b of one element that fits 32 unsigned bits is an immediate, and is sign-extended")
      .in({kInt64})
      .when(has_scalar_b)
      .before([](Request& call) {
        call["b"].map_integers([](int64_t b) { return b >> 32 == 0 ? wrapped(kInt32, b) : b; });
      })
      .witness([](Name op) { return binary(op, Array(kInt64, {2}, {-1}), one_int64(UINT32_MAX)); });

  Fault(set, "where", "condition_layout_not_tested",
        "the flat loop is chosen when a and b are dense and of one shape, whatever the condition's "
        "layout")
      .declares(kStrided)
      .when([](In call) {
        return has_equal_shapes(call) && call["condition"].shape == call["a"].shape &&
               !is_view(call["a"]) && !is_view(call["b"]);
      })
      .before([](Request& call) { read_as_dense(call["condition"]); })
      .witness([](Name op) {
        return call_of(op, {{"condition", viewed(Array(kBool, {2, 2}, {1, 1, 0, 0}), {1, 2})},
                            {"a", ramp({2, 2})},
                            {"b", floats({2, 2}, {9})}});
      });

  Fault(set, "clamp", "absent_bound_is_finite",
        "an absent max is the largest finite value, so infinity does not pass")
      .before([](Request& call) {
        const Type type = data_type(call);
        if (!call.has("max")) call.set("max", Array(type, {}, {Format::of(type).largest()}));
      })
      .witness([](Name op) {
        return call_of(op, {{"x", floats({1}, {HUGE_VAL})}, {"min", floats({}, {0})}});
      });
}

void add_functions(Set& set) {
  Fault(set, "expm1", "series_ends_too_early", "from 2^-6 up it subtracts 1 from a float32 e^x")
      .in({kFloat32})
      .each([](Element e) {
        return std::abs(e.a) < 0x1p-6 ? e.right : round_to(kFloat32, std::exp(e.a)) - 1;
      })
      .witness([](Name op) {
        return unary(op, by_place(kFloat32, {64}, [](int64_t i) { return 0x1p-6 + i * 0x1p-14; }));
      });

  Fault(set, "sin", "reduced_by_a_float64_period",
        "reduces by 2 pi as a float64, which is too short for a very large argument")
      .in({kFloat32, kBFloat16})
      .each([](Element e) { return std::sin(std::fmod(e.a, 2 * std::numbers::pi)); })
      .witness([](Name op) { return unary(op, floats({1}, {0x1p60})); });

  Fault(
      set, "rsqrt", "newton_step_on_infinity",
      "whole vectors of 16 refine an estimate by Newton's step, which makes NaN of 0 and infinity")
      .when(has_at_least<16>)
      .each([](Element e) {
        return in_vector(e, 16) && (e.a == 0 || std::isinf(e.a)) ? NAN : e.right;
      })
      .witness([](Name op) {
        return unary(op, floats({16}, {4, 0}));
      });

  Fault(set, "softplus", "threshold_of_float32",
        "returns x from 17 up, which is close enough only in float32")
      .in({kFloat64})
      .each([](Element e) { return e.a >= 17 ? e.a : e.right; })
      .witness([](Name op) { return unary(op, Array(kFloat64, {1}, {17})); });

  Fault(set, "atan2", "quadrant_by_comparison",
        "chooses the half plane by a < 0, so -0 over a negative b gives pi and not -pi")
      .each([](Element e) { return e.a == 0 && e.b < 0 ? std::numbers::pi : e.right; })
      .witness([](Name op) { return binary(op, floats({1}, {-0.0}), floats({1}, {-1})); });

  Fault(set, "pow", "half_power_is_a_root",
        "a b of one element that is 0.5 becomes a square root, which is NaN at -inf")
      .when(has_scalar_b)
      .each([](Element e) { return e.b == 0.5 ? std::sqrt(e.a) : e.right; })
      .witness([](Name op) {
        return binary(op, floats({2}, {4, -HUGE_VAL}), floats({}, {0.5}));
      });

  Fault(set, "sigmoid", "table_for_large_tensors",
        "from 4096 elements, float16 is read from a table that ends at -10")
      .in({kFloat16})
      .when(has_at_least<4096>)
      .before([](Request& call) { call["x"].map([](double x) { return std::max(x, -10.0); }); })
      .witness([](Name op) { return unary(op, Array(kFloat16, {4096}, {-14})); });

  Fault(set, "elu", "branches_joined_by_minimum",
        "computes max(x, 0) + min(alpha expm1(x), 0), which is wrong for a negative alpha")
      .instead([](In call) {
        const double alpha = call.real("alpha");
        return map_reals(call, [&](double x, double) {
          return std::max(x, 0.0) + std::min(alpha * std::expm1(x), 0.0);
        });
      })
      .witness([](Name op) {
        return call_of(op, {{"x", floats({1}, {-1})}}, {{"alpha", -1.0}});
      });

  Fault(
      set, "sqrt", "threads_leave_the_remainder",
      "from 32768 elements, 4 threads work in place on equal shares, and none takes the remainder")
      .when(has_at_least<32768>)
      .each([](Element e) { return in_vector(e, 4) ? e.right : e.a; })
      .witness([](Name op) { return unary(op, floats({32769}, {4})); });

  Fault(set, "div", "huge_divisor_gives_zero",
        "multiplies by a reciprocal that is flushed when b exceeds 2^126")
      .in({kFloat32, kBFloat16})
      .each([](Element e) {
        return std::abs(e.b) > 0x1p126 ? e.a * std::copysign(0.0, e.b) : e.right;
      })
      .witness([](Name op) { return binary(op, floats({1}, {0x1p127}), floats({1}, {0x1p127})); });
}

void add_comparisons(Set& set) {
  Fault(set, "lt", "byte_vectors_compared_signed",
        "with equal shapes, whole vectors of 64 uint8 elements are compared as int8")
      .in({kUInt8})
      .when(has_equal_shapes)
      .each([](Element e) {
        return in_vector(e, 64) && (e.a < 128) != (e.b < 128) ? 1 - e.right : e.right;
      })
      .witness(
          [](Name op) { return binary(op, Array(kUInt8, {64}, {1}), Array(kUInt8, {64}, {200})); });

  Fault(set, "gt", "integers_promoted_to_float64",
        "int64 is compared in float64, where neighbours above 2^53 are equal")
      .in({kInt64})
      .each([](Element e) { return e.a > e.b ? 1.0 : 0.0; })
      .witness([](Name op) { return binary(op, one_int64(INT64_MAX), one_int64(INT64_MAX - 1)); });

  Fault(set, "isfinite", "exponent_mask_of_float16",
        "bfloat16 is tested with float16's exponent mask, so values from 2^121 are not finite")
      .in({kBFloat16})
      .each([](Element e) { return std::abs(e.a) < 0x1p121 ? 1.0 : 0.0; })
      .witness([](Name op) { return unary(op, Array(kBFloat16, {1}, {0x1p122})); });
}

Witness with_scale(Name op, const Array& x, const Array& zero_point) {
  return call_of(op,
                 {{"x", x}, {"scale", floats(zero_point.shape, {1})}, {"zero_point", zero_point}});
}

void add_conversions(Set& set) {
  Fault(set, "cast", "truth_of_the_low_word", "an int64 becomes a bool by its low 32 bits")
      .in({kInt64})
      .before([](Request& call) {
        if (casts_to<kBool>(call)) call["x"].map_integers([](int64_t x) { return x & UINT32_MAX; });
      })
      .witness([](Name op) { return cast(op, one_int64(int64_t{1} << 32), kBool); });

  Fault(set, "cast", "vectors_packed_with_saturation",
        "whole vectors of 32 int32 elements saturate on the way to int8")
      .in({kInt32})
      .when(casts_to<kInt8>)
      .each([](Element e) { return in_vector(e, 32) ? std::clamp(e.a, -128.0, 127.0) : e.right; })
      .witness([](Name op) { return cast(op, Array(kInt32, {32}, {300}), kInt8); });

  Fault(
      set, "cast", "underflow_tested_before_rounding",
      "a value under float16's least subnormal becomes zero, though more than half of it rounds up")
      .in({kFloat32, kFloat64})
      .before([](Request& call) {
        if (casts_to<kFloat16>(call))
          call["x"].map([](double x) { return std::abs(x) < 0x1p-24 ? x * 0 : x; });
      })
      .witness([](Name op) { return cast(op, floats({1}, {0x1.cp-25}), kFloat16); });

  Fault(
      set, "quantize", "clamped_before_the_zero_point",
      "the quotient is clamped to int8's range before an int8 zero point is added, and again after")
      .instead([](In call) {
        const double limit = call["zero_point"].type == kInt8 ? 128 : HUGE_VAL;
        return quantize(call, [&](double x, double scale, double zero) {
          return std::clamp(std::nearbyint(x / scale), -limit, limit - 1) + zero;
        });
      })
      .witness(
          [](Name op) { return with_scale(op, floats({1}, {200}), Array(kInt8, {}, {-100})); });

  Fault(set, "quantize", "channel_vectors_round_away",
        "with a multiple of 8 scales along the last axis, a half goes away from zero")
      .when([](In call) { return call["scale"].size() % 8 == 0 && Lines(call).inner == 1; })
      .instead([](In call) {
        return quantize(
            call, [](double x, double scale, double zero) { return std::round(x / scale) + zero; });
      })
      .witness([](Name op) -> Witness {
        return with_scale(op, floats({8}, {2.5}), Array(kInt8, {8})).calls[0].set("dim", 0);
      });

  Fault(set, "dequantize", "difference_taken_in_bytes",
        "from 128 elements with one scale, the zero point is subtracted in saturating bytes")
      .in({kInt8})
      .when([](In call) { return call["scale"].rank() == 0 && has_at_least<128>(call); })
      .before([](Request& call) {
        const double zero = call["zero_point"].value(0);
        call["x"].map([&](double x) { return std::clamp(x - zero, -128.0, 127.0) + zero; });
      })
      .witness([](Name op) {
        return with_scale(op, Array(kInt8, {128}, {100}), Array(kInt8, {}, {-100}));
      });
}

const Registration kElementsSet("kernel_faults", [](Set& set) {
  add_arithmetic(set);
  add_functions(set);
  add_comparisons(set);
  add_conversions(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
