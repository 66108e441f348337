// The passes of a softmax or a norm, and the table of DenseKernels.
#pragma once

#include <cmath>
#include <limits>

#include "impl/cpu/simd/functions.hpp"
#include "impl/cpu/simd/kernels.hpp"
#include "impl/cpu/simd/packet.hpp"
#include "impl/cpu/simd/panels.hpp"

namespace opconform::impl::cpu {

// Four totals hide the latency of `step`. `neutral` is an element that leaves a total as it is.
template <class T, class Step, class Merge>
Packet<T> fold_run(const T* from, int64_t n, T start, T neutral, Step step, Merge merge) {
  Packet<T> totals[4] = {splat(start), splat(start), splat(start), splat(start)};
  int64_t i = 0;
  for (; i + 4 * kLanes<T> <= n; i += 4 * kLanes<T>) {
#pragma GCC unroll 4
    for (int k = 0; k < 4; ++k) totals[k] = step(totals[k], load(from + i + k * kLanes<T>));
  }
  for (; i + kLanes<T> <= n; i += kLanes<T>) totals[0] = step(totals[0], load(from + i));
  if (i < n) totals[1] = step(totals[1], load_first(from + i, n - i, neutral));
  return merge(merge(totals[0], totals[1]), merge(totals[2], totals[3]));
}

template <class T>
T largest(const T* from, int64_t n) {
  constexpr T kLowest = -std::numeric_limits<T>::infinity();
  const auto larger = [](Packet<T> most, Packet<T> x) { return x > most ? x : most; };
  return ei::predux_max(fold_run(from, n, kLowest, kLowest, larger, larger));
}

template <class T>
T sum(const T* from, int64_t n) {
  const auto plus = [](Packet<T> a, Packet<T> b) { return a + b; };
  return ei::predux(fold_run<T>(from, n, 0, 0, plus, plus));
}

template <class T>
T squared_distance(const T* from, T centre, int64_t n) {
  const auto step = [centre](Packet<T> total, Packet<T> x) {
    const Packet<T> distance = x - centre;
    return ei::pmadd(distance, distance, total);
  };
  const auto plus = [](Packet<T> a, Packet<T> b) { return a + b; };
  return ei::predux(fold_run<T>(from, n, 0, centre, step, plus));
}

inline double exponentiate(const double* from, double shift, double* to, int64_t n) {
  for (int64_t i = 0; i < n; ++i) to[i] = std::exp(from[i] - shift);
  return sum(to, n);
}

inline float exponentiate(const float* from, float shift, float* to, int64_t n) {
  Floats totals = splat(0.0F);
  int64_t i = 0;
  for (; i + kLanes<float> <= n; i += kLanes<float>) {
    const Floats powers = exp_of(load(from + i) - shift);
    store(to + i, powers);
    totals += powers;
  }
  if (i < n) {
    store_first(to + i, n - i, exp_of(load_first(from + i, n - i, shift) - shift));
    totals += load_first(to + i, n - i, 0.0F);
  }
  return ei::predux(totals);
}

template <class T>
void affine(const T* from, const Affine<T>& given, T* to, int64_t n) {
  const Affine<T> map = given;  // a copy, which no store can change
  const auto mapped = [&](auto read) {
    return ei::pmadd((read(from) - map.centre) * map.scale,
                     map.weights != nullptr ? read(map.weights) : splat(map.weight),
                     map.biases != nullptr ? read(map.biases) : splat(map.bias));
  };
  int64_t i = 0;
  for (; i + kLanes<T> <= n; i += kLanes<T>) {
    store(to + i, mapped([i](const T* run) { return load(run + i); }));
  }
  if (i == n) return;
  store_first(to + i, n - i,
              mapped([=](const T* run) { return load_first<T>(run + i, n - i, 0); }));
}

template <class T>
inline constexpr DenseKernels<T> kDenseKernels{.panel_width = kPanelWidth<T>,
                                               .multiply = multiply_block<T>,
                                               .transpose = transpose<T>,
                                               .largest = largest<T>,
                                               .sum = sum<T>,
                                               .squared_distance = squared_distance<T>,
                                               .exponentiate = exponentiate,
                                               .affine = affine<T>};

}  // namespace opconform::impl::cpu
