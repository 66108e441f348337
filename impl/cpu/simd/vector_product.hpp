// A vector times a matrix that is read where it lies, stored as S. Each sum takes its terms in the
// order of the register tile, so a row of a product has the same bits alone as among many.
#pragma once

#include <algorithm>

#include "impl/cpu/simd/kernels.hpp"
#include "impl/cpu/simd/packet.hpp"

namespace opconform::impl::cpu {

template <int kRows, class S, class T>
void add_scaled_rows(const S* b, int64_t stride, const T* factors, T* sums, int64_t n) {
  Packet<S> scales[kRows];
  for (int r = 0; r < kRows; ++r) scales[r] = splat(factors[r]);
  int64_t j = 0;
  for (; j + kLanes<S> <= n; j += kLanes<S>) {
    Packet<S> sum = load(sums + j);
    for (int r = 0; r < kRows; ++r) sum = ei::pmadd(scales[r], load(b + r * stride + j), sum);
    store(sums + j, sum);
  }
  // In packets too, since only those fuse the product into the sum where the level can.
  for (; j < n; ++j) {
    Packet<S> sum = splat(sums[j]);
    for (int r = 0; r < kRows; ++r) {
      sum = ei::pmadd(scales[r], splat(static_cast<T>(b[r * stride + j])), sum);
    }
    sums[j] = ei::pfirst(sum);
  }
}

// Several rows at a time, since one core reads memory faster as a few streams than as one.
template <class S, class T = Wide<S>>
void multiply_by_rows(const VectorProduct<T>& p) {
  constexpr int kRows = 8;
  T sums[kVectorColumns];
  for (int64_t column = 0; column < p.columns; column += kVectorColumns) {
    const int64_t n = std::min(kVectorColumns, p.columns - column);
    const S* b = static_cast<const S*>(p.b) + column;
    for (int64_t i = 0; i < p.depth;) {
      const int64_t end = std::min(p.depth, i + p.block);
      std::fill_n(sums, n, 0);
      for (; i + kRows <= end; i += kRows) {
        add_scaled_rows<kRows>(b + i * p.stride, p.stride, p.a + i, sums, n);
      }
      for (; i < end; ++i) add_scaled_rows<1>(b + i * p.stride, p.stride, p.a + i, sums, n);
      for (int64_t j = 0; j < n; ++j) p.c[column + j] += sums[j];
    }
  }
}

// A lane for each column. Past the last column, the lanes repeat it and their sums are dropped.
template <class S, class T = Wide<S>>
void multiply_by_columns(const VectorProduct<T>& p) {
  constexpr int64_t kSide = kLanes<S>;
  for (int64_t column = 0; column < p.columns; column += kSide) {
    const int64_t n = std::min(kSide, p.columns - column);
    const S* lines[kSide];
    for (int64_t k = 0; k < kSide; ++k) {
      lines[k] = static_cast<const S*>(p.b) + (column + std::min(k, n - 1)) * p.stride;
    }
    for (int64_t i = 0; i < p.depth;) {
      const int64_t end = std::min(p.depth, i + p.block);
      Packet<S> sums = splat<T>(0);
      for (; i + kSide <= end; i += kSide) {
        ei::PacketBlock<Packet<S>, kSide> square;
        for (int k = 0; k < kSide; ++k) square.packet[k] = load(lines[k] + i);
        ei::ptranspose(square);
        for (int k = 0; k < kSide; ++k) sums = ei::pmadd(splat(p.a[i + k]), square.packet[k], sums);
      }
      T lanes[kSide];
      for (; i < end; ++i) {
        for (int k = 0; k < kSide; ++k) lanes[k] = static_cast<T>(lines[k][i]);
        sums = ei::pmadd(splat(p.a[i]), load(lanes), sums);
      }
      store(lanes, sums);
      for (int64_t k = 0; k < n; ++k) p.c[column + k] += lanes[k];
    }
  }
}

}  // namespace opconform::impl::cpu
