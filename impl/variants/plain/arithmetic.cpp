#include "impl/variants/plain/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace opconform::impl::variants {
namespace {

constexpr int kDoublePrecision = 53;

// What to add to a value's bits before those under `mask` are cleared.
uint64_t rounding_increment(Format::Rounding rounding, uint64_t bits, uint64_t mask) {
  switch (rounding) {
    case Format::Rounding::kNearest:
      return mask / 2 + ((bits & (mask + 1)) != 0 ? mask & 1 : 0);
    case Format::Rounding::kNearestAway:
      return (mask + 1) / 2;
    case Format::Rounding::kStochastic:
      return noise() & mask;
    case Format::Rounding::kTowardZero:
      break;
  }
  return 0;
}

double round_to_whole(Format::Rounding rounding, double magnitude) {
  switch (rounding) {
    case Format::Rounding::kNearest:
      return std::nearbyint(magnitude);
    case Format::Rounding::kNearestAway:
      return std::round(magnitude);
    case Format::Rounding::kStochastic:
      return std::floor(magnitude + static_cast<double>(noise() >> 44) * 0x1p-20);
    case Format::Rounding::kTowardZero:
      break;
  }
  return std::floor(magnitude);
}

const Rounder* rounder_of(Rounded a, Rounded b) { return a.round != nullptr ? a.round : b.round; }

}  // namespace

Format Format::of(Type real) {
  if (real == Type::kFloat16) return {11, -14};
  if (real == Type::kBFloat16) return {8, -126};
  return real == Type::kFloat32 ? Format{24, -126} : Format{kDoublePrecision, -1022};
}

Format Format::truncated_to(int bits) { return {bits, -126, Rounding::kTowardZero}; }

double Format::largest() const {
  return std::ldexp(2 - std::ldexp(1.0, 1 - precision), 1 - min_exponent);
}

double Format::spacing(double value) const {
  return std::ldexp(1.0, std::max(std::ilogb(value), min_exponent) + 1 - precision);
}

Rounder::Rounder(const Format& format)
    : format_(format),
      is_float_(format == Format::of(Type::kFloat32)),
      is_double_(format == Format::of(Type::kFloat64)),
      largest_(format.largest()),
      smallest_normal_(std::ldexp(1.0, format.min_exponent)) {}

double Rounder::emulate(double value) const {
  if (value == 0 || !std::isfinite(value)) return value;
  if (std::abs(value) < smallest_normal_) {
    if (format_.flushes) return std::copysign(0.0, value);
    const double spacing = format_.spacing(0);
    const double steps = round_to_whole(format_.rounding, std::abs(value) / spacing);
    return std::copysign(steps * spacing, value);
  }
  const uint64_t mask = (uint64_t{1} << (kDoublePrecision - format_.precision)) - 1;
  const auto bits = std::bit_cast<uint64_t>(value);
  const auto rounded =
      std::bit_cast<double>((bits + rounding_increment(format_.rounding, bits, mask)) & ~mask);
  if (std::abs(rounded) <= largest_) return rounded;
  if (format_.overflow == Format::Overflow::kNan) return NAN;
  const bool saturates = format_.overflow == Format::Overflow::kSaturate ||
                         format_.rounding == Format::Rounding::kTowardZero;
  return std::copysign(saturates ? largest_ : INFINITY, value);
}

double Rounder::sum(std::span<const double> terms) const {
  if (is_double_) return std::accumulate(terms.begin(), terms.end(), 0.0);
  double total = 0;
  for (const double term : terms) total = (*this)(total + term);
  return total;
}

Formats::Formats(Type storage_type)
    : storage(storage_type),
      operand(Format::of(Type::kFloat64)),
      product(Format::of(storage == Type::kFloat64 ? storage : Type::kFloat32)),
      compute(product),
      accumulate(product),
      store(Format::of(storage)) {}

Arithmetic::Arithmetic(const Formats& formats)
    : operand(formats.operand),
      product(formats.product),
      compute(formats.compute),
      accumulate(formats.accumulate),
      store(formats.store),
      narrows(formats.operand != Format::of(Type::kFloat64)) {}

Rounded operator+(Rounded a, Rounded b) { return {a.value + b.value, rounder_of(a, b)}; }
Rounded operator-(Rounded a, Rounded b) { return {a.value - b.value, rounder_of(a, b)}; }
Rounded operator*(Rounded a, Rounded b) { return {a.value * b.value, rounder_of(a, b)}; }
Rounded operator/(Rounded a, Rounded b) { return {a.value / b.value, rounder_of(a, b)}; }

uint64_t noise() {
  static uint64_t state = 0;
  return mix(state += 0x9e3779b97f4a7c15);
}

}  // namespace opconform::impl::variants
