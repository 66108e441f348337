#include "properties/reduction/checks.hpp"

#include <algorithm>
#include <iterator>

#include "properties/generate/builder/narrow.hpp"
#include "properties/generate/values/exact_terms.hpp"
#include "properties/generate/values/folds.hpp"
#include "properties/generate/values/palettes.hpp"
#include "properties/judge/stochastic_rounding.hpp"
#include "properties/reduction/laws.hpp"

namespace opconform::reduction {
namespace {

using namespace builder;
using enum Cost;

Pin values(Filler fill) { return {"values", {fill}}; }
Pin ranks(int64_t low, int64_t high) { return {"rank", {Span{low, high}}}; }

// As the builder's patterns, in which "" leaves every axis unnamed.
Pin placed(std::initializer_list<std::string> patterns) {
  Pin pin{"placement"};
  for (const std::string& pattern : patterns) {
    pin.meanings.emplace_back(pattern.empty() ? Placement{"#", true} : Placement{pattern});
  }
  return pin;
}

Scale small() { return rows({2, 24}, {2, 24}); }

bool on_reals(const Setting& setting) { return is_real(setting.dtype); }
bool on_integers(const Setting& setting) { return !is_real(setting.dtype); }

// Wider integers reach these limits by their values, and one count in the narrowest type will do.
bool counts_far(const Setting& setting) {
  if (setting.effort == Effort::kQuick) return false;
  const auto is_narrower = [&](DType other) { return size_of(other) < size_of(setting.dtype); };
  // A count in the input's own type goes wrong only here in float32.
  const bool is_telling =
      setting.dtype == DType::kFloat32 || std::ranges::none_of(setting.backend_dtypes, is_narrower);
  return size_of(setting.dtype) == 1 || (!adds(setting.op->signature->fold) && is_telling);
}

std::vector<Narrow> kinds_of_shape(Reducer reducer) {
  const Pin units{"axes of 1", {true}};
  const Pin alternating{"placement", {Placement{"#*", false, true}, Placement{"*#", false, true}}};
  const Scale no_outputs{{{'*', at(0)}}, {1, 7}};
  const Scale no_terms = selects(reducer) ? no_outputs : rows(at(0), {1, 7});
  const Scale neither = selects(reducer) ? no_outputs : rows(at(0), {0, 0});
  const Pin keeping = placed({"#*", "*#", "*#*", "#*#"});
  const Pin emptied = selects(reducer) ? keeping : placed({"#*", "*#", "", "#", "*#*", "#*#"});
  const Pin whole = placed({"", "#"});
  return {
      {"axes",
       "Every set of axes at ranks 1 to 4, named in every way, with and without keepdim.",
       {{30, {small()}, {every_placement_to(4)}},
        {10, {small()}, {every_placement_to(2), units, ranks(3, 4)}},
        {24, {rows(at(1), {2, 9}), rows({2, 9}, {1, 1}), rows(at(4), {4, 4})}}}},
      {"scalar", "Inputs of rank 0.", {{8, {rows(at(1), {1, 1})}, {whole, ranks(0, 0)}}}},
      {"rank",
       "Ranks 5 to 8, with axes that can be merged and axes that cannot.",
       {{10, {small()}, {ranks(5, 8)}},
        {6, {small()}, {units, ranks(5, 8)}},
        {8, {small()}, {alternating, ranks(5, 8)}}}},
      {"empty",
       "Inputs with an empty axis, reduced or kept.",
       {{6, {no_terms}, {emptied, {"spelling", {Spelling::kNegative}}}},
        {6, {no_terms, no_terms, neither}, {emptied}},
        {4, {no_outputs}, {keeping}},
        {2, {no_terms}, {keeping}, Asking::kEach}}},
      {"short",
       "Every length up to 70, on the inner and the outer axis.",
       {{140, every_length_to(70), {placed({"*#", "#*"})}}}},
      {"tiles",
       "Each power of two from 128 to 8,192, and the lengths beside it.",
       {{63, beside_powers(128, 8192, {kLandmarks, kLandmarks + 1}), {placed({"*#", "#*", ""})}}}},
      {"whole",
       "Reductions to one value, at lengths around vector and tile widths.",
       {{30, {rows({2, 140}, {1, 1}), rows({1, 40'000}, {1, 1})}, {whole, ranks(1, 2)}}}},
      {"exact",
       "Lengths around vector and tile widths, where every term shows in the result.",
       {{40, {few_and_up_to(20'000, 20'000)[1]}}}},
  };
}

std::vector<Narrow> kinds_of_value(Reducer reducer) {
  const bool sums = adds(reducer);
  const bool is_mean = reducer == Reducer::kMean;
  // With a few long cases, since a NaN or an infinity may be lost where partial results meet.
  const auto special = [](Filler fill, int cases, int asked, int longs) {
    return std::vector<Part>{{cases, few_and_up_to(5000, 6000), {values(fill)}},
                             {asked, few_and_up_to(5000, 6000), {values(fill)}, Asking::kEachReal},
                             {longs, threaded(), {values(fill)}}};
  };
  const Pin far = values(far_and_near_values);
  const Pin ones = values(all_ones);
  const Pin cancelling = values(fill_cancelling_terms);
  return {
      {"range",
       "Values from the whole range of the type, and values one bit apart.",
       {{27, few_and_up_to(600, 3000), {far}},
        {selects(reducer) ? 18 : 0, {rows({17, 316}, {kLandmarks, kLandmarks})}, {far}},
        {3, {rows(past(k2To16 / 2), {2, 2}, kHigh)}, {far}}},
       true,
       [](const Setting& setting) { return setting.dtype != DType::kBool; }},
      {"precision",
       "Sums of values with full mantissas.",
       {{30, few_and_up_to(300, 2000), {values(full_mantissas)}}},
       sums,
       on_reals},
      // Two terms keep the bound tight at any length, so this shows bits lost on a long path too.
      {"rounding",
       "Sums of two terms, on and beside rounding ties.",
       {{40,
         {rows(at(2), {48, 48}), rows({2, 9}, {48, 48}), rows(at(64), {48, 48}),
          rows(past(64), {48, 48}), rows(at(4096), {8, 8}), rows(past(4096), {8, 8}),
          rows(at(k2To16), {2, 2}, kHigh), threaded()[0]},
         {values(rounding_ties)}}},
       sums,
       on_reals},
      // The ones pass where a 16-bit type stops counting, and for a mean where float16 ends.
      {"accumulator",
       "Partial sums that a narrower accumulator cannot hold.",
       {{9, {rows(past(2050), {2, 4}), rows(past(is_mean ? k2To16 : 8192), {2, 2})}, {ones}},
        {19, doublings(4, 16'384, is_mean ? 0 : 0.5), {cancelling}},
        {5, {rows(is_mean ? at(k2To16) : past(k2To16), {2, 2}, kHigh)}, {cancelling}}},
       sums,
       on_reals},
      {"overflow",
       "Sums at and past the end of the type's range.",
       {{20, few_and_up_to(70, 500), {values(overflowing_values)}}},
       sums,
       [](const Setting& setting) { return is_signed(setting.dtype); }},
      // A pool's threads may run with other floating-point modes than the caller's.
      {"subnormal",
       "Subnormal inputs and results.",
       {{20, few_and_up_to(200, 1000), {values(subnormal_values)}},
        {5, threaded(), {values(subnormal_values)}}},
       true,
       on_reals},
      {"zeros",
       "Zeros of both signs.",
       {{10, few_and_up_to(200, 1000), {values(signed_zeros)}}},
       true,
       on_reals},
      {"infinite", "Infinities at any position, of one sign or both.",
       special(infinite_values, 16, 6, 2), true, on_reals},
      {"special", "NaN at any position.", special(nan_values, 36, 14, 5), true, on_reals},
  };
}

std::vector<Narrow> kinds_of_length(Reducer reducer) {
  const bool totals = reducer == Reducer::kSum || reducer == Reducer::kNanSum;
  const bool counts = reducer == Reducer::kCountNonzero;
  // A count that wraps to exactly zero is the only one that `any` can show.
  const auto limit = reducer == Reducer::kAny ? at : past;
  const Pin three = placed({"#*", "*#", "*#*"});
  return {
      {"counter",
       "Counts and integer sums past 8, 11 and 16 bits.",
       {{15,
         {rows(limit(256), {2, 2}), rows(limit(2048), {2, 2}), rows(limit(k2To16), {2, 2})},
         {values(counted_values)}}},
       totals || counts || reducer == Reducer::kAny,
       totals ? on_integers : nullptr},
      // Tiled kernels start where neither side is short.
      {"wide",
       "More than 65,536 outputs, and many terms in many outputs.",
       {{3, {{.axes = {{'*', past(k2To16)}}, .others = {2, 2}, .cost = kHigh}}, {three}},
        {3, {{{{'#', {65, 1100}}, {'*', {65, 140}}}}}, {three}},
        {2, {{.axes = {{'#', past(1024)}, {'*', past(1024)}}, .cost = kHighest}}, {three}}}},
      // A power of two wraps a counter to zero, and lets a mean be exact with no term zero.
      {"long",
       "Past 2^16 and 2^20 terms, where every term shows in the result.",
       {{2, {rows(past(k2To16), {3, 3})}, {three}},
        {2, threaded(), {placed({"*#*", "#*#"})}},
        {2, {rows(at(k2To16), {2, 2}, kHigh)}, {three}},
        {1, {rows(past(k2To20), {1, 1}, kHigh)}, {placed({""})}},
        {1, {rows(at(k2To20), {1, 1}, kHighest)}, {placed({"#"})}},
        {2, {rows(past(k2To20), {2, 2}, kHighest)}, {placed({"#*", "*#"})}}}},
      // Odd and past 2^24, so float32 cannot hold the count; and 255 times it is past 2^32.
      {"huge",
       "A count past 2^24, and a sum of bytes past 2^32.",
       {{1,
         {rows(at(16 * k2To20 + 2 * k2To16 + 1), {1, 1})},
         {placed({""}), values(counted_values)}}},
       totals || counts,
       counts_far},
  };
}

// The accumulator follows the result type.
void terms_for_accumulator(Canvas& canvas) {
  is_real(canvas.dtype()) ? fill_cancelling_terms(canvas) : ordinary_values(canvas);
}

CheckKind dtype_check() {
  const CheckKind check = narrow_checks(
      {{"dtype",
        "Each dtype argument that the backend has.",
        {{48, few_and_up_to(100, 300), {values(converted_values)}, Asking::kEach},
         {16, {rows({1, 4096}, {3, 3})}, {values(terms_for_accumulator)}, Asking::kEachReal},
         {5, threaded(), {}, Asking::kEach}},
        true,
        [](const Setting& setting) { return !askable_types(setting).empty(); }}})[0];
  // A kernel that is cached by shape must still follow the dtype argument.
  return followed_by(check, 4, [ones = calls_of({{4, {small()}, {values(all_ones)}}})](Draw& draw) {
    Case test{std::vector(2, ones(draw))};
    for (const DType dtype : askable_types(draw.setting)) {
      test.calls.insert(test.calls.end() - 1, test.calls[0])->at("dtype") =
          std::string(name_of(dtype));
    }
    return test;
  });
}

void fill_with(Call& call, double even, double odd) {
  Tensor& x = call.tensor("x");
  for (int64_t flat = 0; flat < x.size(); ++flat) x.set_real(flat, flat % 2 == 0 ? even : odd);
}

// A kernel may take a broadcast axis out of its loops, and multiply by it.
CheckKind strided(const Scale& medium) {
  const CallGenerator dense = calls_of({{25, {small()}, {every_placement_to(4)}},
                                        {20, {medium}},
                                        {5, {rows(past(k2To16 / 4), {4, 4}, kHigh)}}});
  const Part broadcast{
      10, {rows({300, 640}, {4, 8})}, {placed({"#*#"}), {"layout", {View::kBroadcast}}}};
  return followed_by(strided_check(50, dense), broadcast.cases, single(calls_of({broadcast})));
}

// Only a long reduction is likely to keep scratch space or flags between calls. A stale flag or
// extreme shows only where it would change the answer, so each comes both ways.
CheckKind sequence(Reducer reducer, const Scale& medium) {
  Scale large = rows(past(k2To16 / 2), {2, 2}, kHigh);
  large.pins = {placed({"", "#", "*#", "#*"})};
  CheckKind kind = sequence_check(12, calls_of({{12, {small(), medium, large, small()}}}));
  if (adds(reducer)) return kind;
  kind.generate = [varied = kind.generate](Draw& draw) {
    Case test = varied(draw);
    for (const double value : {1, 0, 1}) {
      fill_with(test.calls.emplace_back(Call(test.calls[0])), value, value);
    }
    return test;
  };
  return kind;
}

// A result that depends on the order of the terms shows only if the sum is rounded.
void rounded_terms(Canvas& canvas) {
  is_real(canvas.dtype()) && adds(canvas.fold) ? full_mantissas(canvas) : ordinary_values(canvas);
}

Call one_addition(Draw& draw, double first, double second) {
  const Scale pairs = rows(at(2), {kRoundedElements, kRoundedElements});
  Call call = calls_of({{1, {pairs}, {placed({"*#"})}}})(draw);
  fill_with(call, first, second);
  return call;
}

}  // namespace

std::vector<CheckKind> checks_of(Reducer reducer) {
  std::vector<CheckKind> kinds;
  const auto add = [&](std::vector<CheckKind> more) {
    std::ranges::move(more, std::back_inserter(kinds));
  };
  const Scale medium = few_and_up_to(1100, 5000)[1];
  const Scale repeated = adds(reducer) ? threaded()[0] : medium;
  add(narrow_checks(kinds_of_shape(reducer)));
  add(narrow_checks(kinds_of_value(reducer)));
  add({dtype_check(), strided(medium), sequence(reducer, medium),
       repeat_check(
           4, calls_of(
                  {{2, {rows({150, 300}, {8, 16})}, {placed({"#*", "#*#"}), values(rounded_terms)}},
                   {2, {repeated}, {placed({"*#", "#*"}), values(rounded_terms)}}})),
       reversal_check(4, calls_of({{4, {small(), medium}}})),
       scaling_check(5, calls_of({{5, {rows({8, 600}, {4, 16})}, {values(full_mantissas)}}})),
       invalid_check(12, invalid_calls_of({{12, {small()}, {placed({"", "*#", "#*#"})}}}))});
  add(narrow_checks(kinds_of_length(reducer)));
  if (adds(reducer)) add({stochastic_check(one_addition)});
  for (CheckKind& check : kinds) {
    check.applies = [applies = check.applies](const Setting& setting) {
      return can_be_called(*setting.op->signature, setting) && (!applies || applies(setting));
    };
  }
  return kinds;
}

}  // namespace opconform::reduction
