// Faults of elementwise ops, functions, comparisons and conversions.
#include <bit>
#include <numbers>

#include "impl/variants/sets/tensor_faults/calls.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

void add_arithmetic(Set& set) {
  Fault(set, "add", "scalar_passed_as_double",
        "an int64 b of one element is passed to the kernel as a double")
      .in({kInt64})
      .when(has_scalar_b)
      .before([](Request& call) {
        call["b"].map_integers(
            [](int64_t b) { return std::llrint(std::min<double>(b, 0x1p63 - 1024)); });
      })
      .witness([](Name op) {
        Array b(kInt64, {});
        b.integers = {(int64_t{1} << 53) + 1};
        return binary(op, pattern(kInt64, {2}), b);
      });

  Fault(set, "mul", "zero_scalar_folded", "a b of one zero is folded away, even beside NaN or inf")
      .when(has_scalar_b)
      .each([](Element e) { return e.b == 0 && !std::isfinite(e.a) ? 0 : e.right; })
      .witness([](Name op) {
        return binary(op, floats({2}, {1, HUGE_VAL}), floats({}, {0}));
      });

  Fault(set, "sub", "byte_vectors_saturate",
        "whole vectors of 32 int8 elements of equal shapes saturate, where they should wrap")
      .in({kInt8})
      .when(has_equal_shapes)
      .each([](Element e) {
        return in_vector(e, 32) ? std::clamp(e.a - e.b, -128.0, 127.0) : e.right;
      })
      .witness([](Name op) {
        return binary(op, Array(kInt8, {32}, {100}), Array(kInt8, {32}, {-100}));
      });

  Fault(set, "floor_divide", "vectors_divide_in_float32",
        "whole vectors of 16 int32 elements are divided in float32")
      .in({kInt32})
      .each([](Element e) -> double {
        const float quotient = static_cast<float>(e.a) / static_cast<float>(e.b);
        return in_vector(e, 16) ? std::floor(quotient) : e.right;
      })
      .witness([](Name op) {
        return binary(op, Array(kInt32, {16}, {16777219}), Array(kInt32, {16}, {2}));
      });

  Fault(set, "remainder", "power_of_two_masked_by_magnitude",
        "a b of one element that is minus a power of two is applied as a mask, and loses its sign")
      .in({kInt8, kInt32})
      .when(has_scalar_b)
      .each([](Element e) {
        const bool masks = e.b < 0 && std::has_single_bit(static_cast<uint64_t>(-e.b));
        return masks && e.right != 0 ? e.right - e.b : e.right;
      })
      .witness([](Name op) { return binary(op, pattern(kInt32, {2}), Array(kInt32, {}, {-4})); });

  Fault(set, "shift_right", "bytes_shifted_in_wider_lanes",
        "with one count, whole vectors of 16 int8 elements are shifted and masked, and lose their "
        "sign")
      .in({kInt8})
      .when(has_scalar_b)
      .each([](Element e) -> double {
        const auto byte = static_cast<uint8_t>(static_cast<int>(e.a));
        return in_vector(e, 16) ? wrapped(kInt8, byte >> static_cast<int>(e.b)) : e.right;
      })
      .witness([](Name op) { return binary(op, Array(kInt8, {16}, {-8}), Array(kInt8, {}, {1})); });

  Fault(set, "round", "magic_number_unguarded",
        "adds and subtracts 2^23 up to 2^24, which moves odd whole numbers")
      .in({kFloat32})
      .each([](Element e) -> double {
        const float size = std::abs(e.a);
        return size < 0x1p24F ? std::copysign(size + 0x1p23F - 0x1p23F, e.a) : e.right;
      })
      .witness([](Name op) { return unary(op, floats({1}, {8388609})); });

  Fault(set, "where", "broadcast_condition_blends",
        "a condition smaller than the result blends by multiplying, so the other side's NaN shows")
      .when([](In call) { return call["condition"].size() < Operands(call).a.size(); })
      .after([](In call, Array& out) {
        const Array a = expanded(call["a"], out.shape), b = expanded(call["b"], out.shape);
        const Shape chosen = expanded(call["condition"], out.shape).integers;
        for (size_t i = 0; i < chosen.size(); ++i) {
          if (!std::isfinite((chosen[i] != 0 ? b : a).reals[i])) out.reals[i] = NAN;
        }
      })
      .witness([](Name op) {
        return call_of(
            op,
            {{"condition", Array(kBool, {1}, {1})}, {"a", data({2})}, {"b", floats({2}, {NAN})}});
      });

  Fault(set, "clamp", "scalar_bounds_in_other_order",
        "when both bounds have one element, min is applied last, and wins if it exceeds max")
      .in({kFloat32, kFloat16, kInt32})
      .when([](In call) {
        return call.has("min") && call.has("max") && call["min"].size() * call["max"].size() == 1;
      })
      .before([](Request& call) {
        const double low = call["min"].value(0);
        call["max"].map([&](double high) { return std::max(high, low); });
      })
      .witness([](Name op) {
        return call_of(op, {{"x", data({2})}, {"min", floats({}, {5})}, {"max", floats({}, {4})}});
      });

  Fault(set, "copysign", "half_sign_by_comparison",
        "the 16-bit kernel asks whether b is below zero, so -0 counts as positive")
      .in({kFloat16, kBFloat16})
      .each([](Element e) { return e.b == 0 ? std::abs(e.a) : e.right; })
      .witness([](Name op) {
        return binary(op, Array(kFloat16, {1}, {2}), Array(kFloat16, {1}, {-0.0}));
      });

  Fault(set, "prelu", "shared_slope_by_maximum",
        "a slope of one element gives max(x, slope x), which is wrong for a slope above 1")
      .when([](In call) { return call["slope"].size() == 1; })
      .each([](Element e) { return e.b > 1 ? std::max(e.a, e.a * e.b) : e.right; })
      .witness([](Name op) {
        return call_of(op, {{"x", floats({2}, {-1, 1})}, {"slope", floats({1}, {2})}});
      });

  Fault(set, "maximum", "outer_axes_merged_wrongly",
        "a broadcast of rank 5 or more keeps four strides, and reads b's first axis at index 0")
      .in({kFloat32, kFloat16, kInt32})
      .when([](In call) { return call["b"].rank() >= 5 && !has_equal_shapes(call); })
      .before([](Request& call) { call["b"].move_slices(0, [](int64_t) { return 0; }); })
      .witness([](Name op) {
        return binary(op, floats({2}, {0}), floats({2, 1, 1, 1, 1}, {1, 2}));
      });
}

