// FoldKernels: packets for floating-point folds, and loops that the compiler vectorizes for the
// integer ones, whose order is free.
#pragma once

#include <algorithm>
#include <limits>

#include "impl/cpu/simd/kernels.hpp"
#include "impl/cpu/simd/packet.hpp"

namespace opconform::impl::cpu {

// Independent chains hide an addition's latency; rows taken together share an accumulator's load.
inline constexpr int kChains = 4;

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

  static Packet<S> four_terms(const S* from, int64_t stride) {
    return combine(combine(terms(from), terms(from + stride)),
                   combine(terms(from + 2 * stride), terms(from + 3 * stride)));
  }

  static T whole_packets(const S* from, int64_t n) {
    auto partial = ei::pset1<Packet<S>>(kIdentity);
    int64_t i = 0;
    for (; i + kChains * kStep <= n; i += kChains * kStep) {
      partial = combine(partial, four_terms(from + i, kStep));
    }
    for (; i < n; i += kStep) partial = combine(partial, terms(from + i));
    T lanes[kStep];
    store(lanes, partial);
    T result = kIdentity;
    for (const T lane : lanes) result = combine(result, lane);
    return result;
  }

  static void each_row(const Tile& tile, void* accumulators) {
    const int64_t whole = tile.columns / kStep * kStep;
    for (int64_t r = 0; r < tile.rows; ++r) {
      const S* row = static_cast<const S*>(tile.data) + r * tile.stride;
      T result = whole > 0 ? whole_packets(row, whole) : kIdentity;
      for (int64_t i = whole; i < tile.columns; ++i) result = combine(result, term(row + i));
      T& accumulator = static_cast<T*>(accumulators)[r];
      accumulator = combine(accumulator, result);
    }
  }

  static void each_column(const Tile& tile, void* accumulators) {
    const auto [data, stride, rows, columns] = tile;
    const auto* from = static_cast<const S*>(data);
    T* to = static_cast<T*>(accumulators);
    const int64_t whole = columns / kStep * kStep;
    int64_t r = 0;
    for (; r + kChains <= rows; r += kChains) {
      for (int64_t i = 0; i < whole; i += kStep) {
        store(to + i, combine(load(to + i), four_terms(from + r * stride + i, stride)));
      }
    }
    for (; r < rows; ++r) {
      for (int64_t i = 0; i < whole; i += kStep) {
        store(to + i, combine(load(to + i), terms(from + r * stride + i)));
      }
    }
    for (r = 0; whole < columns && r < rows; ++r) {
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
template <class Bits, bool kIsReal>
struct NonzeroFold {
  using Element [[gnu::may_alias]] = Bits;
  static constexpr Bits kMask = std::numeric_limits<Bits>::max() >> (kIsReal ? 1 : 0);
  static constexpr int64_t kMaxCount = sizeof(Bits) == 1 ? 128 : 32768;
  static constexpr int64_t kStrip = 4096;

  static void each_row(const Tile& tile, void* accumulators) {
    for (int64_t r = 0; r < tile.rows; ++r) {
      const Element* row = static_cast<const Element*>(tile.data) + r * tile.stride;
      for (int64_t first = 0; first < tile.columns; first += kMaxCount) {
        const int64_t end = std::min(first + kMaxCount, tile.columns);
        Bits count = 0;
        for (int64_t i = first; i < end; ++i) count += (row[i] & kMask) != 0;
        static_cast<int64_t*>(accumulators)[r] += count;
      }
    }
  }

  static void each_column(const Tile& tile, void* accumulators) {
    Bits counts[kStrip];
    for (int64_t left = 0; left < tile.columns; left += kStrip) {
      const int64_t width = std::min(kStrip, tile.columns - left);
      for (int64_t top = 0; top < tile.rows; top += kMaxCount) {
        std::fill_n(counts, width, Bits{0});
        for (int64_t r = top; r < std::min(top + kMaxCount, tile.rows); ++r) {
          const Element* row = static_cast<const Element*>(tile.data) + r * tile.stride + left;
          for (int64_t i = 0; i < width; ++i) counts[i] += (row[i] & kMask) != 0;
        }
        for (int64_t i = 0; i < width; ++i)
          static_cast<int64_t*>(accumulators)[left + i] += counts[i];
      }
    }
  }
};

template <class Loops>
inline constexpr FoldKernels kFoldTable{Loops::each_row, Loops::each_column};

template <class S, class Bits>
FoldKernels folds_of(Fold fold) {
  using enum Fold;
  if (fold == kCountNonzero) return kFoldTable<NonzeroFold<Bits, !std::is_integral_v<S>>>;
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
