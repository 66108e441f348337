// RowKernels, for elements stored as S.
#pragma once

#include "impl/cpu/simd/kernels.hpp"
#include "impl/cpu/simd/packet.hpp"
#include "impl/cpu/simd/vector_product.hpp"

namespace opconform::impl::cpu {

template <class S>
struct RowLoops {
  using T = Wide<S>;
  static constexpr int64_t kStep = kLanes<S>;

  static void widen(const void* source, T* to, int64_t n) {
    const auto* from = static_cast<const S*>(source);
    int64_t i = 0;
    for (; i + kStep <= n; i += kStep) store(to + i, load(from + i));
    for (; i < n; ++i) to[i] = static_cast<T>(from[i]);
  }

  static void narrow(const T* from, void* target, int64_t n) {
    auto* to = static_cast<S*>(target);
    int64_t i = 0;
    for (; i + kStep <= n; i += kStep) store(to + i, load(from + i));
    for (; i < n; ++i) to[i] = S(from[i]);
  }

  static void scale(const void* source, T factor, T* to, int64_t n) {
    const auto* from = static_cast<const S*>(source);
    const auto factors = ei::pset1<Packet<S>>(factor);
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + kStep <= n; i += kStep) store(to + i, ei::pmul(factors, load(from + i)));
    for (; i < n; ++i) to[i] = factor * static_cast<T>(from[i]);
  }

  static void add_scaled(const void* source, T factor, T* to, int64_t n) {
    const auto* from = static_cast<const S*>(source);
    const auto factors = ei::pset1<Packet<S>>(factor);
    int64_t i = 0;
#pragma GCC unroll 2
    for (; i + kStep <= n; i += kStep) {
      store(to + i, ei::pmadd(factors, load(from + i), load(to + i)));
    }
    for (; i < n; ++i) to[i] += factor * static_cast<T>(from[i]);
  }

  static T dot(const void* source, const T* b, int64_t n) {
    const auto* a = static_cast<const S*>(source);
    auto sums = ei::pset1<Packet<S>>(0);
    int64_t i = 0;
    for (; i + kStep <= n; i += kStep) sums = ei::pmadd(load(a + i), load(b + i), sums);
    T sum = ei::predux(sums);
    for (; i < n; ++i) sum += static_cast<T>(a[i]) * b[i];
    return sum;
  }

  static constexpr RowKernels<T> kTable{
      widen, narrow, scale, add_scaled, dot, multiply_by_rows<S>, multiply_by_columns<S>};
};

inline RowKernels<float> float_rows(Type storage) {
  if (storage == Type::kFloat16) return RowLoops<Eigen::half>::kTable;
  if (storage == Type::kBFloat16) return RowLoops<Eigen::bfloat16>::kTable;
  return RowLoops<float>::kTable;
}

}  // namespace opconform::impl::cpu