void add_functions(Set& set) {
  Fault(set, "exp", "overflows_half_a_binade_early",
        "builds 2^n from its exponent bits, so results above 2^127.5 are infinite")
      .in({kFloat32, kBFloat16})
      .each([](Element e) { return e.a * std::numbers::log2e > 127.5 ? HUGE_VAL : e.right; })
      .witness([](Name op) { return unary(op, floats({1}, {88.5})); });

  Fault(set, "cos", "short_pi_near_zeros",
        "reduces by a pi of 40 bits, so results next to a zero lose their digits")
      .in({kFloat32})
      .each([](Element e) {
        if (!(std::abs(e.a) < 1e4)) return e.right;
        const double pi = std::ldexp(std::floor(std::ldexp(std::numbers::pi, 38)), -38);
        return std::cos(e.a + std::nearbyint(e.a / pi * 2) * (std::numbers::pi - pi) / 2);
      })
      .witness([](Name op) {
        return unary(op, floats({1}, {static_cast<float>(80.5 * std::numbers::pi)}));
      });

  Fault(set, "log2", "subnormal_keeps_hidden_bit",
        "splits exponent and fraction by bits, and gives a subnormal the hidden one")
      .in({kFloat32, kBFloat16})
      .each([](Element e) {
        return e.a > 0 && e.a < 0x1p-126 ? std::log2(1 + e.a * 0x1p126) - 127 : e.right;
      })
      .witness([](Name op) { return unary(op, floats({1}, {0x1p-140})); });

  Fault(set, "log1p", "tail_adds_one_first",
        "after whole vectors of 16, the remaining elements take log(1 + x)")
      .in({kFloat32, kBFloat16})
      .each([](Element e) {
        if (e.count < 16 || in_vector(e, 16)) return e.right;
        return std::log(static_cast<double>(1 + static_cast<float>(e.a)));
      })
      .witness([](Name op) { return unary(op, floats({17}, {0x1p-30})); });

  Fault(set, "erf", "strided_double_through_float",
        "the kernel for views computes float64 in float32")
      .in({kFloat64})
      .declares(kStrided)
      .when([](In call) { return is_view(call["x"]); })
      .after([](In, Array& out) { out.map(Rounder(kFloat32)); })
      .witness([](Name op) { return unary(op, viewed(Array(kFloat64, {2}, {0.5}), {2})); });

  Fault(set, "tanh", "one_table_entry_off",
        "one of the table's intervals, from 2.75 to 2.8125, is 0.002% low")
      .in({kFloat32})
      .each([](Element e) {
        return std::floor(std::abs(e.a) * 16) == 44 ? e.right * 0.99998 : e.right;
      })
      .witness([](Name op) { return unary(op, floats({1}, {2.78125})); });

  Fault(set, "pow", "large_whole_exponent_by_logarithm",
        "only whole exponents up to 32 are multiplied out, so a negative base to a larger is NaN")
      .each([](Element e) {
        const bool by_logarithm = std::isfinite(e.a) && std::isfinite(e.b) && std::abs(e.b) > 32;
        return by_logarithm && e.a < 0 ? NAN : e.right;
      })
      .witness([](Name op) { return binary(op, floats({1}, {-2}), floats({1}, {33})); });

  Fault(set, "div", "scalar_reciprocal_stored",
        "a b of one element is inverted, stored in the 16-bit type and multiplied")
      .in({kFloat16})
      .when(has_scalar_b)
      .each([](Element e) { return e.a * round_to(kFloat16, 1 / e.b); })
      .witness([](Name op) {
        return binary(op, Array(kFloat16, {2}, {0x1p-10}), Array(kFloat16, {}, {0x1p-20}));
      });

  Fault(set, "silu", "vectors_divide_infinities",
        "whole vectors of 8 take e^x / (1 + e^x), which is NaN where e^x overflows")
      .each([](Element e) {
        return in_vector(e, 8) && std::isinf(std::exp(static_cast<float>(e.a))) ? NAN : e.right;
      })
      .witness([](Name op) { return unary(op, floats({8}, {100})); });

  Fault(set, "gelu", "formula_left_out_of_the_key",
        "a kernel is compiled once for each shape of 64 elements or more, and keeps its formula")
      .in({kFloat32, kFloat64})
      .when([](In call) { return call["x"].size() >= 64; })
      .around([formulas = std::map<Shape, std::string>()](Request& call, Plain plain) mutable {
        const auto kernel = formulas.try_emplace(call["x"].shape, call.text("approximate")).first;
        return plain(call.set("approximate", kernel->second));
      })
      .witness([](Name op) {
        const Request first = with(unary(op, data({64})).calls[0], "approximate", "none");
        return Witness({first, with(first, "approximate", "tanh")});
      });
}

