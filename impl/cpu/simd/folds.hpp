// FoldKernels: packets for floating-point folds, and loops that the compiler vectorizes for the
// integer ones, whose order is free.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

#include "impl/cpu/simd/kernels.hpp"
#include "impl/cpu/simd/packet.hpp"

namespace opconform::impl::cpu {

// One core reads memory faster as a few long streams than as one. They also hide the latency of
// an addition, or share the load of an accumulator.
inline constexpr int kStreams = 4;

// The streams are bands of rows or, for the rows left over, parts of one row.
template <class Loops, class S, class Accumulator>
void each_row_in_streams(const Tile& tile, void* accumulators) {
  const auto [data, stride, rows, columns] = tile;
  const auto* from = static_cast<const S*>(data);
  const auto add = [to = static_cast<Accumulator*>(accumulators)](int64_t row, Accumulator value) {
    to[row] = Loops::combine(to[row], value);
  };
  const int64_t band = rows / kStreams;
  for (int64_t r = 0; r < band; ++r) {
    const auto results = Loops::fold_streams(from + r * stride, band * stride, columns);
    for (int s = 0; s < kStreams; ++s) add(r + s * band, results[s]);
  }
  const int64_t part = columns / kStreams;
  for (int64_t r = band * kStreams; r < rows; ++r) {
    const S* row = from + r * stride;
    for (const Accumulator result : Loops::fold_streams(row, part, part)) add(r, result);
    for (int64_t i = part * kStreams; i < columns; ++i) add(r, Loops::term(row + i));
  }
}

template <Fold kFold, class S>
struct RealFold {
  using T = Wide<S>;
  static constexpr int64_t kStep = kLanes<S>;
  static constexpr T kInfinity = std::numeric_limits<T>::infinity();
  static constexpr T kIdentity = kFold == Fold::kMin   ? kInfinity
                                 : kFold == Fold::kMax ? -kInfinity
                                                       : 0;

  // V is T or its packet.
  template <class V>
  static V combine(const V& a, const V& b) {
    if constexpr (kFold == Fold::kMin) {
      return ei::pmin<Eigen::PropagateNaN>(a, b);
    } else if constexpr (kFold == Fold::kMax) {
      return ei::pmax<Eigen::PropagateNaN>(a, b);
    } else {
      return ei::padd(a, b);
    }
  }

  static T term(const S* from) {
    const auto value = static_cast<T>(*from);
    return kFold == Fold::kNanSum && std::isnan(value) ? 0 : value;
  }

  static Packet<S> terms(const S* from) {
    const Packet<S> values = load(from);
    if constexpr (kFold == Fold::kNanSum) return ei::pand(values, ei::pcmp_eq(values, values));
    return values;
  }

  // Folds each of kStreams runs of n elements, `distance` apart.
  [[gnu::noinline]] static std::array<T, kStreams> fold_streams(const S* from, int64_t distance,
                                                                int64_t n) {
    std::array<T, kStreams> results;
    results.fill(kIdentity);
    int64_t i = 0;
    if (n >= kStep) {
      Packet<S> partials[kStreams];
      std::ranges::fill(partials, ei::pset1<Packet<S>>(kIdentity));
      for (; i + kStep <= n; i += kStep) {
        for (int s = 0; s < kStreams; ++s) {
          partials[s] = combine(partials[s], terms(from + s * distance + i));
        }
      }
      T lanes[kStreams][kStep];
      for (int s = 0; s < kStreams; ++s) store(lanes[s], partials[s]);
#pragma GCC unroll 1
      for (int lane = 0; lane < kStep; ++lane) {
        for (int s = 0; s < kStreams; ++s) results[s] = combine(results[s], lanes[s][lane]);
      }
    }
    for (; i < n; ++i) {
      for (int s = 0; s < kStreams; ++s) {
        results[s] = combine(results[s], term(from + s * distance + i));
      }
    }
    return results;
  }

  static void each_row(const Tile& tile, void* accumulators) {
    each_row_in_streams<RealFold, S, T>(tile, accumulators);
  }

  static void each_column(const Tile& tile, void* accumulators) {
    const auto [data, stride, rows, columns] = tile;
    const auto* from = static_cast<const S*>(data);
    T* to = static_cast<T*>(accumulators);
    const int64_t whole = columns / kStep * kStep;
    const int64_t band = rows / kStreams;
    for (int64_t r = 0; r < band; ++r) {
      for (int64_t i = 0; i < whole; i += kStep) {
        Packet<S> partial = load(to + i);
        for (int s = 0; s < kStreams; ++s) {
          partial = combine(partial, terms(from + (r + s * band) * stride + i));
        }
        store(to + i, partial);
      }
    }
    for (int64_t r = band * kStreams; r < rows; ++r) {
      for (int64_t i = 0; i < whole; i += kStep) {
        store(to + i, combine(load(to + i), terms(from + r * stride + i)));
      }
    }
    for (int64_t r = 0; whole < columns && r < rows; ++r) {
      for (int64_t i = whole; i < columns; ++i) to[i] = combine(to[i], term(from + r * stride + i));
    }
  }
};

template <Fold kFold, class S>
struct IntegerFold {
  static int64_t combine(int64_t a, int64_t b) {
    if constexpr (kFold == Fold::kMin) return std::min(a, b);
    if constexpr (kFold == Fold::kMax) return std::max(a, b);
    return static_cast<int64_t>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  }

