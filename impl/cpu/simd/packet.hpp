// Eigen's packets, at the width of the level being compiled, and their 16-bit conversions.
#pragma once

#include <Eigen/Core>
#include <cstdint>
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

}  // namespace opconform::impl::cpu