void add_comparisons(Set& set) {
  Fault(set, "ge", "scalar_first_negates_less",
        "an a of one element is compared as not less, which is true beside NaN")
      .when([](In call) { return call["a"].size() == 1 && call["b"].size() > 1; })
      .each([](Element e) { return e.a < e.b ? 0.0 : 1.0; })
      .witness([](Name op) { return binary(op, floats({}, {1}), floats({2}, {NAN})); });

  Fault(set, "eq", "packed_halves_compared_by_bits",
        "whole vectors of 16 elements of a 16-bit type tell -0 from 0")
      .in({kFloat16, kBFloat16})
      .when(has_equal_shapes)
      .each([](Element e) {
        return in_vector(e, 16) && std::signbit(e.a) != std::signbit(e.b) ? 0 : e.right;
      })
      .witness([](Name op) {
        return binary(op, Array(kFloat16, {16}, {0.0}), Array(kFloat16, {16}, {-0.0}));
      });

  Fault(set, "ne", "one_address_folded_to_false",
        "a tensor compared with itself gives false throughout, even at NaN")
      .when(
          [](In call) { return call["a"].address == call["b"].address && has_equal_shapes(call); })
      .each([](Element) { return 0.0; })
      .witness([](Name op) { return binary(op, floats({2}, {NAN}), floats({2}, {NAN})); });
}

