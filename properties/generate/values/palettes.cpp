#include "properties/generate/values/palettes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <numeric>

namespace opconform::builder {
namespace {

constexpr int64_t kPairs = 32;

Tensor palette_of_integers(DType dtype, const std::vector<int64_t>& values) {
  return Tensor::of_integers(dtype, {std::ssize(values)}, values);
}

int64_t negated(int64_t value) { return static_cast<int64_t>(-static_cast<uint64_t>(value)); }

// Rounding is kept from carrying it into the next binade.
double random_real(Stream& random, DType real, int exponent) {
  const int fraction_bits = format_of(real).precision - 1;
  const uint64_t significand = uint64_t{1} << fraction_bits | random.bits() >> (64 - fraction_bits);
  return shifted(static_cast<double>(significand), exponent - fraction_bits);
}

int64_t random_integer(Stream& random, int exponent) {
  const int64_t power = int64_t{1} << exponent;
  return power + random.integer(0, power - 1);
}

Tensor real_neighbours(Stream& random, DType real, Where where, int64_t count) {
  const Format& format = format_of(real);
  double value = format.largest;
  if (where == Where::kAnywhere) {
    const int exponent = random.integer(format.min_exponent + 1, format.max_exponent);
    value = random_real(random, real, random.chance(0.5) ? 0 : exponent);
  }
  const double sign = where == Where::kAnywhere ? random.sign() : where == Where::kLeast ? -1 : 1;
  std::vector<double> values;
  for (; std::ssize(values) < count; value = next_below(real, value)) {
    values.push_back(sign * value);
  }
  return palette_of(real, values);
}

}  // namespace

Tensor palette_of(DType dtype, const std::vector<double>& values) {
  return Tensor::of_reals(dtype, {std::ssize(values)}, values);
}

Tensor counting(DType dtype, int64_t first, int64_t count) {
  std::vector<double> values(count);
  std::iota(values.begin(), values.end(), static_cast<double>(first));
  return palette_of(dtype, values);
}

bool is_signed(DType dtype) { return is_real(dtype) || limits_of(dtype).first < 0; }

std::pair<int, int> exponents_of(DType dtype) {
  if (is_real(dtype)) return {format_of(dtype).min_exponent, format_of(dtype).max_exponent};
  return {0, std::bit_width(static_cast<uint64_t>(limits_of(dtype).second)) - 1};
}

Tensor random_values(Stream& random, DType dtype, int least, int greatest, bool positive) {
  const bool pairs = is_signed(dtype) && !positive;
  std::vector<double> reals;
  std::vector<int64_t> integers;
  for (int64_t i = 0; i < (pairs ? kPairs : 2 * kPairs); ++i) {
    const int exponent = random.integer(least, greatest);
    if (is_real(dtype)) {
      reals.push_back(random_real(random, dtype, exponent));
      if (pairs) reals.push_back(-reals.back());
    } else {
      integers.push_back(random_integer(random, exponent));
      if (pairs) integers.push_back(-integers.back());
    }
  }
  return is_real(dtype) ? palette_of(dtype, reals) : palette_of_integers(dtype, integers);
}

Tensor single_bits(Stream& random, DType dtype) {
  const auto [least, greatest] = exponents_of(dtype);
  if (is_real(dtype)) {
    std::vector<double> values;
    const auto add = [&values, least = least, greatest = greatest](int exponent) {
      const double power = std::ldexp(1, std::clamp(exponent, least, greatest));
      values.insert(values.end(), {power, -power});
    };
    for (const int exponent : {least, least, greatest, -1, 8, 16, 32, 64}) add(exponent);
    for (int i = 0; i < 8; ++i) add(random.integer(least, greatest));
    return palette_of(dtype, values);
  }
  const int top = greatest + (is_signed(dtype) ? 1 : 0);
  std::vector<int64_t> values;
  for (int bit = 0; bit <= top; ++bit) {
    // The sign bit alone is the value that abs() leaves negative, so it comes up more often.
    const auto power = static_cast<int64_t>(uint64_t{1} << bit);
    for (int i = 0; i < (bit == top ? 8 : 1); ++i) {
      values.insert(values.end(), {power, negated(power)});
    }
  }
  return palette_of_integers(dtype, values);
}

Tensor neighbours(Stream& random, DType dtype, Where where) {
  const int64_t count = dtype == DType::kBool ? 2 : random.pick({2, 2, 4, 16});
  if (is_real(dtype)) return real_neighbours(random, dtype, where, count);
  const auto [least, greatest] = limits_of(dtype);
  const int64_t last_start = greatest - (count - 1);
  int64_t first = where == Where::kLeast ? least : last_start;
  if (where == Where::kAnywhere) first = random.integer(least, last_start);
  std::vector<int64_t> values;
  for (int64_t i = 0; i < count; ++i) values.push_back(first + i);
  return palette_of_integers(dtype, values);
}

Tensor sharing_high_bits(Stream& random, DType dtype, int64_t low_bits) {
  const int exponent = is_real(dtype) ? 0 : exponents_of(dtype).second;
  Tensor palette = random_values(random, dtype, exponent, exponent);
  const int64_t width = size_of(dtype);
  const uint64_t low = (uint64_t{1} << low_bits) - 1;
  uint64_t shared = 0;
  std::memcpy(&shared, &palette.bytes()[random.integer(0, 1) * width], width);
  for (int64_t i = 0; i < palette.size(); ++i) {
    const uint64_t bits = (shared & ~low) | (random.bits() & low);
    std::memcpy(&palette.bytes()[i * width], &bits, width);
  }
  return palette;
}

Tensor nans(DType real) {
  Tensor palette = palette_of(real, {INFINITY, NAN, -NAN, NAN});
  // One bit more than infinity: a signalling NaN, which a test of the quiet bit misses.
  palette.bytes()[0] |= std::byte{1};
  std::ranges::fill(palette.bytes().last(size_of(real)), std::byte{0xff});
  return palette;
}

Tensor sorted(const Tensor& palette) {
  if (is_real(palette.dtype())) {
    std::vector<double> values = palette.reals();
    std::ranges::sort(values);
    return palette_of(palette.dtype(), values);
  }
  std::vector<int64_t> values = palette.integers();
  std::ranges::sort(values);
  return palette_of_integers(palette.dtype(), values);
}

}  // namespace opconform::builder
