#include "reference/dtype.hpp"

#include <strings.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <stdexcept>
#include <string>

#include "reference/errors.hpp"

namespace opconform {
namespace {

static_assert(std::ranges::all_of(kTypeTable,
                                  [](const TypeRow& row) { return &row == &row_of(row.dtype); }));

constexpr double kInfinity = std::numeric_limits<double>::infinity();
constexpr uint16_t kSignBit = 0x8000;

std::vector<DType> dtypes_that(bool (*qualify)(DType)) {
  std::vector<DType> dtypes;
  for (const TypeRow& row : kTypeTable) {
    if (qualify(row.dtype)) dtypes.push_back(row.dtype);
  }
  return dtypes;
}

}  // namespace

const std::vector<DType>& all_dtypes() {
  static const std::vector dtypes = dtypes_that([](DType) { return true; });
  return dtypes;
}

const std::vector<DType>& real_dtypes() {
  static const std::vector dtypes =
      dtypes_that([](DType type) { return is_real(type) && !is_float8(type); });
  return dtypes;
}

const std::vector<DType>& set1_dtypes() {
  static const std::vector dtypes = dtypes_that([](DType type) { return type < DType::kInt8; });
  return dtypes;
}

const std::vector<DType>& integer_dtypes() {
  static const std::vector dtypes =
      dtypes_that([](DType type) { return !is_real(type) && type != DType::kBool; });
  return dtypes;
}

DType dtype_named(std::string_view name) {
  const std::string wanted(name);
  std::string valid;
  for (const DType dtype : all_dtypes()) {
    if (strcasecmp(wanted.c_str(), name_of(dtype).data()) == 0) return dtype;
    valid += fmt::format("{}{}", valid.empty() ? "" : ", ", name_of(dtype));
  }
  throw UserError(fmt::format("unknown dtype '{}'; the dtypes are {}", name, valid));
}

std::pair<int64_t, int64_t> limits_of(DType integer) {
  if (is_real(integer)) throw std::logic_error("a real type has no integer limits");
  return row_of(integer).limits;
}

const Format& format_of(DType real) {
  if (!is_real(real)) throw std::logic_error("only a real type has a format");
  return row_of(real).format;
}

double round_to(DType real, Wide value, Direction direction) {
  if (value == 0 || !std::isfinite(value)) return static_cast<double>(value);
  const Format& format = format_of(real);
  const Wide magnitude = std::abs(value);
  int exponent = std::clamp(exponent_of(static_cast<double>(magnitude)), format.min_exponent,
                            format.max_exponent);
  if (exponent > format.min_exponent && magnitude < power_of_two(exponent)) --exponent;
  const Wide spacing = Wide{power_of_two(exponent)} * power_of_two(1 - format.precision);
  const Wide anchor = spacing / std::numeric_limits<Wide>::epsilon();
  Wide rounded = (magnitude + anchor) - anchor;
  const bool is_outward = direction == (value > 0 ? Direction::kUp : Direction::kDown);
  const bool is_inward = !is_outward && direction != Direction::kNearest;
  if (is_outward && rounded < magnitude) rounded += spacing;
  if (is_inward && rounded > magnitude) rounded -= spacing;
  if (rounded > format.largest) rounded = is_inward ? format.largest : kInfinity;
  return static_cast<double>(value > 0 ? rounded : -rounded);
}

double next_above(DType real, double value) {
  if (real == DType::kFloat64) return std::nextafter(value, kInfinity);
  return round_to(real, Wide{std::nextafter(value, kInfinity)}, Direction::kUp);
}

double decode_16(DType real, uint16_t bits) {
  if (real == DType::kBFloat16) return std::bit_cast<float>(uint32_t{bits} << 16);
  const int exponent = bits >> 10 & 0x1f;
  const int fraction = bits & 0x3ff;
  double magnitude = fraction == 0 ? kInfinity : std::numeric_limits<double>::quiet_NaN();
  if (exponent < 0x1f) {
    magnitude = (fraction + (exponent > 0 ? 0x400 : 0)) * power_of_two(std::max(exponent, 1) - 25);
  }
  return std::bit_cast<double>(std::bit_cast<uint64_t>(magnitude) | uint64_t{bits} >> 15 << 63);
}

uint16_t encode_16(DType real, double value) {
  if (real == DType::kBFloat16)
    return std::bit_cast<uint32_t>(static_cast<float>(round_to(DType::kBFloat16, value))) >> 16;
  const int sign = std::signbit(value) ? kSignBit : 0;
  const double magnitude = std::abs(value);
  if (!(magnitude < 0x1p16)) return sign | (std::isnan(value) ? 0x7e00 : 0x7c00);
  // As in round_to. The sum's low bits are the significand, whose hidden bit carries into the
  // exponent.
  const int exponent = std::max(exponent_of(magnitude), -14);
  const auto significand =
      static_cast<uint16_t>(std::bit_cast<uint64_t>(magnitude + power_of_two(exponent + 42)));
  return sign | (((exponent + 14) << 10) + significand);
}

double decode_8(DType real, uint8_t bits) {
  const Format& format = format_of(real);
  const int fraction_bits = format.precision - 1;
  const int code = bits & 0x7f;
  const int binade = std::max((code >> fraction_bits) - 1, 0);
  const int significand = code - (binade << fraction_bits);
  double magnitude = significand * format.smallest_subnormal * power_of_two(binade);
  if (magnitude > format.largest) {
    magnitude = significand == 1 << fraction_bits ? kInfinity : std::nan("");
  }
  return std::copysign(magnitude, bits == code ? 1 : -1);
}

uint8_t encode_8(DType real, double value) {
  const Format& format = format_of(real);
  const double rounded = round_to(real, value);
  const int sign = std::signbit(rounded) ? 0x80 : 0;
  if (!std::isfinite(rounded))
    return sign | (std::isinf(rounded) && format.has_infinity ? 0x7c : 0x7f);
  const int binade = std::max(exponent_of(rounded) - format.min_exponent, 0);
  const double step = format.smallest_subnormal * power_of_two(binade);
  return sign | ((binade << (format.precision - 1)) + static_cast<int>(std::abs(rounded) / step));
}

}  // namespace opconform
