// Eigen's packets, at the width of the level being compiled, and their 16-bit conversions.
#pragma once

#include <Eigen/Core>
#include <cstdint>
#include <cstring>
#include <type_traits>

namespace opconform::impl::cpu {

namespace ei = Eigen::internal;

// The type in which elements stored as S are computed.
template <class S>
using Wide = std::conditional_t<std::is_same_v<S, double>, double, float>;
template <class S>
using Packet = typename ei::packet_traits<Wide<S>>::type;
template <class S>
inline constexpr int64_t kLanes = ei::packet_traits<Wide<S>>::size;

#ifdef EIGEN_VECTORIZE_AVX2
inline constexpr bool kHas16BitPackets = true;
#else
inline constexpr bool kHas16BitPackets = false;
#endif

template <class S>
Packet<S> load(const S* from) {
  if constexpr (std::is_same_v<S, Wide<S>>) {
    return ei::ploadu<Packet<S>>(from);
  } else if constexpr (kHas16BitPackets) {
    using Narrow = typename ei::packet_traits<S>::type;
    return ei::pcast<Narrow, Packet<S>>(ei::ploadu<Narrow>(from));
  } else {
    float lanes[kLanes<S>];
    for (int lane = 0; lane < kLanes<S>; ++lane) lanes[lane] = static_cast<float>(from[lane]);
    return ei::ploadu<Packet<S>>(lanes);
  }
}

template <class T>
Packet<T> splat(T value) {
  return ei::pset1<Packet<T>>(value);
}

template <class S>
void store(S* to, const Packet<S>& values) {
  if constexpr (std::is_same_v<S, Wide<S>>) {
    ei::pstoreu(to, values);
  } else if constexpr (kHas16BitPackets) {
    ei::pstoreu(to, ei::pcast<Packet<S>, typename ei::packet_traits<S>::type>(values));
  } else {
    float lanes[kLanes<S>];
    ei::pstoreu(lanes, values);
    for (int lane = 0; lane < kLanes<S>; ++lane) to[lane] = S(lanes[lane]);
  }
}

// The last `count` elements of a run, fewer than a packet holds, with `filler` in the other lanes.
template <class T>
Packet<T> load_first(const T* from, int64_t count, T filler) {
#ifdef EIGEN_VECTORIZE_AVX512
  if constexpr (std::is_same_v<T, float>) {
    return _mm512_mask_loadu_ps(splat(filler), (1 << count) - 1, from);
  }
#endif
  T lanes[kLanes<T>];
  store(lanes, splat(filler));
  std::memcpy(lanes, from, count * sizeof(T));
  return load(lanes);
}

template <class T>
void store_first(T* to, int64_t count, const Packet<T>& values) {
#ifdef EIGEN_VECTORIZE_AVX512
  if constexpr (std::is_same_v<T, float>)
    return _mm512_mask_storeu_ps(to, (1 << count) - 1, values);
#endif
  std::memcpy(to, &values, count * sizeof(T));
}

}  // namespace opconform::impl::cpu
