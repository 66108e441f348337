// The elementwise functions that the C library lacks, on one element.
#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>

namespace opconform::impl {

template <class T>
T maximum(T a, T b) {
  return a > b || std::isnan(a) ? a : b;
}

template <class T>
T minimum(T a, T b) {
  return a < b || std::isnan(a) ? a : b;
}

// Whether the quotient, rounded toward zero, lies above its floor.
template <class T>
bool overshoots(T rest, T b) {
  return rest != 0 && (rest < 0) != (b < 0);
}

inline double floor_divide(double a, double b) {
  if (b == 0) return a / b;
  const double rest = std::fmod(a, b);
  // The quotient of a - rest is whole, but for its rounding errors.
  const double whole = std::rint((a - rest) / b) - (overshoots(rest, b) ? 1 : 0);
  return whole == 0 ? std::copysign(0.0, a / b) : whole;
}

// The lowest int64 over -1 would trap. Like every other integer result, it wraps.
inline int64_t floor_divide_integers(int64_t a, int64_t b) {
  if (b == -1) return static_cast<int64_t>(-static_cast<uint64_t>(a));
  return a / b - (overshoots(a % b, b) ? 1 : 0);
}

template <class T>
T floored_rest(T rest, T b) {
  return overshoots(rest, b) ? rest + b : rest;
}

inline double gelu_tanh(double x) {
  constexpr double kTwiceSlope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x / (1 + std::exp(-kTwiceSlope * (x + 0.044715 * x * x * x)));
}

inline double gelu(double x) { return x * (std::erfc(-x / std::numbers::sqrt2) / 2); }

template <class T>
T softplus(T x) {
  return (x > 0 ? x : 0) + std::log1p(std::exp(-std::abs(x)));
}

// The C library gives NaN for a signalling NaN even in the two cases where the result is always 1.
template <class T>
T power(T a, T b) {
  return a == 1 || b == 0 ? 1 : std::pow(a, b);
}

}  // namespace opconform::impl
