#include "reference/dtype.hpp"

#include <gtest/gtest.h>

#include <cmath>

#include "reference/errors.hpp"
#include "reference/precise.hpp"

namespace opconform {
namespace {

class SixteenBits : public ::testing::TestWithParam<DType> {};

// From the bit fields, with none of the code under test.
double value_by_definition(const Format& format, uint16_t bits) {
  const int fraction_bits = format.precision - 1;
  const int exponent = bits >> fraction_bits;
  const double fraction = std::ldexp(bits & ((1 << fraction_bits) - 1), -fraction_bits);
  return exponent == 0 ? std::ldexp(fraction, format.min_exponent)
                       : std::ldexp(1 + fraction, exponent - 1 + format.min_exponent);
}

TEST_P(SixteenBits, EveryValueDecodesAndEncodes) {
  const DType dtype = GetParam();
  const uint16_t infinity = encode_16(dtype, HUGE_VAL);
  for (uint16_t bits = 0; bits < 0x8000; ++bits) {
    const double value = decode_16(dtype, bits);
    if (bits > infinity) {
      ASSERT_TRUE(std::isnan(value));
      continue;
    }
    ASSERT_EQ(value, bits == infinity ? HUGE_VAL : value_by_definition(format_of(dtype), bits));
    ASSERT_EQ(encode_16(dtype, value), bits);
    ASSERT_EQ(encode_16(dtype, -value), bits | 0x8000);
    ASSERT_EQ(decode_16(dtype, bits | 0x8000), -value);
  }
}

TEST_P(SixteenBits, EveryGapRoundsInEveryDirection) {
  const DType dtype = GetParam();
  for (uint16_t bits = 0; bits < encode_16(dtype, HUGE_VAL); ++bits) {
    const double low = decode_16(dtype, bits);
    const double high = decode_16(dtype, bits + 1);
    const double middle = (low + value_by_definition(format_of(dtype), bits + 1)) / 2;
    const std::pair<double, double> nearest[] = {{low, low},
                                                 {std::nextafter(middle, 0), low},
                                                 {middle, bits % 2 == 0 ? low : high},
                                                 {std::nextafter(middle, HUGE_VAL), high}};
    for (const auto& [value, expected] : nearest) {
      ASSERT_EQ(round_to(dtype, value), expected) << value;
      ASSERT_EQ(round_to(dtype, -value), -expected);
      ASSERT_EQ(round_to(dtype, value, Direction::kNearest), expected);
    }
    ASSERT_EQ(round_to(dtype, middle, Direction::kDown), low);
    ASSERT_EQ(round_to(dtype, middle, Direction::kUp), high);
    ASSERT_EQ(round_to(dtype, -middle, Direction::kDown), -high);
    ASSERT_EQ(round_to(dtype, -middle, Direction::kTowardZero), -low);
    ASSERT_EQ(next_above(dtype, low), high);
  }
}

INSTANTIATE_TEST_SUITE_P(Formats, SixteenBits, ::testing::Values(DType::kFloat16, DType::kBFloat16),
                         [](const auto& info) { return std::string(name_of(info.param)); });

TEST(Rounding, AgreesWithTheProcessorOnTheWideTypes) {
  for (int exponent = -1100; exponent < 1040; exponent += 3) {
    const Wide value = std::ldexp(1 / (3 + Wide{1} * (exponent % 97) / 100), exponent);
    ASSERT_EQ(round_to(DType::kFloat32, value, Direction::kNearest), static_cast<float>(value));
    ASSERT_EQ(round_to(DType::kFloat64, value, Direction::kNearest), static_cast<double>(value));
  }
}

TEST(Precise, RoundsOnceWhereTwoRoundingsWouldDiffer) {
  const Precise above_tie = Precise(1) + 0x1p-53 + 0x1p-150;
  EXPECT_EQ(rounded_tensor(DType::kFloat64, {}, {above_tie}).real(0), 1 + 0x1p-52);
  EXPECT_EQ(rounded_tensor(DType::kFloat64, {}, {Precise(1) + 0x1p-53}).real(0), 1);
}

TEST(Precise, KeepsHardwareValuesAndTheirSpecials) {
  for (const Wide value : {0x1p-1074L, -0.1L, 1e300L, 12345.0L, -HUGE_VALL}) {
    EXPECT_EQ(Precise(value).wide(), value);
  }
  EXPECT_TRUE(std::isnan((Precise(HUGE_VAL) * 0).wide()));
  EXPECT_EQ(floor_of(Precise(7) - 0x1p-150), 6);
}

TEST(DTypeNames, IgnoreCaseAndListTheValidOnes) {
  EXPECT_EQ(dtype_named("BFloat16"), DType::kBFloat16);
  EXPECT_THROW(dtype_named("half"), UserError);
}

}  // namespace
}  // namespace opconform
