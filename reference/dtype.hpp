// Element types, and rounding to the real ones.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <limits>
#include <string_view>
#include <utility>
#include <vector>

namespace opconform {

// Carries bounds and reference values, with spare bits and range beyond float64.
using Wide = long double;
static_assert(std::numeric_limits<Wide>::digits >= 64);

// A binary floating-point format with subnormals.
struct Format {
  int precision;     // significand bits, the hidden one included
  int min_exponent;  // of the smallest normal
  int max_exponent;
  double largest;
  double smallest_normal;
  double smallest_subnormal;
  bool has_infinity = true;  // if not, NaN is stored in its place
};

enum class DType {
  kFloat32,
  kFloat16,
  kBFloat16,
  kFloat64,
  kBool,
  kUInt8,
  kInt32,
  kInt64,
  kInt8,
  kFloat8E4M3,
  kFloat8E5M2
};
enum class TypeClass { kReal, kBool, kUnsigned, kSigned };

struct TypeRow {
  DType dtype;
  std::string_view name;
  int64_t size;  // in bytes
  TypeClass type_class;
  int dlpack_code;
  int onnx_code;
  std::pair<int64_t, int64_t> limits;  // of a bool or an integer
  Format format;                       // of a real
};

// All that is known of each type, in the order of DType.
// clang-format off
inline constexpr auto kTypeTable = std::to_array<TypeRow>({
  {DType::kFloat32,  "float32",  4, TypeClass::kReal,     2, 1,  {}, {24, -126, 127, 0x1.fffffep127, 0x1p-126, 0x1p-149}},
  {DType::kFloat16,  "float16",  2, TypeClass::kReal,     2, 10, {}, {11, -14, 15, 65504, 0x1p-14, 0x1p-24}},
  {DType::kBFloat16, "bfloat16", 2, TypeClass::kReal,     4, 16, {}, {8, -126, 127, 0x1.fep127, 0x1p-126, 0x1p-133}},
  {DType::kFloat64,  "float64",  8, TypeClass::kReal,     2, 11, {}, {53, -1022, 1023, 0x1.fffffffffffffp1023, 0x1p-1022, 0x1p-1074}},
  {DType::kBool,     "bool",     1, TypeClass::kBool,     6, 9,  {0, 1}},
  {DType::kUInt8,    "uint8",    1, TypeClass::kUnsigned, 1, 2,  {0, UINT8_MAX}},
  {DType::kInt32,    "int32",    4, TypeClass::kSigned,   0, 6,  {INT32_MIN, INT32_MAX}},
  {DType::kInt64,    "int64",    8, TypeClass::kSigned,   0, 7,  {INT64_MIN, INT64_MAX}},
  {DType::kInt8,     "int8",     1, TypeClass::kSigned,   0, 3,  {INT8_MIN, INT8_MAX}},
  {DType::kFloat8E4M3, "float8_e4m3fn", 1, TypeClass::kReal, 10, 17, {}, {4, -6, 8, 448, 0x1p-6, 0x1p-9, false}},
  {DType::kFloat8E5M2, "float8_e5m2",   1, TypeClass::kReal, 12, 19, {}, {3, -14, 15, 57344, 0x1p-14, 0x1p-16}},
});
// clang-format on

constexpr const TypeRow& row_of(DType dtype) { return kTypeTable[static_cast<size_t>(dtype)]; }
constexpr std::string_view name_of(DType dtype) { return row_of(dtype).name; }
constexpr int64_t size_of(DType dtype) { return row_of(dtype).size; }
constexpr bool is_real(DType dtype) { return row_of(dtype).type_class == TypeClass::kReal; }
constexpr bool is_float8(DType dtype) { return is_real(dtype) && size_of(dtype) == 1; }
// The types that an index tensor may have.
constexpr bool is_index_type(DType dtype) {
  return row_of(dtype).type_class == TypeClass::kSigned && size_of(dtype) >= 4;
}

const std::vector<DType>& all_dtypes();
// Without int8 and float8, which op set 2 brings.
const std::vector<DType>& set1_dtypes();
// Without float8, which is only converted and multiplied.
const std::vector<DType>& real_dtypes();
// Without bool.
const std::vector<DType>& integer_dtypes();
// Ignores letter case. Throws UserError, listing the valid names.
DType dtype_named(std::string_view name);
// The least and the greatest value of a bool or an integer.
std::pair<int64_t, int64_t> limits_of(DType integer);
const Format& format_of(DType real);

// These two hold for normal doubles, which cover every narrower format.
inline int exponent_of(double value) {
  return static_cast<int>(std::bit_cast<uint64_t>(value) >> 52 & 0x7ff) - 1023;
}
inline double power_of_two(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + 1023) << 52);
}
// std::ldexp, for loops over elements.
template <std::floating_point Number>
Number shifted(Number value, int exponent) {
  return std::abs(exponent) <= 1022 ? value * power_of_two(exponent) : std::ldexp(value, exponent);
}

enum class Direction { kNearest, kDown, kUp, kTowardZero };

// IEEE 754 rounding, overflow included. Ties go to even.
double round_to(DType real, Wide value, Direction direction);
// The same to nearest, and many times faster.
inline double round_to(DType real, double value) {
  if (real == DType::kFloat64) return value;
  if (real == DType::kFloat32) return static_cast<float>(value);
  const Format& format = row_of(real).format;
  const int exponent = std::clamp(exponent_of(value), format.min_exponent, format.max_exponent);
  // A double this large has the format's spacing, so adding it rounds the value.
  const double anchor = power_of_two(exponent - format.precision + 53);
  const double magnitude = (std::abs(value) + anchor) - anchor;
  return std::copysign(magnitude > format.largest ? HUGE_VAL : magnitude, value);
}

// The value of `real` just above or below `value`, which must itself be one.
double next_above(DType real, double value);
inline double next_below(DType real, double value) { return -next_above(real, -value); }

// Between a 16-bit format's bits and its values. Encoding rounds to nearest.
double decode_16(DType real, uint16_t bits);
uint16_t encode_16(DType real, double value);
// The same for float8.
double decode_8(DType real, uint8_t bits);
uint8_t encode_8(DType real, double value);

}  // namespace opconform
