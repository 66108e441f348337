// The register tile of a large matrix product, and the transpose that packs its panels.
#pragma once

#include <algorithm>

#include "impl/cpu/simd/kernels.hpp"
#include "impl/cpu/simd/packet.hpp"
#include "impl/cpu/simd/product.hpp"

namespace opconform::impl::cpu {

template <class T>
inline constexpr int64_t kPanelWidth = kTilePackets* kLanes<T>;

// Out of line, so that the tile's unrolled ending stays small.
template <class T>
[[gnu::noinline]] void finish_first(Packet<T> sums, T* c, int64_t count, bool add) {
  store_first(c, count, add ? sums + load_first<T>(c, count, 0) : sums);
}

// Past the last row of a, the tile repeats that row and drops the sums.
template <class T, int kPackets = kTilePackets>
void multiply_panel(const Block<T>& block, int64_t row, const T* panel, int64_t column) {
  const int64_t last_lanes = block.columns - column - (kPackets - 1) * kLanes<T>;
  if constexpr (kPackets > 1) {
    if (last_lanes <= 0) return multiply_panel<T, kPackets - 1>(block, row, panel, column);
  }
  const T* a[kTileRows];
  Packet<T> sums[kTileRows][kPackets];
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) {
    const int64_t held = std::min(row + r, block.rows - 1);
    a[r] = block.a + held * block.a_stride;
#pragma GCC unroll 4
    for (int p = 0; p < kPackets; ++p) {
      sums[r][p] = splat<T>(0);
      __builtin_prefetch(block.c + held * block.c_stride + column + p * kLanes<T>, 1, 2);
    }
  }

#pragma GCC unroll 2
  for (int64_t i = 0; i < block.depth; ++i) {
    const T* b = panel + block.b_rows[i];
    Packet<T> b_row[kPackets];
#pragma GCC unroll 4
    for (int p = 0; p < kPackets; ++p) b_row[p] = load(b + p * kLanes<T>);
#pragma GCC unroll 6
    for (int r = 0; r < kTileRows; ++r) {
      const auto factor = splat(a[r][i]);
#pragma GCC unroll 4
      for (int p = 0; p < kPackets; ++p) sums[r][p] = ei::pmadd(factor, b_row[p], sums[r][p]);
    }
  }

  const bool add = block.add;
  const int64_t rows = block.rows - row;
  const int64_t c_stride = block.c_stride;
  T* const corner = block.c + row * c_stride + column;
#pragma GCC unroll 6
  for (int r = 0; r < kTileRows; ++r) {
    if (r >= rows) break;
#pragma GCC unroll 4
    for (int p = 0; p < kPackets; ++p) {
      T* c = corner + r * c_stride + p * kLanes<T>;
      if (p + 1 == kPackets && last_lanes < kLanes<T>) [[unlikely]] {
        finish_first<T>(sums[r][p], c, last_lanes, add);
      } else {
        store(c, add ? sums[r][p] + load(c) : sums[r][p]);
      }
    }
  }
}

// A strip of a stays in the first cache while the panels of b pass from the second.
template <class T>
void multiply_block(const Block<T>& block) {
  for (int64_t row = 0; row < block.rows; row += kTileRows) {
    for (int64_t p = 0; p * kPanelWidth<T> < block.columns; ++p) {
      multiply_panel(block, row, block.b + p * block.panel_stride, p * kPanelWidth<T>);
    }
  }
}

template <class T>
void transpose(const T* from, int64_t from_stride, int64_t rows, int64_t columns, T* to,
               int64_t to_stride) {
  constexpr int64_t kSide = kLanes<T>;
  const int64_t whole_rows = rows - rows % kSide;
  const int64_t whole_columns = columns - columns % kSide;
  for (int64_t i = 0; i < whole_rows; i += kSide) {
    for (int64_t j = 0; j < whole_columns; j += kSide) {
      ei::PacketBlock<Packet<T>, kSide> square;
      for (int k = 0; k < kSide; ++k) square.packet[k] = load(from + (i + k) * from_stride + j);
      ei::ptranspose(square);
      for (int k = 0; k < kSide; ++k) store(to + (j + k) * to_stride + i, square.packet[k]);
    }
  }
  for (int64_t i = 0; i < rows; ++i) {
    for (int64_t j = i < whole_rows ? whole_columns : 0; j < columns; ++j) {
      to[j * to_stride + i] = from[i * from_stride + j];
    }
  }
}

}  // namespace opconform::impl::cpu
