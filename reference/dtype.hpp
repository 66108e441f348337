// Element types, and rounding to the real ones.
#pragma once

#include <cstdint>
#include <limits>
#include <string_view>
#include <vector>

namespace opconform {

// Carries bounds and reference values, with spare bits and range beyond float64.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64);

enum class DType { kFloat32, kFloat16, kBFloat16, kFloat64, kBool, kUInt8, kInt32, kInt64 };

const std::vector<DType>& all_dtypes();
const std::vector<DType>& real_dtypes();
std::string_view name_of(DType dtype);
// Ignores letter case. Throws UserError, listing the valid names.
DType dtype_named(std::string_view name);
int64_t size_of(DType dtype);
inline bool is_real(DType dtype) { return dtype <= DType::kFloat64; }

// A binary floating-point format with subnormals.
struct Format {
  int precision;     // significand bits, the hidden one included
  int min_exponent;  // of the smallest normal
  int max_exponent;
  double largest;
  double smallest_normal;
  double smallest_subnormal;
};

const Format& format_of(DType real);

enum class Direction { kNearest, kDown, kUp, kTowardZero };

// IEEE 754 rounding, overflow included. Ties go to even.
double round_to(DType real, Wide value, Direction direction);
// The same to nearest, and many times faster.
double round_to(DType real, double value);

// The value of `real` just above or below `value`, which must itself be one.
double next_above(DType real, double value);
inline double next_below(DType real, double value) { return -next_above(real, -value); }

// Between a 16-bit format's bits and its values. Encoding rounds to nearest.
double decode_16(DType real, uint16_t bits);
uint16_t encode_16(DType real, double value);

}  // namespace opconform
