// DenseKernels: the tile of a large matrix product, and the passes of a softmax or a norm.
#pragma once

#include <algorithm>
#include <cmath>
#include <limits>

#include "impl/cpu/simd/functions.hpp"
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
