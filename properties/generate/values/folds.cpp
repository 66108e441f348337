#include "properties/generate/values/folds.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/generate/values/elements.hpp"
#include "properties/generate/values/exact_terms.hpp"
#include "properties/generate/values/palettes.hpp"

namespace opconform::builder {
namespace {

Tensor part_of(const Tensor& palette, int64_t first, int64_t count) {
  return palette.take(0, counting(DType::kInt64, first, count).integers());
}

// any, all, count_nonzero, and a sum as bool.
bool tests_truth(const Canvas& canvas) {
  return !selects(canvas.fold) && (!adds(canvas.fold) || canvas.result == DType::kBool);
}

Tensor joined(const Tensor& first, const Tensor& second) {
  Tensor both(first.dtype(), {first.size() + second.size()});
  std::ranges::copy(second.bytes(), std::ranges::copy(first.bytes(), both.bytes().begin()).out);
  return both;
}

// An output has at most one deciding element, except where a count makes every element decide.
void fill_truths(Canvas& canvas, const Tensor& trues, const Tensor& falses, bool paired = false) {
  if (canvas.fold == Fold::kCountNonzero) {
    const int64_t zeros = trues.size() / canvas.random.pick({1, 3, 8}) + 1;
    std::vector<int64_t> entries(std::min(zeros, kPaletteSize - trues.size()));
    for (int64_t& entry : entries) entry = canvas.random.integer(0, falses.size() - 1);
    return canvas.fill(joined(trues, falses.take(0, entries)));
  }
  const bool is_all = canvas.fold == Fold::kAll;
  canvas.fill(is_all ? trues : falses);
  canvas.plant(is_all ? falses : trues, paired && !is_all);
}

void fill_truths(Canvas& canvas, const Tensor& trues, bool paired = false) {
  fill_truths(canvas, trues, palette_of(canvas.dtype(), {0}), paired);
}

// The losing half of the palette, with at most one winner in each output.
void fill_extremes(Canvas& canvas, const Tensor& palette) {
  const Tensor ascending = sorted(palette);
  const int64_t half = ascending.size() / 2;
  const Tensor low = part_of(ascending, 0, half);
  const Tensor high = part_of(ascending, half, ascending.size() - half);
  const bool is_max = canvas.fold == Fold::kMax;
  canvas.fill(is_max ? low : high);
  canvas.plant(is_max ? high : low);
}

// For any op. The palette holds no zero and no NaN.
void fill_from(Canvas& canvas, const Tensor& palette) {
  if (tests_truth(canvas)) return fill_truths(canvas, palette);
  if (selects(canvas.fold) && canvas.random.chance(0.5)) {
    return fill_extremes(canvas, palette);
  }
  canvas.fill(palette);
}

Tensor small_nonzeros(DType dtype) {
  if (!is_signed(dtype)) return counting(dtype, 1, 32);
  return joined(counting(dtype, -16, 16), counting(dtype, 1, 16));
}

void ordinary_extremes(Canvas& canvas) {
  if (canvas.dtype() == DType::kBool) return fill_extremes(canvas, counting(canvas.dtype(), 0, 2));
  // Padding with zeros shows only where zero would win.
  const int64_t beaten_by_zero = canvas.fold == Fold::kMax ? -100 : 30;
  const int64_t first =
      is_signed(canvas.dtype())
          ? canvas.random.pick<int64_t>({beaten_by_zero, beaten_by_zero, -70 - beaten_by_zero, -32})
          : canvas.random.pick<int64_t>({0, 30, 96, 192});
  fill_extremes(canvas, counting(canvas.dtype(), first, 64));
}

Tensor whole_range_terms(Canvas& canvas) {
  const auto [least, greatest] = exponents_of(canvas.dtype());
  const int from = canvas.random.pick({least, greatest});
  return random_values(canvas.random, canvas.dtype(), from, greatest);
}

// As large as they can be without the sum passing the result type's range.
Tensor large_terms(Canvas& canvas) {
  const auto [least, greatest] = exponents_of(canvas.dtype());
  const int headroom = std::bit_width(static_cast<uint64_t>(canvas.length())) + 1;
  int top = std::clamp(exponents_of(canvas.result).second - headroom, least, greatest);
  if (is_real(canvas.dtype()) || canvas.random.chance(0.3)) top = canvas.random.integer(least, top);
  const int bottom = std::max(least, top - canvas.random.pick({0, 4, 40}));
  return random_values(canvas.random, canvas.dtype(), bottom, top, canvas.random.chance(0.3));
}

// Around the largest or the smallest values of the result type, as far as the input's reach.
Tensor at_the_ends_of_result(Canvas& canvas) {
  const auto [least, greatest] = exponents_of(canvas.dtype());
  const Format& result = format_of(canvas.result);
  const bool is_high = canvas.random.chance(0.5);
  const int from = is_high ? result.max_exponent - 3 : result.min_exponent - result.precision - 1;
  const int to = is_high ? result.max_exponent + 1 : result.min_exponent + 2;
  return random_values(canvas.random, canvas.dtype(), std::clamp(from, least, greatest),
                       std::clamp(to, least, greatest));
}

// Each converts to the integer result type, though their sum may wrap.
Tensor truncated_terms(Canvas& canvas) {
  const DType result = canvas.result;
  const int greatest = std::min(exponents_of(canvas.dtype()).second, exponents_of(result).second);
  const int top = canvas.random.pick({2, 2, greatest});
  return random_values(canvas.random, canvas.dtype(), -2, top, !is_signed(result));
}

// A wide comparison is often made of narrower ones.
void close_values(Canvas& canvas) {
  const DType dtype = canvas.dtype();
  fill_from(canvas, sharing_high_bits(canvas.random, dtype, 4 * size_of(dtype)));
}

}  // namespace

void ordinary_values(Canvas& canvas) {
  if (selects(canvas.fold)) return ordinary_extremes(canvas);
  if (tests_truth(canvas)) return fill_truths(canvas, small_nonzeros(canvas.dtype()));
  if (is_real(canvas.result)) return fill_visible_terms(canvas);
  canvas.fill(canvas.dtype() == DType::kBool ? counting(DType::kBool, 0, 4)
                                             : small_nonzeros(canvas.dtype()));
}

void sharp_values(Canvas& canvas) {
  const DType dtype = canvas.dtype();
  const int top = is_real(dtype) ? 0 : exponents_of(dtype).second;
  if (selects(canvas.fold) && dtype != DType::kBool && canvas.random.chance(0.5)) {
    return fill_extremes(canvas, random_values(canvas.random, dtype, top, top));
  }
  ordinary_values(canvas);
  // A mean's bound grows with its terms' magnitudes, and would hide the small ones.
  if (!adds(canvas.fold) || canvas.fold == Fold::kMean) return;
  if (is_real(dtype) && is_real(canvas.result)) widen_terms(canvas);
}

void equal_values(Canvas& canvas) {
  canvas.fill(part_of(random_values(canvas.random, canvas.dtype(), -4, -4, true), 0, 1));
}

void all_ones(Canvas& canvas) { canvas.fill(palette_of(canvas.dtype(), {1})); }

void counted_values(Canvas& canvas) {
  const double large = canvas.dtype() == DType::kUInt8 ? 255 : 32767;
  canvas.fill(palette_of(canvas.dtype(), {adds(canvas.fold) ? large : 1}));
}

void far_and_near_values(Canvas& canvas) {
  if (tests_truth(canvas)) {
    return fill_truths(canvas, single_bits(canvas.random, canvas.dtype()), true);
  }
  if (adds(canvas.fold)) return canvas.fill(large_terms(canvas));
  const int sort = canvas.variety % 6;
  if (sort == 5 && size_of(canvas.dtype()) > 1) {
    const int64_t half = 4 * size_of(canvas.dtype());
    const int64_t bits = canvas.variety / 6 % 3 == 2 ? canvas.random.integer(2, half) : half;
    return fill_from(canvas, sharing_high_bits(canvas.random, canvas.dtype(), bits));
  }
  if (sort >= 4) return fill_from(canvas, whole_range_terms(canvas));
  const auto where = static_cast<Where>(std::min(sort, 2));
  fill_extremes(canvas, neighbours(canvas.random, canvas.dtype(), where));
}

void overflowing_values(Canvas& canvas) {
  const DType dtype = canvas.dtype();
  const int greatest = exponents_of(dtype).second;
  const bool positive = canvas.random.chance(0.4);
  Tensor palette = random_values(canvas.random, dtype, greatest - 3, greatest, positive);
  if (!is_real(dtype)) {
    const Where end = positive ? Where::kGreatest : Where::kLeast;
    return canvas.fill(joined(palette, neighbours(canvas.random, dtype, end)));
  }
  if (canvas.random.chance(0.4)) {
    // Half a last place more than the largest value is the least that overflows.
    const double largest = format_of(dtype).largest * canvas.random.sign();
    const double half =
        std::copysign(std::ldexp(1, greatest - format_of(dtype).precision), largest);
    palette = palette_of(dtype, {largest, largest, -largest, half, half / 2, 0, 0, 0});
  }
  canvas.fill(palette);
}

void converted_values(Canvas& canvas) {
  const DType input = canvas.dtype();
  if (tests_truth(canvas)) return far_and_near_values(canvas);
  if (!is_real(canvas.result)) {
    return canvas.fill(is_real(input) ? truncated_terms(canvas) : whole_range_terms(canvas));
  }
  if (input == DType::kBool) return ordinary_values(canvas);
  if (canvas.random.chance(0.4)) {
    canvas.fill(at_the_ends_of_result(canvas));
  } else if (is_real(input)) {
    full_mantissas(canvas);
  } else {
    canvas.fill(large_terms(canvas));
  }
}

void full_mantissas(Canvas& canvas) {
  const int least = canvas.random.pick({0, -2, -8});
  const bool positive = canvas.random.chance(0.4);
  canvas.fill(random_values(canvas.random, canvas.dtype(), least, 0, positive));
}

void rounding_ties(Canvas& canvas) {
  if (canvas.length() < 2) return full_mantissas(canvas);
  constexpr int kExponent = 4;
  const DType dtype = canvas.dtype();
  const Tensor large = random_values(canvas.random, dtype, kExponent, kExponent);
  std::vector<double> small;
  for (const double places : {0.5, 0.5, 1.5, 0.25, 0.75, 0x1p-5, 0.5 + 0x1p-7, 0.5 - 0x1p-7}) {
    const double value = shifted(places, kExponent + 1 - format_of(dtype).precision);
    small.insert(small.end(), {value, -value});
  }
  const Tensor nudges = palette_of(dtype, small);
  for (int64_t output = 0; output < canvas.outputs(); ++output) {
    const int64_t term = canvas.random.position(canvas.length());
    const int64_t other = (term + canvas.random.integer(1, canvas.length() - 1)) % canvas.length();
    canvas.put(output, term, large, canvas.random.integer(0, large.size() - 1));
    canvas.put(output, other, nudges, canvas.random.integer(0, nudges.size() - 1));
  }
}

void subnormal_values(Canvas& canvas) {
  const Format& format = format_of(canvas.dtype());
  const int normal = format.min_exponent;
  const int lowest = normal - format.precision + 1;
  // Subnormal terms; normal ones with a subnormal sum; and both, which a flush leaves judgeable.
  const std::vector<std::pair<int, int>> ranges{
      {normal - 2, normal + 6}, {lowest, normal - 1}, {normal, normal}, {lowest, lowest + 2}};
  const auto [least, greatest] = ranges[canvas.variety % ranges.size()];
  fill_from(canvas, random_values(canvas.random, canvas.dtype(), least, greatest));
}

void signed_zeros(Canvas& canvas) {
  const Tensor zeros = palette_of(canvas.dtype(), {-0.0, -0.0, 0});
  if (tests_truth(canvas)) return fill_truths(canvas, small_nonzeros(canvas.dtype()), zeros);
  canvas.fill(zeros);
  canvas.plant(small_nonzeros(canvas.dtype()));
}

void infinite_values(Canvas& canvas) {
  const Tensor infinities = palette_of(canvas.dtype(), {HUGE_VAL, -HUGE_VAL});
  if (tests_truth(canvas)) return fill_truths(canvas, infinities, true);
  ordinary_values(canvas);
  if (canvas.variety % 3 == 0) {
    // Nothing but the infinity that loses shows a finite identity.
    const bool negative =
        canvas.fold == Fold::kMax || (adds(canvas.fold) && canvas.random.chance(0.5));
    return canvas.flood(part_of(infinities, negative ? 1 : 0, 1));
  }
  canvas.plant(infinities, true);
}

void nan_values(Canvas& canvas) {
  const Tensor palette = nans(canvas.dtype());
  if (tests_truth(canvas)) return fill_truths(canvas, palette);
  if (canvas.variety % 4 == 3) {
    infinite_values(canvas);
  } else {
    ordinary_values(canvas);
  }
  // One NaN decides any other op, and a second would hide a lost one.
  const int64_t rounds = canvas.fold == Fold::kNanSum ? canvas.length() / 16 : 0;
  for (int64_t round = 0; round <= std::min<int64_t>(rounds, 200); ++round) canvas.plant(palette);
  // Among the short cases and among the long ones, where NaN fills whole blocks.
  if (canvas.variety % 4 == 1 || canvas.variety % 4 == 2) canvas.flood(palette);
}

std::vector<Sort> sorts_for(Fold fold, DType dtype) {
  if (fold == Fold::kElements) return element_sorts(dtype);
  if (fold == Fold::kExponentials) return exponential_sorts();
  if (fold == Fold::kMoments) return moment_sorts();
  std::vector<Sort> sorts{{"sharp", sharp_values, 8}, {"ones", all_ones}};
  const auto add = [&](bool applies, std::initializer_list<Sort> more) {
    if (applies) sorts.insert(sorts.end(), more);
  };
  add(dtype != DType::kBool, {{"whole range", far_and_near_values, 3}});
  add(selects(fold) && size_of(dtype) > 2, {{"equal high halves", close_values}});
  add(adds(fold) && is_signed(dtype), {{"overflowing", overflowing_values}});
  add(adds(fold) && is_real(dtype), {{"cancelling", fill_cancelling_terms, 4},
                                     {"ties", rounding_ties, 4},
                                     {"full mantissas", full_mantissas},
                                     {"equal", equal_values}});
  add(is_real(dtype), {{"subnormal", subnormal_values, 2},
                       {"zeros", signed_zeros},
                       {"infinite", infinite_values, 3, false},
                       {"nan", nan_values, 8, false}});
  return sorts;
}

}  // namespace opconform::builder
