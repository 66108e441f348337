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

// The rows of a product that a tile works on, for each of the two layouts of a.
template <class T>
struct ProductStrip {
  const Product<T>& product;

  const T* a_column(int64_t i) const { return product.a + i; }
  int64_t a_stride() const { return product.a_stride; }
  T* c_row(int r) const { return product.c[r]; }
};

template <class T>
struct OuterStrip {
  const OuterProduct<T>& product;
  int64_t top;

  // The columns are more streams than the hardware follows. Asking for the line that the strips
  // below will read lets memory work while the core multiplies.
  const T* a_column(int64_t i) const {
    const T* column = product.a[i] + top;
    __builtin_prefetch(column + kLineBytes / sizeof(T));
    return column;
  }
  static int64_t a_stride() { return 1; }
  T* c_row(int r) const { return product.c + (top + r) * product.columns; }
};

// A partial tile is one packet wide, and holds the last columns.
template <class T, int kRows, int kPackets, bool kPartial = false>
void multiply_tile(auto strip, int64_t column) {
  const auto& product = strip.product;
  Packet<T> sums[kRows * kPackets];
#pragma GCC unroll 24
  for (int i = 0; i < kRows * kPackets; ++i) sums[i] = ei::pset1<Packet<T>>(0);

#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    __builtin_prefetch(strip.c_row(r) + column + kPackets * kLanes<T> - 1, 1);
  }

  const T* b = product.b + column;
#pragma GCC unroll 2
  for (int64_t i = 0; i < product.depth; ++i, b += product.b_stride) {
    const T* a = strip.a_column(i);
    Packet<T> b_row[kPackets];
#pragma GCC unroll 4
    for (int p = 0; p < kPackets; ++p) b_row[p] = load(b + p * kLanes<T>);
#pragma GCC unroll 6
    for (int r = 0; r < kRows; ++r) {
      const auto factor = splat(a[r * strip.a_stride()]);
#pragma GCC unroll 4
      for (int p = 0; p < kPackets; ++p) {
        sums[r * kPackets + p] = ei::pmadd(factor, b_row[p], sums[r * kPackets + p]);
      }
    }
  }

#pragma GCC unroll 6
  for (int r = 0; r < kRows; ++r) {
    T* c = strip.c_row(r) + column;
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

template <class T, int kRows>
void multiply_strip(auto strip) {
  constexpr int64_t kWidth = kTilePackets * kLanes<T>;
  const int64_t columns = strip.product.columns;
  int64_t column = 0;
  for (; column + kWidth <= columns; column += kWidth) {
    multiply_tile<T, kRows, kTilePackets>(strip, column);
  }
  for (; column + kLanes<T> <= columns; column += kLanes<T>) {
    multiply_tile<T, kRows, 1>(strip, column);
  }
  if (column < columns) multiply_tile<T, kRows, 1, true>(strip, column);
}

template <class T, int kRows = kTileRows>
void multiply(const Product<T>& product) {
  if constexpr (kRows > 1) {
    if (product.rows < kRows) return multiply<T, kRows - 1>(product);
  }
  multiply_strip<T, kRows>(ProductStrip<T>{product});
}

// Four rows are the fewest that keep the multipliers busy, so the last eight or nine start with
// four.
template <class T>
void outer(const OuterProduct<T>& product) {
  constexpr int kFewRows = 4;
  OuterStrip<T> strip{product, 0};
  const auto left = [&] { return product.rows - strip.top; };
  for (; left() >= kTileRows && left() / 2 != kFewRows; strip.top += kTileRows) {
    multiply_strip<T, kTileRows>(strip);
  }
  for (; left() >= kFewRows; strip.top += kFewRows) multiply_strip<T, kFewRows>(strip);
  for (; left() > 0; ++strip.top) multiply_strip<T, 1>(strip);
}

}  // namespace opconform::impl::cpu
