#include "reference/precise.hpp"

#include <boost/multiprecision/cpp_bin_float.hpp>
#include <new>

namespace opconform {

namespace mp = boost::multiprecision;
using Float = mp::number<mp::cpp_bin_float<Precise::kBits, mp::digit_base_2>, mp::et_off>;

struct Precise::Access {
  // A fixed-size cpp_bin_float owns no memory, so it needs no destructor call.
  static_assert(sizeof(Float) <= sizeof(Precise) && alignof(Precise) % alignof(Float) == 0);
  static Float& of(Precise& value) {
    return *std::launder(reinterpret_cast<Float*>(value.storage_));
  }
  static const Float& of(const Precise& value) { return of(const_cast<Precise&>(value)); }
};

Precise::Precise(Wide value) {
  Float& self = *new (storage_) Float();
  if (value == 0 || !std::isfinite(value)) {
    self = static_cast<double>(value);
    return;
  }
  // By way of an integer: Boost's own conversion from a float is several times slower.
  int exponent = 0;
  const Wide scaled = std::ldexp(std::frexp(std::abs(value), &exponent), 64);
  const auto leading = static_cast<uint64_t>(scaled);
  self = leading;
  if (scaled != leading) self += Float(scaled - leading);
  self = ldexp(value < 0 ? -self : self, exponent - 64);
}

Precise::Precise(const Precise& other) { new (storage_) Float(Access::of(other)); }

Precise& Precise::operator=(const Precise& other) {
  Access::of(*this) = Access::of(other);
  return *this;
}

Precise& Precise::operator+=(const Precise& other) {
  Access::of(*this) += Access::of(other);
  return *this;
}

Precise& Precise::operator-=(const Precise& other) {
  Access::of(*this) -= Access::of(other);
  return *this;
}

Precise& Precise::operator*=(const Precise& other) {
  Access::of(*this) *= Access::of(other);
  return *this;
}

Precise& Precise::operator/=(const Precise& other) {
  Access::of(*this) /= Access::of(other);
  return *this;
}

std::partial_ordering Precise::compare(const Precise& other) const {
  const Float& a = Access::of(*this);
  const Float& b = Access::of(other);
  if (isnan(a) || isnan(b)) return std::partial_ordering::unordered;
  return a.compare(b) <=> 0;
}

Precise Precise::floor() const {
  Precise result;
  Access::of(result) = mp::floor(Access::of(*this));
  return result;
}

Wide Precise::wide() const {
  const Float& self = Access::of(*this);
  if (self == 0 || !isfinite(self)) return self.convert_to<double>();
  constexpr int kDropped = kBits - 64;
  const mp::number<Float::backend_type::rep_type, mp::et_off> significand(self.backend().bits());
  const bool inexact = static_cast<int>(lsb(significand)) < kDropped;
  const uint64_t leading = (significand >> kDropped).convert_to<uint64_t>() | (inexact ? 1 : 0);
  const Wide magnitude = std::ldexp(static_cast<Wide>(leading), self.backend().exponent() - 63);
  return self < 0 ? -magnitude : magnitude;
}

Tensor rounded_tensor(DType real, Shape shape, const std::vector<Precise>& values) {
  std::vector<double> rounded;
  rounded.reserve(values.size());
  for (const Precise& value : values) {
    const double nearest = round_to(real, value.wide(), Direction::kNearest);
    // The sign of a computed NaN differs between processors, and goldens must not.
    rounded.push_back(std::isnan(nearest) ? std::numeric_limits<double>::quiet_NaN() : nearest);
  }
  return Tensor::of_reals(real, std::move(shape), rounded);
}

}  // namespace opconform
