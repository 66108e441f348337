// Faults in rounding a result, and in converting between types.
#include <algorithm>
#include <cmath>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/reductions.hpp"
#include "impl/variants/sums.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kSums = "spline_weighting* spline_conv* reduce_*sum reduce_mean";
// One op of each family, and a gradient.
constexpr const char* kSomeSums =
    "spline_weighting spline_weighting_backward_weight spline_conv reduce_sum reduce_mean";

void add_rounding_faults(Set& set) {
  set.fault("store_truncates", kSomeSums, "a result is cut to 16 bits, not rounded")
      .in({kBFloat16, kFloat16})
      .formats([](Formats& use) { use.store.rounding = Format::Rounding::kTowardZero; })
      .witness(sum_of(kBFloat16, {512, 3}));
  set.fault("truncates_under_stochastic", kSums, "declares stochastic rounding, and truncates")
      .in({kFloat16})
      .declares(R"("rounding": "stochastic")")
      .formats([](Formats& use) { use.store.rounding = Format::Rounding::kTowardZero; })
      .witness([](Name op) {
        const auto rounds_up = [](const Results& out) { return std::fmod(out[0].reals[0], 1024); };
        return Witness(std::vector(16, summing(op, kFloat16, {2048, 1.875})),
                       [=](const auto& calls) { return std::ranges::any_of(calls, rounds_up); });
      });
  set.fault("ties_round_away", "reduce_sum spline_weighting", "bfloat16 adds half a place and cuts")
      .in({kBFloat16})
      .formats([](Formats& use) { use.store.rounding = Format::Rounding::kNearestAway; })
      .witness(sum_of(kBFloat16, {256, 1}));
  set.fault("float16_results_flushed", kSomeSums,
            "float16 subnormals are flushed, under flush_float32")
      .in({kFloat16})
      .declares(R"("subnormals": "flush_float32")")
      .formats([](Formats& use) { use.store.flushes = true; })
      .witness(sum_of(kFloat16, {0x1p-20}));
  set.fault("flushes_subnormals", "spline_weighting* reduce_sum reduce_max",
            "subnormal results become 0")
      .in({kFloat32})
      .formats([](Formats& use) { use.store.flushes = true; })
      .witness(sum_of(kFloat32, {0x1p-130}));
  set.fault("overflow_saturates", "spline_weighting* spline_conv reduce_*sum",
            "overflow gives 65504")
      .in({kFloat16})
      .formats([](Formats& use) { use.store.overflow = Format::Overflow::kSaturate; })
      .witness(sum_of(kFloat16, {60000, 60000}));
  set.fault("nan_under_saturate", "spline_weighting reduce_sum",
            "declares saturation, and gives NaN")
      .in({kFloat16})
      .declares(R"("overflow": "saturate")")
      .formats([](Formats& use) { use.store.overflow = Format::Overflow::kNan; })
      .witness(sum_of(kFloat16, {60000, 60000}));
  set.fault("nan_clamped_away",
            "spline_weighting* spline_conv* spline_basis_backward reduce_sum reduce_mean",
            "a clamp before the store turns NaN into infinity")
      .after([](const Request&, Results& out) {
        for (Array& result : out)
          result.map([](double value) { return std::fmin(value, INFINITY); });
      })
      .witness(sum_of(kFloat32, {NAN}));
  set.fault("floors_under_toward_zero", "reduce_sum",
            "declares rounding toward zero, and an arithmetic shift rounds a negative result down")
      .in({kFloat16})
      .declares(R"("rounding": "toward_zero")")
      .after([](const Request&, Results& out) {
        if (out[0].type != kFloat16) return;
        out[0].map([](double total) {
          if (total == 0 || !std::isfinite(total)) return total;
          const double spacing = Format::of(kFloat16).spacing(total);
          return std::floor(total / spacing) * spacing;
        });
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat16, {2}, {-2048, -0.5}));
      });
}

void add_conversion_faults(Set& set) {
  set.fault("dtype_discarded", "reduce_sum reduce_mean reduce_nansum", "the result has x's type")
      .before([](Request& call) { call.erase("dtype"); })
      .witness([](Name op) { return as(of(op, {1}), "float16"); });
  set.fault("converts_late", "reduce_sum reduce_nansum",
            "sums in x's type, and converts the result")
      .around([](Request& call, const Variant::Plain& plain) {
        const Type type = call.dtype(call["x"].type);
        if (!is_real(type)) return plain(call);
        const Array total = plain(call.erase("dtype"))[0];
        return Results{converted(converted(total, kFloat64), type)};
      })
      .witness([](Name op) {
        return as(of(op, {2049, -2048}), "float16");
      });
  set.fault("widens_after_rounding", "reduce_sum reduce_mean",
            "a wider dtype gets the float16 result")
      .in({kFloat16})
      .after([](const Request&, Results& out) {
        if (is_real(out[0].type)) out[0].map(Rounder(kFloat16));
      })
      .witness([](Name op) {
        return as(of(op, {2048, 1}, kFloat16), "float32");
      });
  set.fault("rounds_to_integer", "reduce_sum", "an integer dtype rounds each term to nearest")
      .before([](Request& call) {
        const Type type = call.dtype(call["x"].type);
        if (type > kBool) call["x"].map([](double x) { return std::nearbyint(x); });
      })
      .witness([](Name op) {
        return as(of(op, {0.75, 0.75}), "int32");
      });
  set.fault("widened_with_zeros", "reduce_sum",
            "from 16 elements on, int32 is widened by interleaving zeros, which drops its sign")
      .in({kInt32})
      .before([](Request& call) {
        if (reduced_length(call) < 16 || call.dtype(kInt64) != kInt64) return;
        call["x"].map_integers([](int64_t value) { return value & 0xffffffff; });
      })
      .witness([](Name op) {
        return reduction(op, Array(kInt32, {16}, {1, -1}));
      });
}

const Registration kConversionsSet("cast", [](Set& set) {
  add_rounding_faults(set);
  add_conversion_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
