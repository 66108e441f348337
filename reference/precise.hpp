// The multiprecision scalar. Each reference is a template over its scalar: Precise, or a hardware
// float where that is proven to be enough.
#pragma once

#include <cmath>
#include <compare>
#include <cstddef>
#include <vector>

#include "reference/function.hpp"
#include "reference/tensor.hpp"

namespace opconform {

// Boost.Multiprecision's MPFR float. It is opaque so that one file alone pays for compiling Boost.
class Precise {
 public:
  Precise(Wide value = 0);
  Precise(const Precise& other);
  Precise& operator=(const Precise& other);

  Precise& operator+=(const Precise& other);
  Precise& operator-=(const Precise& other);
  Precise& operator*=(const Precise& other);
  Precise& operator/=(const Precise& other);
  std::partial_ordering compare(const Precise& other) const;
  Precise floor() const;
  // The function of this value, and of `other` if it takes two.
  Precise apply(Function function, const Precise& other) const;
  // Rounded to odd, so that rounding the result to any dtype gives what a single rounding would.
  Wide wide() const;

  friend Precise operator+(Precise a, const Precise& b) { return a += b; }
  friend Precise operator-(Precise a, const Precise& b) { return a -= b; }
  friend Precise operator*(Precise a, const Precise& b) { return a *= b; }
  friend Precise operator/(Precise a, const Precise& b) { return a /= b; }
  friend Precise operator-(const Precise& a) { return a * -1; }
  friend auto operator<=>(const Precise& a, const Precise& b) { return a.compare(b); }
  friend bool operator==(const Precise& a, const Precise& b) { return a.compare(b) == 0; }

 private:
  struct Access;
  alignas(16) std::byte storage_[64];
};

inline Wide to_wide(Wide value) { return value; }
inline Wide to_wide(double value) { return value; }
inline Wide to_wide(const Precise& value) { return value.wide(); }

inline int64_t floor_of(Wide value) { return static_cast<int64_t>(std::floor(value)); }
inline int64_t floor_of(double value) { return static_cast<int64_t>(std::floor(value)); }
inline int64_t floor_of(const Precise& value) { return floor_of(value.floor().wide()); }

template <class Scalar>
std::vector<Scalar> scalars_of(const Tensor& tensor) {
  std::vector<double> values = tensor.reals();
  if constexpr (std::is_same_v<Scalar, double>) {
    return values;
  } else {
    return std::vector<Scalar>(values.begin(), values.end());
  }
}

// Each value correctly rounded to `real`.
Tensor rounded_tensor(DType real, Shape shape, const std::vector<Precise>& values);

}  // namespace opconform