  static void each_row(const Tile& tile, void* accumulators) {
    for (int64_t r = 0; r < tile.rows; ++r) {
      const S* row = static_cast<const S*>(tile.data) + r * tile.stride;
      int64_t result = static_cast<int64_t*>(accumulators)[r];
      for (int64_t i = 0; i < tile.columns; ++i) result = combine(result, row[i]);
      static_cast<int64_t*>(accumulators)[r] = result;
    }
  }

  static void each_column(const Tile& tile, void* accumulators) {
    const auto [data, stride, rows, columns] = tile;
    auto* __restrict to = static_cast<int64_t*>(accumulators);
    for (int64_t r = 0; r < rows; ++r) {
      const S* row = static_cast<const S*>(data) + r * stride;
      for (int64_t i = 0; i < columns; ++i) to[i] = combine(to[i], row[i]);
    }
  }
};

// Counts on the bits, in counters as narrow as the elements, emptied before they can wrap.
// A floating-point element is zero whatever its sign bit.
template <class S, class Bits>
struct NonzeroFold {
  static constexpr Bits kMask = std::numeric_limits<Bits>::max() >> (std::is_integral_v<S> ? 0 : 1);
  static constexpr int64_t kMaxCount = sizeof(Bits) == 1 ? 128 : 32768;
  static constexpr int64_t kStrip = 4096;

  static int64_t combine(int64_t a, int64_t b) { return a + b; }

  static Bits term(const S* from) {
    Bits bits;
    std::memcpy(&bits, from, sizeof bits);
    return (bits & kMask) != 0;
  }

  [[gnu::noinline]] static std::array<int64_t, kStreams> fold_streams(const S* from,
                                                                      int64_t distance, int64_t n) {
    std::array<int64_t, kStreams> totals{};
    for (int64_t first = 0; first < n; first += kMaxCount) {
      Bits counts[kStreams] = {};
      for (int64_t i = first, end = std::min(first + kMaxCount, n); i < end; ++i) {
        for (int s = 0; s < kStreams; ++s) counts[s] += term(from + s * distance + i);
      }
      for (int s = 0; s < kStreams; ++s) totals[s] += counts[s];
    }
    return totals;
  }

  static void each_row(const Tile& tile, void* accumulators) {
    each_row_in_streams<NonzeroFold, S, int64_t>(tile, accumulators);
  }

  // At most kMaxCount rows of at most kStrip columns.
  static void count_columns(const S* from, int64_t stride, int64_t rows, int64_t columns,
                            int64_t* totals) {
    Bits counts[kStrip];
    std::fill_n(counts, columns, Bits{0});
    const int64_t band = rows / kStreams;
    for (int64_t r = 0; r < band; ++r) {
      for (int64_t i = 0; i < columns; ++i) {
        for (int s = 0; s < kStreams; ++s) counts[i] += term(from + (r + s * band) * stride + i);
      }
    }
    for (int64_t r = band * kStreams; r < rows; ++r) {
      for (int64_t i = 0; i < columns; ++i) counts[i] += term(from + r * stride + i);
    }
    for (int64_t i = 0; i < columns; ++i) totals[i] += counts[i];
  }

  static void each_column(const Tile& tile, void* accumulators) {
    for (int64_t left = 0; left < tile.columns; left += kStrip) {
      for (int64_t top = 0; top < tile.rows; top += kMaxCount) {
        count_columns(static_cast<const S*>(tile.data) + top * tile.stride + left, tile.stride,
                      std::min(kMaxCount, tile.rows - top), std::min(kStrip, tile.columns - left),
                      static_cast<int64_t*>(accumulators) + left);
      }
    }
  }
};

template <class Loops>
inline constexpr FoldKernels kFoldTable{Loops::each_row, Loops::each_column};

template <class S, class Bits>
FoldKernels folds_of(Fold fold) {
  using enum Fold;
  if (fold == kCountNonzero) return kFoldTable<NonzeroFold<S, Bits>>;
  if constexpr (std::is_integral_v<S>) {
    if (fold == kMin) return kFoldTable<IntegerFold<kMin, S>>;
    if (fold == kMax) return kFoldTable<IntegerFold<kMax, S>>;
    return kFoldTable<IntegerFold<kSum, S>>;
  } else {
    if (fold == kMin) return kFoldTable<RealFold<kMin, S>>;
    if (fold == kMax) return kFoldTable<RealFold<kMax, S>>;
    if (fold == kNanSum) return kFoldTable<RealFold<kNanSum, S>>;
    return kFoldTable<RealFold<kSum, S>>;
  }
}

inline FoldKernels folds(Fold fold, Type input) {
  switch (input) {
    case Type::kFloat16:
      return folds_of<Eigen::half, uint16_t>(fold);
    case Type::kBFloat16:
      return folds_of<Eigen::bfloat16, uint16_t>(fold);
    case Type::kFloat32:
      return folds_of<float, uint32_t>(fold);
    case Type::kFloat64:
      return folds_of<double, uint64_t>(fold);
    case Type::kInt32:
      return folds_of<int32_t, uint32_t>(fold);
    case Type::kInt64:
      return folds_of<int64_t, uint64_t>(fold);
    default:
      return folds_of<uint8_t, uint8_t>(fold);
  }
}

}  // namespace opconform::impl::cpu
