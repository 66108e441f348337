#include "golden/format/numbers.hpp"

#include <fmt/core.h>

#include <bit>
#include <cfenv>
#include <charconv>
#include <cmath>
#include <cstdlib>

#include "properties/explain/describe.hpp"

namespace opconform {
namespace {

double parsed_toward(int direction, const std::string& text) {
  std::fesetround(direction);
  const double value = std::strtod(text.c_str(), nullptr);
  std::fesetround(FE_TONEAREST);
  return value;
}

// Whether all of the text is a float64. `value` is left alone if it is out of range.
bool parses(std::string_view text, double& value) {
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  return end == text.end() && error != std::errc::invalid_argument;
}

// The decimal rounded once, given the float64 nearest to it. Rounding that again goes wrong only
// on a tie of `real`. There, the odd one of the decimal's two neighbours is on its side of the tie.
double rounded_once(DType real, const std::string& text, double nearest) {
  if (real == DType::kFloat64 || !std::isfinite(nearest) ||
      round_to(real, std::nextafter(nearest, -HUGE_VAL)) ==
          round_to(real, std::nextafter(nearest, HUGE_VAL))) {
    return round_to(real, nearest);
  }
  const double below = parsed_toward(FE_DOWNWARD, text);
  const bool is_odd = std::bit_cast<uint64_t>(below) % 2 == 1;
  return round_to(real, is_odd ? below : parsed_toward(FE_UPWARD, text));
}

std::string scalar_text(JsonValue value) {
  if (value.kind() == JsonKind::kNumber) return std::string(value.text());
  if (value.kind() != JsonKind::kString) return "";
  const std::string text = value.name();
  return text.starts_with('+') ? text.substr(1) : text;
}

// Wide holds every int64 and uint64, so 3.0 and 1e3 are read by the same rule as 3 and 1000.
Wide read_whole(JsonValue value, Wide low, Wide high) {
  const std::string text = scalar_text(value);
  double ignored = 0;
  const Wide number = parses(text, ignored) ? std::strtold(text.c_str(), nullptr) : NAN;
  if (number >= low && number <= high && number == std::trunc(number)) return number;
  value.fail_expecting(fmt::format("an integer from {:.0f} to {:.0f}", low, high));
}

}  // namespace

double read_real(JsonValue value, DType real) {
  const std::string text = scalar_text(value);
  double nearest = 0;
  if (!parses(text, nearest)) value.fail_expecting(R"(a number, "nan", "inf" or "-inf")");
  if (std::isnan(nearest)) return std::copysign(NAN, text[0] == '-' ? -1.0 : 1.0);
  if (nearest == 0) nearest = std::strtod(text.c_str(), nullptr);  // perhaps out of range
  return rounded_once(real, text, nearest);
}

int64_t read_integer(JsonValue value, int64_t low, int64_t high) {
  return static_cast<int64_t>(read_whole(value, low, high));
}

uint64_t read_unsigned(JsonValue value) {
  return static_cast<uint64_t>(read_whole(value, 0, UINT64_MAX));
}

bool read_bool(JsonValue value) {
  const std::string text =
      value.kind() == JsonKind::kBool ? std::string(value.text()) : scalar_text(value);
  if (text == "true" || text == "1") return true;
  if (text == "false" || text == "0") return false;
  value.fail_expecting("true or false");
}

IntList read_int_list(JsonValue value) {
  IntList list;
  for (const JsonValue item : value.items()) list.push_back(read_integer(item));
  return list;
}

std::string real_json(DType real, double value) {
  const char* sign = std::signbit(value) ? "-" : "";
  if (std::isnan(value)) return fmt::format("\"{}nan\"", sign);
  if (std::isinf(value)) return fmt::format("\"{}inf\"", sign);
  if (value == 0) return std::signbit(value) ? "-0.0" : "0";
  std::string text = number_text(real, value);
  const double nearest = std::strtod(text.c_str(), nullptr);
  if (round_to(real, nearest) == value && rounded_once(real, text, nearest) == value) return text;
  return fmt::format("{}", value);
}

}  // namespace opconform
