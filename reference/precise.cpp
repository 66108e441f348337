#include "reference/precise.hpp"

#include <algorithm>
#include <array>
#include <boost/multiprecision/mpfr.hpp>
#include <new>

namespace opconform {

namespace mp = boost::multiprecision;
// 58 digits are over 192 bits, which hold a product of three float64 values exactly.
using Float = mp::number<mp::mpfr_float_backend<58, mp::allocate_stack>, mp::et_off>;

struct Precise::Access {
  // With its limbs in place it owns no memory, so it needs no destructor call.
  static_assert(sizeof(Float) <= sizeof(Precise) && alignof(Precise) % alignof(Float) == 0);
  static Float& of(Precise& value) {
    return *std::launder(reinterpret_cast<Float*>(value.storage_));
  }
  static const Float& of(const Precise& value) { return of(const_cast<Precise&>(value)); }
};

Precise::Precise(Wide value) {
  mpfr_ptr self = (new (storage_) Float())->backend().data();
  // The conversion from a double is several times faster.
  if (const auto narrow = static_cast<double>(value); narrow == value) {
    mpfr_set_d(self, narrow, MPFR_RNDN);
  } else {
    mpfr_set_ld(self, value, MPFR_RNDN);
  }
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

Precise Precise::apply(Function function, const Precise& other) const {
  using enum Function;
  if (function == kDiv) return *this / other;
  if (function == kReciprocal) return 1 / *this;
  // MPFR's own gives +inf for -0.
  if (function == kRsqrt) return 1 / apply(kSqrt, other);
  Precise result;
  mpfr_ptr out = Access::of(result).backend().data();
  mpfr_srcptr x = Access::of(*this).backend().data();
  if (function == kAtan2 || function == kPow) {
    (function == kPow ? mpfr_pow : mpfr_atan2)(out, x, Access::of(other).backend().data(),
                                               MPFR_RNDN);
    return result;
  }
  constexpr std::array kUnary{mpfr_sqrt, mpfr_exp, mpfr_expm1, mpfr_log,  mpfr_log2, mpfr_log1p,
                              mpfr_sin,  mpfr_cos, mpfr_tan,   mpfr_tanh, mpfr_erf,  mpfr_erfc};
  kUnary.at(static_cast<size_t>(function) - static_cast<size_t>(kSqrt))(out, x, MPFR_RNDN);
  return result;
}

Wide Precise::wide() const {
  mpfr_srcptr self = Access::of(*this).backend().data();
  if (mpfr_regular_p(self) == 0) return mpfr_get_d(self, MPFR_RNDN);
  static_assert(GMP_LIMB_BITS == 64);
  const uint64_t leading =
      self->_mpfr_d[(mpfr_get_prec(self) - 1) / 64] | (mpfr_min_prec(self) > 64 ? 1 : 0);
  const auto exponent = static_cast<int>(std::clamp<long>(mpfr_get_exp(self), -20'000, 20'000));
  const Wide magnitude = shifted(static_cast<Wide>(leading), exponent - 64);
  return mpfr_signbit(self) != 0 ? -magnitude : magnitude;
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
