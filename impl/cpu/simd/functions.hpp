// FunctionKernels: exp and erf on packets of float, and the activations that are made of them.
// Eigen's own exp gives no subnormal result, which the budget does not allow.
#pragma once

#include <bit>
#include <cstdint>
#include <numbers>

#include "impl/cpu/simd/kernels.hpp"
#include "impl/cpu/simd/packet.hpp"

namespace opconform::impl::cpu {

using Floats = Packet<float>;

// Coefficients run from the highest power down.
template <class... Rest>
[[gnu::always_inline]] inline Floats polynomial(Floats x, float leading, Rest... rest) {
  Floats sum = splat(leading);
  ((sum = ei::pmadd(sum, x, splat<float>(rest))), ...);
  return sum;
}

// NaN passes through.
inline Floats clamped(Floats x, float low, float high) {
  x = splat(low) > x ? splat(low) : x;
  return splat(high) < x ? splat(high) : x;
}

// e^x = 2^n e^r, with |r| at most ln(2) / 2. There the Taylor series to r^7 is off by under 2^-27.
[[gnu::always_inline]] inline Floats exp_of(Floats given) {
  constexpr float kRoundsToZero = -104;
  constexpr float kOverflows = 89;
  // Adding this leaves a whole number in the low bits.
  constexpr float kShifter = 0x1.8p23;
  // ln 2 in two parts. The first has so few bits that n times it is exact.
  constexpr float kLn2High = 0x1.63p-1;
  constexpr auto kLn2Low = static_cast<float>(std::numbers::ln2 - kLn2High);

  const Floats x = clamped(given, kRoundsToZero, kOverflows);
  const Floats shifted = ei::pmadd(x, splat(std::numbers::log2e_v<float>), splat(kShifter));
  const Floats n = shifted - kShifter;
  const Floats r = ei::pmadd(n, splat(-kLn2Low), ei::pmadd(n, splat(-kLn2High), x));
  Floats power = polynomial(r, 1.0 / 5040, 1.0 / 720, 1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1, 1);
  // A product that underflows is slow, and a masked softmax would be full of them.
  power = given < splat(kRoundsToZero) ? splat(0.0F) : power;
#ifdef EIGEN_VECTORIZE_AVX512
  return _mm512_scalef_ps(power, n);
#else
  // 2^n in two factors, since it may not be a normal number itself.
  using Words [[gnu::vector_size(sizeof(Floats))]] = uint32_t;
  const Words exponents =
      std::bit_cast<Words>(shifted) - std::bit_cast<uint32_t>(kShifter) + 2 * 127;
  const Words half = exponents >> 1;
  return power * std::bit_cast<Floats>(half << 23) *
         std::bit_cast<Floats>((exponents - half) << 23);
#endif
}

// x P(x^2) / Q(x^2), a minimax fit on [0, 3.92] with a relative error of 2e-8 before rounding.
// Past that, erf rounds to 1.
[[gnu::always_inline]] inline Floats erf_of(Floats x) {
  constexpr float kEnd = 3.92;
  Floats square = x * x;
  // With the quotient held at its last value, the product passes 1 as x grows.
  square = splat(kEnd * kEnd) < square ? splat(kEnd * kEnd) : square;
  const Floats p = polynomial(square, 2.05009639e-06, 0.000284880997, 0.00376555036, 0.0527485201,
                              0.190404943, 1.12837915);
  const Floats q =
      polynomial(square, 3.80917181e-05, 0.00116251886, 0.0149690847, 0.11410848, 0.502074729, 1);
  return clamped(x * (p / q), -1, 1);
}

inline Floats sigmoid_of(Floats x) { return 1.0F / (1.0F + exp_of(-x)); }

inline Floats silu_of(Floats x) { return x / (1.0F + exp_of(-x)); }

inline Floats gelu_of(Floats x) {
  constexpr float kRootOfHalf = std::numbers::sqrt2 / 2;
  return x * ei::pmadd(erf_of(x * kRootOfHalf), splat(0.5F), splat(0.5F));
}

// (1 + tanh u) / 2 is the sigmoid of 2u, which does not cancel.
inline Floats gelu_tanh_of(Floats x) {
  constexpr double kSlope = -2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return x / (1.0F + exp_of(x * polynomial(x * x, kSlope * 0.044715, kSlope)));
}

template <Floats (*kFunction)(Floats)>
[[gnu::flatten]] void map_floats(const void* const* operands, void* result, int64_t n, double) {
  const auto* from = static_cast<const float*>(operands[0]);
  auto* to = static_cast<float*>(result);
  int64_t i = 0;
  for (; i + kLanes<float> <= n; i += kLanes<float>) store(to + i, kFunction(load(from + i)));
  if (i < n) store_first(to + i, n - i, kFunction(load_first(from + i, n - i, 0.0F)));
}

inline constexpr FunctionKernels kFunctionKernels{.exp = map_floats<exp_of>,
                                                  .erf = map_floats<erf_of>,
                                                  .sigmoid = map_floats<sigmoid_of>,
                                                  .silu = map_floats<silu_of>,
                                                  .gelu = map_floats<gelu_of>,
                                                  .gelu_tanh = map_floats<gelu_tanh_of>};

}  // namespace opconform::impl::cpu