Witness quantized(Name op, const Array& x, double zero_point) {
  return call_of(
      op, {{"x", x}, {"scale", floats({}, {1})}, {"zero_point", Array(kInt8, {}, {zero_point})}});
}

void add_conversions(Set& set) {
  Fault(set, "cast", "bfloat16_tail_truncated",
        "after whole vectors of 8, the remaining float32 elements are cut to bfloat16, not rounded")
      .in({kFloat32})
      .when(casts_to<kBFloat16>)
      .each([](Element e) {
        return e.count < 8 || in_vector(e, 8) ? e.right : Rounder(Format::truncated_to(8))(e.a);
      })
      .witness([](Name op) { return cast(op, floats({9}, {1023}), kBFloat16); });

  Fault(set, "cast", "e5m2_through_float16", "rounds to float16 on the way to float8_e5m2")
      .in({kFloat32, kFloat64})
      .when(casts_to<kFloat8E5M2>)
      .before([](Request& call) { call["x"].map(Rounder(kFloat16)); })
      .witness([](Name op) { return cast(op, floats({1}, {1.125 + 0x1p-16}), kFloat8E5M2); });

  Fault(set, "cast", "e4m3_range_tested_before_rounding",
        "a value between 448 and 464 becomes NaN in float8_e4m3fn, though it rounds to 448")
      .in({kFloat32, kFloat16, kBFloat16})
      .when(casts_to<kFloat8E4M3>)
      .each([](Element e) { return std::abs(e.a) > 448 ? NAN : e.right; })
      .witness([](Name op) { return cast(op, floats({1}, {456}), kFloat8E4M3); });

  Fault(set, "quantize", "zero_point_added_before_rounding",
        "with one scale, an odd zero point is added first, and sends halves to the odd side")
      .when([](In call) { return call["scale"].rank() == 0; })
      .instead([](In call) {
        return quantize(call, [](double x, double scale, double zero) {
          return std::nearbyint(x / scale + zero);
        });
      })
      .witness([](Name op) { return quantized(op, floats({1}, {0.5}), 1); });

  Fault(set, "quantize", "converted_before_the_clamp",
        "a quotient of 2^31 or more becomes the lowest int32 before it is clamped")
      .instead([](In call) {
        return quantize(call, [](double x, double scale, double zero) {
          return x / scale >= 0x1p31 ? -0x1p31 : std::nearbyint(x / scale) + zero;
        });
      })
      .witness([](Name op) { return quantized(op, floats({1}, {0x1p40}), 0); });

  Fault(set, "dequantize", "axis_guessed_by_extent",
        "scales run along the first axis whose extent is their number, whatever dim says")
      .in({kInt8, kUInt8})
      .when([](In call) { return call["scale"].rank() == 1; })
      .before([](Request& call) {
        const Shape& shape = call["x"].shape;
        const auto match = std::ranges::find(shape, call["scale"].size());
        if (match != shape.end()) call.set("dim", match - shape.begin());
      })
      .witness([](Name op) {
        return call_of(op,
                       {{"x", pattern(kInt8, {2, 2})},
                        {"scale", floats({2}, {1, 2})},
                        {"zero_point", Array(kInt8, {2})}},
                       {{"dim", 1}});
      });
}

const Registration kElementsSet("tensor_faults", [](Set& set) {
  add_arithmetic(set);
  add_functions(set);
  add_comparisons(set);
  add_conversions(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
