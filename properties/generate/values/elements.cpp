#include "properties/generate/values/elements.hpp"

#include <algorithm>
#include <cmath>

#include "properties/generate/values/palettes.hpp"

namespace opconform::builder {

namespace {

// Up to this length a bound is narrower than one term's share, whatever the row holds.
constexpr int64_t kShortRow = 48;

void fill_exponents(Canvas& canvas, int least, int greatest) {
  const double largest = format_of(canvas.dtype()).largest;
  canvas.each([&](auto, auto) {
    return std::clamp(signed_real(canvas.random, least, greatest), -largest, largest);
  });
}

// Of any width, so that small values and the type's ends both come up.
int64_t any_integer(Stream& random, DType dtype) {
  if (dtype == DType::kBool) return random.integer(0, 1);
  const int64_t width = 8 * size_of(dtype);
  const int64_t kept = random.chance(0.5) ? width : random.integer(3, width);
  const uint64_t bits = random.bits();
  return is_signed(dtype) ? static_cast<int64_t>(bits) >> (64 - kept)
                          : static_cast<int64_t>(bits >> (64 - kept));
}

void in_order(Canvas& canvas) {
  const double reach = size_of(canvas.dtype()) == 1 ? 120 : static_cast<double>(canvas.length());
  const double step =
      reach / static_cast<double>(canvas.length()) / (is_real(canvas.dtype()) ? 64 : 1);
  const bool rises = canvas.variety % 2 == 0;
  canvas.each([&](auto, int64_t term) {
    return step * static_cast<double>(rises ? term : canvas.length() - term);
  });
}

// All different, so that a misplaced element shows.
void distinct_elements(Canvas& canvas) {
  Stream& random = canvas.random;
  if (!is_real(canvas.dtype()))
    return canvas.each([&](auto, auto) { return any_integer(random, canvas.dtype()); });
  // The extremes of a long row may all lie in one tile.
  if (canvas.length() > 512 && canvas.variety % 7 < 2 && size_of(canvas.dtype()) > 2)
    return in_order(canvas);
  // Half of some functions' domains is negative, and gives only NaN.
  const bool is_positive = canvas.variety % 4 == 0;
  canvas.each([&](auto, auto) {
    const double value = signed_real(random, -4, 2);
    return is_positive ? std::abs(value) : value;
  });
}

void small_numbers(Canvas& canvas) {
  const double quantum = is_real(canvas.dtype()) ? canvas.random.pick({1.0, 1.0, 0.5, 0.0625}) : 1;
  const int64_t most = canvas.random.pick({2, 5, 20});
  const int64_t least = is_signed(canvas.dtype()) ? -most : 0;
  canvas.each([&](auto, auto) {
    return quantum * static_cast<double>(canvas.random.integer(least, most));
  });
}

// Zero would win a maximum, or a minimum.
void one_sign(Canvas& canvas) {
  const double sign = is_signed(canvas.dtype()) && canvas.variety % 4 != 0 ? -1 : 1;
  const int least = is_real(canvas.dtype()) ? -3 : 1;
  canvas.each(
      [&](auto, auto) { return sign * std::abs(signed_real(canvas.random, least, least + 5)); });
}

void mostly_zeros(Canvas& canvas) {
  const Tensor zeros = palette_of(canvas.dtype(), {0, -0.0});
  canvas.fill(zeros);
  const Tensor others = canvas.dtype() == DType::kBool ? palette_of(DType::kBool, {1})
                                                       : single_bits(canvas.random, canvas.dtype());
  for (int round = 0; round <= canvas.variety % 3; ++round) canvas.plant(others);
}

void close_together(Canvas& canvas) {
  const DType dtype = canvas.dtype();
  canvas.fill(size_of(dtype) > 1 && canvas.variety % 2 == 0
                  ? sharing_high_bits(canvas.random, dtype, 4 * size_of(dtype))
                  : neighbours(canvas.random, dtype, Where::kAnywhere));
}

void at_the_ends(Canvas& canvas) {
  distinct_elements(canvas);
  for (const Where end : {Where::kLeast, Where::kGreatest}) {
    const Tensor palette = neighbours(canvas.random, canvas.dtype(), end);
    canvas.flood(palette);
    for (int64_t round = 0; round <= std::min<int64_t>(canvas.length() / 4, 16); ++round)
      canvas.plant(palette);
  }
}

void ties(Canvas& canvas) {
  const DType dtype = canvas.dtype();
  if (!is_real(dtype))
    return canvas.each([&](auto, auto) { return integer_near_tie(canvas.random, dtype); });
  const int top = std::min(format_of(dtype).max_exponent - 1, format_of(dtype).precision);
  canvas.each([&](auto, auto) {
    const int exponent = static_cast<int>(canvas.random.integer(-3, top));
    return near_tie(canvas.random, dtype, exponent);
  });
}

void whole_range(Canvas& canvas) {
  const auto [least, greatest] = exponents_of(canvas.dtype());
  fill_exponents(canvas, least, greatest);
}

void subnormal_elements(Canvas& canvas) {
  const Format& format = format_of(canvas.dtype());
  fill_exponents(canvas, format.min_exponent - format.precision + 1, format.min_exponent + 1);
}

template <Filler kFill>
void with_infinities(Canvas& canvas) {
  kFill(canvas);
  canvas.plant(palette_of(canvas.dtype(), {HUGE_VAL, -HUGE_VAL}), true);
  if (canvas.variety % 3 == 0) canvas.flood(palette_of(canvas.dtype(), {-HUGE_VAL}));
}

template <Filler kFill>
void with_nans(Canvas& canvas) {
  kFill(canvas);
  for (int round = 0; round < (canvas.variety % 3 == 0 ? 3 : 1); ++round)
    canvas.plant(nans(canvas.dtype()));
}

// Puts values at the tail of each row, at the edges of tiles, and anywhere.
void plant_few(Canvas& canvas, int exponent, bool is_positive) {
  const Tensor palette =
      random_values(canvas.random, canvas.dtype(), exponent, exponent, is_positive);
  for (int round = 0; round < 2; ++round) canvas.plant(palette);
  for (int64_t output = 0; output < canvas.outputs(); ++output) {
    for (int round = 0; round < 6; ++round) {
      const int64_t term = round % 2 == 0 ? canvas.random.position(canvas.length())
                                          : canvas.random.integer(0, canvas.length() - 1);
      canvas.put(output, term, palette, canvas.random.integer(0, palette.size() - 1));
    }
  }
}

void moderate(Canvas& canvas) {
  const double centre = canvas.random.pick({0.0, 0.5, -1.5});
  canvas.each([&](auto, auto) { return centre + 6 * (canvas.random.unit() - 0.5); });
}

// A few terms make up the whole sum, so its bound stays narrow at any length.
void few_on_top(Canvas& canvas) {
  if (canvas.length() <= kShortRow) return moderate(canvas);
  canvas.each([&](auto, auto) { return -24 - 8 * canvas.random.unit(); });
  plant_few(canvas, 0, false);
}

void far_from_zero(Canvas& canvas) {
  const double offset =
      canvas.random.pick({30.0, 100.0, 1000.0, 1000.0, 10000.0}) * canvas.random.sign();
  const double spread =
      std::max(4.0, shifted(std::abs(offset), 4 - format_of(canvas.dtype()).precision));
  canvas.each([&](auto, auto) { return offset + spread * (canvas.random.unit() - 0.5); });
}

// Each term is a new maximum, or none is.
void on_a_slope(Canvas& canvas) {
  const double step = canvas.random.pick({0.25, 3.0, -0.25});
  const double last = static_cast<double>(step > 0 ? canvas.length() - 1 : 0);
  canvas.each([&](auto, int64_t term) {
    return std::max(step * (static_cast<double>(term) - last), -60000.0);
  });
}

void one_far_above(Canvas& canvas) {
  moderate(canvas);
  const int exponent = canvas.random.pick({4, 7, 10, 14});
  canvas.plant(random_values(canvas.random, canvas.dtype(), exponent, exponent, true));
}

// Whole tiles of -inf come before the first number, or after the last.
void masked(Canvas& canvas) {
  const int form = canvas.variety % 3;
  int64_t edge = 0;
  canvas.each([&](auto, int64_t term) {
    if (term == 0) edge = canvas.random.position(canvas.length());
    const bool is_kept = term == edge || (form == 0   ? term > edge
                                          : form == 1 ? term < edge
                                                      : canvas.random.chance(0.05));
    return is_kept ? 6 * (canvas.random.unit() - 0.5) : -HUGE_VAL;
  });
}

void few_stand_out(Canvas& canvas) {
  if (canvas.length() <= kShortRow) return moderate(canvas);
  const double noise = 0.25 / std::sqrt(static_cast<double>(canvas.length()));
  canvas.each([&](auto, auto) { return noise * (canvas.random.unit() - 0.5); });
  plant_few(canvas, 2, canvas.variety % 2 == 0);
}

// Their squares are near eps.
void near_eps(Canvas& canvas) {
  const int exponent =
      std::max(canvas.random.pick({-2, -8, -9, -20}), format_of(canvas.dtype()).min_exponent + 1);
  fill_exponents(canvas, exponent - 1, exponent);
}

// Their squares pass the range of float16.
void large_squares(Canvas& canvas) { fill_exponents(canvas, 7, canvas.random.pick({9, 14})); }

}  // namespace

double near_tie(Stream& random, DType real, int exponent) {
  const int precision = format_of(real).precision;
  const int kept =
      std::clamp(random.pick({3, 4, 8, 11, 24, exponent + 1, exponent + 1}), 1, precision - 1);
  const int64_t halves = 2 * random.integer(int64_t{1} << (kept - 1), (int64_t{1} << kept) - 1) + 1;
  const double tie =
      round_to(real, shifted(static_cast<double>(halves) * random.sign(), exponent - kept));
  const int side = random.pick({-1, 0, 0, 1});
  return side == 0 || std::isinf(tie) ? tie
         : side > 0                   ? next_above(real, tie)
                                      : next_below(real, tie);
}

int64_t integer_near_tie(Stream& random, DType integer) {
  const int top = exponents_of(integer).second;
  const int kept = std::min(random.pick({3, 4, 8, 11, 24, 53}), top);
  const int64_t halves = 2 * random.integer(int64_t{1} << (kept - 1), (int64_t{1} << kept) - 1) + 1;
  const auto tie = static_cast<uint64_t>(halves << random.integer(0, top - kept));
  const uint64_t near = tie + random.integer(-1, 1);
  return static_cast<int64_t>(is_signed(integer) && random.chance(0.5) ? -near : near);
}

std::vector<Sort> element_sorts(DType dtype) {
  std::vector<Sort> sorts{
      {"sharp", distinct_elements, 8}, {"zeros", mostly_zeros, 2}, {"ones", all_ones}};
  if (dtype == DType::kBool) return sorts;
  sorts.insert(sorts.end(), {{"small numbers", small_numbers, 4},
                             {"one sign", one_sign, 2},
                             {"in order", in_order},
                             {"close together", close_together},
                             {"at the ends", at_the_ends, 2},
                             {"ties", ties, 2}});
  if (!is_real(dtype)) return sorts;
  sorts.insert(sorts.end(),
               {{"tens and hundreds", [](Canvas& canvas) { fill_exponents(canvas, 3, 7); }, 3},
                {"whole range", whole_range, 3},
                {"subnormal", subnormal_elements},
                {"infinite", with_infinities<distinct_elements>, 3, false},
                {"nan", with_nans<distinct_elements>, 4, false}});
  return sorts;
}

std::vector<Sort> exponential_sorts() {
  return {{"sharp", few_on_top, 8},
          {"moderate", moderate, 3},
          {"equal", equal_values},
          {"far from zero", far_from_zero, 4},
          {"on a slope", on_a_slope, 2},
          {"one far above", one_far_above, 4},
          {"whole range", whole_range},
          {"masked", masked, 4},
          {"infinite", with_infinities<moderate>, 2, false},
          {"nan", with_nans<moderate>, 3, false}};
}

std::vector<Sort> moment_sorts() {
  return {{"sharp", few_stand_out, 8},
          {"moderate", moderate, 4},
          {"equal", equal_values},
          {"far from zero", far_from_zero, 3},
          {"near eps", near_eps, 3},
          {"large", large_squares, 3},
          {"in order", in_order, 2},
          {"zeros", [](Canvas&) {}},
          {"infinite", with_infinities<moderate>, 1, false},
          {"nan", with_nans<moderate>, 2, false}};
}

}  // namespace opconform::builder
