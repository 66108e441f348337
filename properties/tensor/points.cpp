#include "properties/tensor/points.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numbers>

#include "properties/generate/values/elements.hpp"
#include "properties/generate/values/palettes.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::tensor {

namespace {

using builder::exponents_of;

// Where an argument's reduction cancels, a result leaves a type's range, or one formula gives way
// to another. Each is tried with both signs.
std::vector<double> hard_points(Stream& random, DType real) {
  constexpr Wide kPi = std::numbers::pi_v<Wide>;
  constexpr Wide kLn2 = std::numbers::ln2_v<Wide>;
  std::vector<Wide> points{0, 1, std::numbers::sqrt2_v<Wide>, 1 / std::numbers::sqrt2_v<Wide>,
                           std::numbers::e_v<Wide>};
  for (int k = 1; k <= 64; ++k)
    points.insert(points.end(), {k * kPi / 4, k * kLn2 / 2, k / 16.0L, k / 2.0L});
  for (int bits = 5; bits < 60; ++bits) {
    for (int i = 0; i < 4; ++i)
      points.push_back(random.integer(int64_t{1} << bits, int64_t{2} << bits) * kPi / 2);
  }
  for (const DType dtype : all_dtypes()) {
    if (!is_real(dtype)) {
      points.insert(points.end(), {limits_of(dtype).second + 0.0L, limits_of(dtype).second + 1.0L});
      continue;
    }
    const Format& format = format_of(dtype);
    const Wide half_place = std::ldexp(0.5L, format.max_exponent + 1 - format.precision);
    for (const Wide end :
         {Wide{format.largest}, format.largest + half_place, Wide{format.smallest_normal},
          Wide{format.smallest_subnormal}, format.smallest_subnormal / 2.0L,
          format.smallest_subnormal * 1.5L, std::ldexp(1.0L, -format.precision),
          std::ldexp(1.0L, format.precision - 1)}) {
      points.insert(points.end(), {end, std::log(end), std::log(end) / 2, std::sqrt(end),
                                   std::cbrt(end), 1 / end, end + 0.5L});
    }
  }
  std::vector<double> values;
  for (const Wide point : points) {
    double below = round_to(real, point, Direction::kTowardZero);
    double above = below;
    for (int step = 0; step < 3 && std::isfinite(above); ++step) {
      above = next_above(real, above);
      values.insert(values.end(), {below, -below, above, -above});
      if (std::isfinite(below)) below = next_below(real, below);
    }
  }
  return values;
}

Tensor real_sample(Stream& random, DType real, int64_t in_each_binade) {
  const Format& format = format_of(real);
  std::vector<double> values = hard_points(random, real);
  for (int exponent = format.min_exponent - format.precision + 1; exponent <= format.max_exponent;
       ++exponent) {
    const double power = std::ldexp(1, exponent);
    values.insert(values.end(), {power, -power, next_below(real, power), -next_above(real, power)});
    // Functions bend near 1, and most of float64's binades are far from it.
    const int64_t count = exponent >= -12 && exponent < 8 ? 16 * in_each_binade
                          : std::abs(exponent) < 150      ? in_each_binade
                                                          : 1;
    for (int64_t i = 0; i < count; ++i) {
      values.push_back(i % 4 == 3 ? builder::near_tie(random, real, exponent)
                                  : builder::signed_real(random, exponent, exponent));
    }
    // Where a logarithm is near zero.
    if (exponent < 0 && exponent > -format.precision) {
      for (int64_t i = 0; i < in_each_binade; ++i)
        values.push_back(random.sign() + builder::signed_real(random, exponent, exponent));
    }
  }
  return builder::palette_of(real, values);
}

Tensor integer_sample(Stream& random, DType integer, int64_t in_each_binade) {
  std::vector<int64_t> values;
  for (int exponent = 0; exponent <= exponents_of(integer).second; ++exponent) {
    const int64_t power = int64_t{1} << exponent;
    values.insert(values.end(), {power, power - 1, power + 1, -power, 1 - power, -1 - power});
    for (int64_t i = 0; i < in_each_binade; ++i) {
      const int64_t value = power + random.integer(0, power - 1);
      values.insert(values.end(), {random.chance(0.5) ? value : -value,
                                   builder::integer_near_tie(random, integer)});
    }
  }
  return Tensor::of_integers(integer, {std::ssize(values)}, values);
}

}  // namespace

Tensor bit_patterns(DType dtype, uint64_t first, int64_t count, uint64_t step) {
  Tensor patterns(dtype, {count});
  for (int64_t i = 0; i < count; ++i, first += step) {
    std::memcpy(patterns.bytes().data() + i * size_of(dtype), &first, size_of(dtype));
  }
  return patterns;
}

Tensor sample_of(Stream& random, DType dtype, int64_t in_each_binade) {
  const Tensor edges = edges_of(dtype);
  const Tensor others = is_real(dtype) ? real_sample(random, dtype, in_each_binade)
                                       : integer_sample(random, dtype, in_each_binade);
  return joined_elements({&edges, &others});
}

Tensor edges_of(DType dtype) {
  if (dtype == DType::kBool) return builder::counting(dtype, 0, 2);
  if (!is_real(dtype)) {
    const auto [least, greatest] = limits_of(dtype);
    const int64_t half = int64_t{1} << 4 * size_of(dtype);
    return Tensor::of_integers(dtype, {22},
                               {0,
                                1,
                                -1,
                                2,
                                -2,
                                3,
                                -3,
                                7,
                                -7,
                                8,
                                31,
                                -32,
                                63,
                                least,
                                least + 1,
                                greatest,
                                greatest - 1,
                                half,
                                half - 1,
                                -half,
                                greatest / 2 + 1,
                                greatest / 3});
  }
  const Format& format = format_of(dtype);
  std::vector<double> values{NAN};
  for (const double magnitude :
       {0.0, 1.0, 2.0, 0.5, 3.0, 1.5, 0.1, 1.0 / 3, 10.0, 101.0, HUGE_VAL, format.largest,
        format.smallest_normal, format.smallest_subnormal, next_below(dtype, 1),
        next_above(dtype, 1), std::ldexp(1, format.precision) - 1}) {
    values.insert(values.end(), {magnitude, -magnitude});
  }
  return builder::palette_of(dtype, values);
}

}  // namespace opconform::tensor
