#include "properties/reduction/checks.hpp"

#include <algorithm>
#include <array>

#include "properties/generate/common_checks.hpp"
#include "properties/generate/values/exact_terms.hpp"
#include "properties/generate/values/palettes.hpp"
#include "properties/judge/stochastic_rounding.hpp"
#include "properties/reduction/calls.hpp"
#include "properties/reduction/laws.hpp"
#include "properties/reduction/long_calls.hpp"

namespace opconform::reduction {
namespace {

using Condition = bool (*)(const Setting&);

constexpr int kShortLengths = 70;
constexpr int kTileCases = 7 * 3 * 3;

// Cases with these values, of up to so many terms in each output and elements in all.
CallGenerator with_values(Filler fill, int64_t max_length, int64_t max_elements) {
  return [=](Draw& draw) {
    // Half are very short, since a bound is at its tightest there.
    const int64_t longest = draw.index % 2 == 0 ? std::min<int64_t>(max_length, 4) : max_length;
    return filled(draw, sized(draw, longest, max_elements), fill);
  };
}

Call axes_call(Draw& draw) {
  constexpr std::array kRanks{2, 3, 4, 3, 4, 4, 3, 1};
  return filled(draw, any_axes(draw, kRanks[(draw.index + draw.index / 32) % kRanks.size()]));
}

Call rank_call(Draw& draw) {
  const int64_t rank = 5 + draw.index % 4;
  if (draw.index % 3 != 2) return filled(draw, any_axes(draw, rank));
  return filled(draw, alternating_axes(draw, rank, draw.index / 12 % 2));
}

Call short_call(Draw& draw) {
  // Fewer cases stride through the same lengths.
  const int stride = draw.count < 2 * kShortLengths ? 11 : 1;
  const int64_t length = 1 + draw.index / 2 * stride % kShortLengths;
  const Placement placement = draw.index % 2 == 0 ? Placement::kInner : Placement::kOuter;
  return filled(draw, placed(draw, placement, length, length + 1));
}

Call tiles_call(Draw& draw) {
  constexpr std::array kPlacements{Placement::kInner, Placement::kOuter, Placement::kWhole};
  const int turn = draw.count < kTileCases ? draw.index * 5 : draw.index % kTileCases;
  const int64_t length = (int64_t{128} << turn / 9) + turn / 3 % 3 - 1;
  return filled(draw, placed(draw, kPlacements[turn % 3], length, kLandmarks + draw.integer(0, 1)));
}

Call exact_call(Draw& draw) {
  return filled(draw, sized(draw, draw.limit(20000), draw.limit(40000)));
}

Call whole_call(Draw& draw) {
  const int64_t length =
      draw.index % 2 == 0 ? draw.integer(2, 140) : draw.extent(draw.limit(40000));
  return filled(draw, placed(draw, Placement::kWhole, length, 1));
}

Call range_call(Draw& draw) {
  if (draw.index % 8 != 7) return with_values(far_and_near_values, 600, 3000)(draw);
  const int64_t length = past(draw, k2To16 / 2);
  return filled(draw, placed(draw, next_placement(draw), length, 2), far_and_near_values);
}

// Two terms keep the bound tight at any length, so this shows bits lost on a long path too.
Call rounding_call(Draw& draw) {
  // Four lengths against five placements, so that every pair comes up: whole tiles, then ragged.
  constexpr std::array<int64_t, 4> kLengths{2, 64, 4096, k2To16};
  const int64_t base = kLengths[draw.index % kLengths.size()];
  const int64_t length = base == 2 || draw.index / 20 % 2 == 0 ? base : past(draw, base);
  const int64_t outputs = std::clamp<int64_t>(k2To16 / 2 / base, 2, 48);
  return filled(draw, placed(draw, next_placement(draw), length, outputs), rounding_ties);
}

Call dtype_call(Draw& draw) {
  const std::vector<DType> choices = dtype_choices(draw.setting);
  const DType dtype = choices[draw.index % choices.size()];
  const size_t round = draw.index / choices.size();
  if (round % 4 != 3 || !is_real(dtype)) {
    return filled(draw, sized(draw, round % 2 == 0 ? 4 : 100, 300), converted_values, dtype);
  }
  // The accumulator follows the result type.
  const Filler fill = is_real(draw.setting.dtype) ? fill_cancelling_terms : ordinary_values;
  const int64_t length = int64_t{4} << draw.integer(0, 10);
  return filled(draw, placed(draw, next_placement(draw), length, 3), fill, dtype);
}

// A kernel that is cached by shape must still follow the dtype argument.
Case dtypes_in_turn(Draw& draw) {
  const Form form = any_axes(draw, draw.integer(1, 3));
  Case test{{filled(draw, form, all_ones)}};
  for (const DType dtype : dtype_choices(draw.setting)) {
    test.calls.push_back(filled(draw, form, all_ones, dtype));
  }
  test.calls.push_back(test.calls.front());
  return test;
}

Call threaded_dtype_call(Draw& draw) {
  const DType dtype = draw.pick(dtype_choices(draw.setting));
  return filled(draw, threaded_form(draw), is_real(dtype) ? ordinary_values : converted_values,
                dtype);
}

// With a few long cases, since a NaN or an infinity may be lost where partial results meet.
CallGenerator with_special_values(Filler fill) {
  return [fill](Draw& draw) {
    if (draw.index % 11 == 10) {
      return filled(draw, placed(draw, next_placement(draw), past(draw, k2To16), 2), fill);
    }
    const Form form = sized(draw, draw.index % 2 == 0 ? 4 : 5000, 6000);
    const std::vector<DType> choices = dtype_choices(draw.setting);
    const DType dtype = choices.empty() ? DType::kBool : draw.pick(choices);
    return is_real(dtype) && draw.chance(0.3) ? filled(draw, form, fill, dtype)
                                              : filled(draw, form, fill);
  };
}

Call empty_axis_call(Draw& draw) {
  const Form form = with_empty_axis(draw, !selects(reducer_of(draw.setting)));
  const std::vector<DType> choices = dtype_choices(draw.setting);
  if (choices.empty() || draw.chance(0.8)) return filled(draw, form);
  return filled(draw, form, ordinary_values, draw.pick(choices));
}

Call invalid_call(Draw& draw) {
  const Setting& setting = draw.setting;
  if (draw.index % 2 == 1 && selects(reducer_of(setting))) {
    return empty_call(setting,
                      draw.pick<Form>({{{0}}, {{2, 0}, IntList{1}}, {{0, 3}, IntList{-2}}}), {});
  }
  if (draw.index % 2 == 1 && needs_dtype(setting)) {
    Call call = empty_call(setting, any_axes(draw, 2), setting.dtype);
    if (draw.chance(0.5)) call.at("dtype") = None{};
    return call;
  }
  return empty_call(setting, with_bad_dims(draw), {});
}

Call varied_call(Draw& draw) {
  if (draw.chance(0.5)) return filled(draw, any_axes(draw, draw.integer(1, 4)));
  return filled(draw, sized(draw, 1100, 5000));
}

Call viewed_call(Draw& draw) {
  return draw.index % 12 == 11 ? filled(draw, threaded_form(draw)) : varied_call(draw);
}

// Only a long reduction is likely to keep scratch space or flags between calls.
Call sequence_call(Draw& draw) {
  if (draw.index % 4 != 2) return varied_call(draw);
  const Placement placement =
      draw.index % 8 == 2 ? Placement::kWhole : draw.pick({Placement::kInner, Placement::kOuter});
  return filled(draw, placed(draw, placement, past(draw, draw.limit(k2To16 / 2)), 2));
}

// A stale flag or extreme shows only where it would change the answer, so each comes both ways.
CheckKind sequence() {
  CheckKind kind = sequence_check(12, sequence_call);
  kind.generate = [varied = kind.generate](Draw& draw) {
    Case test = varied(draw);
    if (adds(reducer_of(draw.setting))) return test;
    for (const double value : {1, 0, 1}) {
      Call constant = test.calls.front();
      paint(draw, constant,
            [&](Canvas& canvas) { canvas.fill(palette_of(canvas.dtype(), {value})); });
      test.calls.push_back(std::move(constant));
    }
    return test;
  };
  return kind;
}

// A result that depends on the order of the terms shows only if the sum is rounded.
Call rounded_call(Draw& draw) {
  const bool rounds = is_real(draw.setting.dtype) && adds(reducer_of(draw.setting));
  const int64_t longest = draw.limit(rounds && draw.index % 2 == 1 ? 2 * k2To16 : 300);
  const Form form = placed(draw, next_placement(draw), longest / 2 + draw.extent(longest / 2), 2);
  return filled(draw, form, rounds ? full_mantissas : ordinary_values);
}

Call one_addition(Draw& draw, double first, double second) {
  Call call = empty_call(draw.setting, {{kRoundedElements, 2}, IntList{1}}, {});
  Tensor& x = call.tensor("x");
  for (int64_t flat = 0; flat < x.size(); ++flat) x.set_real(flat, flat % 2 == 0 ? first : second);
  return call;
}

bool always(const Setting&) { return true; }
bool on_reals(const Setting& setting) { return is_real(setting.dtype); }
bool has_range(const Setting& setting) { return setting.dtype != DType::kBool; }
bool adds_reals(const Setting& setting) { return on_reals(setting) && adds(reducer_of(setting)); }
bool takes_dtype(const Setting& setting) { return !dtype_choices(setting).empty(); }

bool may_overflow(const Setting& setting) {
  return adds(reducer_of(setting)) && is_signed(setting.dtype);
}

bool counts(const Setting& setting) {
  const Reducer reducer = reducer_of(setting);
  if (adds(reducer)) return reducer != Reducer::kMean && !on_reals(setting);
  return reducer == Reducer::kAny || reducer == Reducer::kCountNonzero;
}

// Wider integers reach these limits by their values, and one count in the narrowest type will do.
bool counts_far(const Setting& setting) {
  const Reducer reducer = reducer_of(setting);
  if (!counts(setting) || reducer == Reducer::kAny || setting.effort == Effort::kQuick)
    return false;
  const auto is_narrower = [&](DType other) { return size_of(other) < size_of(setting.dtype); };
  // A count in the input's own type goes wrong only here in float32.
  const bool is_telling =
      setting.dtype == DType::kFloat32 || std::ranges::none_of(setting.backend_dtypes, is_narrower);
  return size_of(setting.dtype) == 1 || (!adds(reducer) && is_telling);
}

CheckKind kind(std::string name, std::string purpose, int cases, CallGenerator generate,
               Condition applies = always) {
  return {std::move(name), std::move(purpose), cases, single(std::move(generate)), applies};
}

// A pool's threads may run with other floating-point modes than the caller's.
CheckKind also_threaded(CheckKind check, Filler fill) {
  return followed_by(std::move(check), 5, single([fill](Draw& draw) {
                       return filled(draw, threaded_form(draw), fill);
                     }));
}

CheckKind range_check(Reducer reducer) {
  CheckKind check =
      kind("range", "Values from the whole range of the type, and values one bit apart.", 30,
           range_call, has_range);
  if (!selects(reducer)) return check;
  // An extreme's values go by the index, so the sorts at even ones would never fill a vector.
  return followed_by(check, 18, single([](Draw& draw) {
                       draw.index *= 2;
                       const int64_t length = 16 + draw.extent(300);
                       return filled(draw, placed(draw, next_placement(draw), length, kLandmarks),
                                     far_and_near_values);
                     }));
}

CheckKind dtype_check() {
  const CheckKind check =
      kind("dtype", "Each dtype argument that the backend has.", 64, dtype_call, takes_dtype);
  return followed_by(followed_by(check, 4, dtypes_in_turn), 5, single(threaded_dtype_call));
}

std::vector<CheckKind> all_kinds(Reducer reducer) {
  return {
      kind("axes",
           "Every set of axes at ranks 1 to 4, named in every way, with and without keepdim.", 64,
           axes_call),
      kind("scalar", "Inputs of rank 0.", 8,
           [](Draw& draw) { return filled(draw, any_axes(draw, 0)); }),
      kind("rank", "Ranks 5 to 8, with axes that can be merged and axes that cannot.", 24,
           rank_call),
      kind("empty", "Inputs with an empty axis, reduced or kept.", 18, empty_axis_call),
      kind("short", "Every length up to 70, on the inner and the outer axis.", 2 * kShortLengths,
           short_call),
      kind("tiles", "Each power of two from 128 to 8,192, and the lengths beside it.", kTileCases,
           tiles_call),
      kind("whole", "Reductions to one value, at lengths around vector and tile widths.", 30,
           whole_call),
      kind("exact", "Lengths around vector and tile widths, where every term shows in the result.",
           40, exact_call),
      range_check(reducer),
      kind("precision", "Sums of values with full mantissas.", 30,
           with_values(full_mantissas, 300, 2000), adds_reals),
      kind("rounding", "Sums of two terms, on and beside rounding ties.", 40, rounding_call,
           adds_reals),
      kind("accumulator", "Partial sums that a narrower accumulator cannot hold.", 33,
           accumulator_call, adds_reals),
      kind("overflow", "Sums at and past the end of the type's range.", 20,
           with_values(overflowing_values, 70, 500), may_overflow),
      also_threaded(kind("subnormal", "Subnormal inputs and results.", 20,
                         with_values(subnormal_values, 200, 1000), on_reals),
                    subnormal_values),
      kind("zeros", "Zeros of both signs.", 10, with_values(signed_zeros, 200, 1000), on_reals),
      kind("infinite", "Infinities at any position, of one sign or both.", 24,
           with_special_values(infinite_values), on_reals),
      kind("special", "NaN at any position.", 55, with_special_values(nan_values), on_reals),
      dtype_check(),
      strided_check(60, viewed_call),
      sequence(),
      repeat_check(4, rounded_call),
      reversal_check(4, varied_call),
      scaling_check(5, with_values(full_mantissas, 2000, 4000)),
      invalid_check(12, invalid_call),
      kind("counter", "Counts and integer sums past 8, 11 and 16 bits.", 15, counter_call, counts),
      kind("wide", "More than 65,536 outputs, and many terms in many outputs.", kWideCases,
           wide_call),
      kind("long", "Past 2^16 and 2^20 terms, where every term shows in the result.", kLongCases,
           long_call),
      kind("huge", "A count past 2^24, and a sum of bytes past 2^32.", 1, huge_call, counts_far),
  };
}

}  // namespace

std::vector<CheckKind> checks_of(Reducer reducer) {
  std::vector<CheckKind> kinds = all_kinds(reducer);
  if (adds(reducer)) kinds.push_back(stochastic_check(one_addition));
  if (reducer != Reducer::kMean) return kinds;
  // A backend without a real type cannot be asked for the mean of integers.
  for (CheckKind& check : kinds) {
    check.applies = [applies = check.applies](const Setting& setting) {
      return (!needs_dtype(setting) || takes_dtype(setting)) && (!applies || applies(setting));
    };
  }
  return kinds;
}

}  // namespace opconform::reduction
