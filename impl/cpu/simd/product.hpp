// A matrix product whose tile of sums stays in registers. Unlike Eigen's own, it packs nothing and
// adds into scattered rows, which is what many small products with few rows each need.
#pragma once

#include "impl/cpu/simd/kernels.hpp"
#include "impl/cpu/simd/packet.hpp"

namespace opconform::impl::cpu {

// kTileRows rows of this many sums, one row of b and one element of a fill the registers.
inline constexpr int kTilePackets = EIGEN_ARCH_DEFAULT_NUMBER_OF_REGISTERS >= 32 ? 4 : 2;

template <class T>
void add_first_lanes(const Packet<T>& sums, T* to, int64_t count) {
  T lanes[kLanes<T>];
  store(lanes, sums);
  for (int64_t lane = 0; lane < count; ++lane) to[lane] += lanes[lane];
}

// A partial tile is one packet wide, and holds the last columns.
template <class T, int kRows, int kPackets, bool kPartial = false>
void multiply_tile(const Product<T>& product, int64_t column) {
  Packet<T> sums[kRows * kPackets];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kPackets; ++i) sums[i] = ei::pset1<Packet<T>>(0);

  const T* a = product.a;
  const T* b = product.b + column;
#pragma GCC unroll 2
  for (int64_t i = 0; i < product.depth; ++i) {
    Packet<T> b_row[kPackets];
#pragma GCC unroll 4
    for (int p = 0; p < kPackets; ++p) b_row[p] = load(b + i * product.b_stride + p * kLanes<T>);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const auto factor =
          ei::pset1<Packet<T>>(a[i * product.a_depth_stride + r * product.a_row_stride]);
#pragma GCC unroll 4
      for (int p = 0; p < kPackets; ++p) {
        sums[r * kPackets + p] = ei::pmadd(factor, b_row[p], sums[r * kPackets + p]);
      }
    }
  }

#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    T* c = product.c[r] + column;
    if constexpr (kPartial) {
      add_first_lanes(sums[r], c, product.columns - column);
    } else {
#pragma GCC unroll 4
      for (int p = 0; p < kPackets; ++p, c += kLanes<T>) {
        store(c, ei::padd(load(c), sums[r * kPackets + p]));
      }
    }
  }
}

template <class T, int kRows = kTileRows>
void multiply(const Product<T>& product) {
  if constexpr (kRows > 1) {
    if (product.rows < kRows) return multiply<T, kRows - 1>(product);
  }
  constexpr int64_t kWidth = kTilePackets * kLanes<T>;
  int64_t column = 0;
  for (; column + kWidth <= product.columns; column += kWidth) {
    multiply_tile<T, kRows, kTilePackets>(product, column);
  }
  for (; column + kLanes<T> <= product.columns; column += kLanes<T>) {
    multiply_tile<T, kRows, 1>(product, column);
  }
  if (column < product.columns) multiply_tile<T, kRows, 1, true>(product, column);
}

}  // namespace opconform::impl::cpu
