// Philox4x32-10. The baseline calls Random123; the wide levels run its rounds on many counters at
// once, and make the same words.
#pragma once

#include <Random123/philox.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "impl/cpu/simd/kernels.hpp"

#ifdef __AVX2__
#include <immintrin.h>
#endif

namespace opconform::impl::cpu {

#ifdef __AVX2__

// Each word lies in the low half of a 64-bit lane. The high half may hold anything, since the
// multiplication ignores it. Lanes take the counters in the order that interleaving restores.
#ifdef __AVX512F__
using Lanes = __m512i;
inline constexpr Lanes kLaneCounters{0, 4, 1, 5, 2, 6, 3, 7};
inline Lanes widening_product(Lanes a, Lanes b) { return _mm512_mul_epu32(a, b); }
inline Lanes high_half(Lanes a) { return _mm512_srli_epi64(a, 32); }
inline Lanes even_lanes(Lanes a, Lanes b) { return _mm512_unpacklo_epi64(a, b); }
inline Lanes odd_lanes(Lanes a, Lanes b) { return _mm512_unpackhi_epi64(a, b); }
#else
using Lanes = __m256i;
inline constexpr Lanes kLaneCounters{0, 2, 1, 3};
inline Lanes widening_product(Lanes a, Lanes b) { return _mm256_mul_epu32(a, b); }
inline Lanes high_half(Lanes a) { return _mm256_srli_epi64(a, 32); }
inline Lanes even_lanes(Lanes a, Lanes b) { return _mm256_unpacklo_epi64(a, b); }
inline Lanes odd_lanes(Lanes a, Lanes b) { return _mm256_unpackhi_epi64(a, b); }
#endif

struct PhiloxLanes {
  Lanes word0, word1, word2, word3;

  void round(const Lanes& key0, const Lanes& key1) {
    const Lanes product0 = widening_product(word0, Lanes{} + PHILOX_M4x32_0);
    const Lanes product1 = widening_product(word2, Lanes{} + PHILOX_M4x32_1);
    *this = {high_half(product1) ^ (word1 ^ key0), product1, high_half(product0) ^ (word3 ^ key1),
             product0};
  }

  void store(uint32_t* words) const {
    const Lanes front = (word0 & 0xFFFFFFFF) | word1 << 32;
    const Lanes back = (word2 & 0xFFFFFFFF) | word3 << 32;
    const Lanes even = even_lanes(front, back);
    const Lanes odd = odd_lanes(front, back);
    std::memcpy(words, &even, sizeof even);
    std::memcpy(words + sizeof even / sizeof *words, &odd, sizeof odd);
  }
};

inline void philox(uint64_t seed, uint64_t counter, uint32_t* words) {
  constexpr int kRounds = PHILOX4x32_DEFAULT_ROUNDS;
  constexpr int kCounters = sizeof(Lanes) / sizeof(uint64_t);
  constexpr int kBatches = 4;  // independent, to hide the multiplication's latency
  Lanes keys[kRounds][2];
  for (uint32_t round = 0; round < kRounds; ++round) {
    keys[round][0] = Lanes{} + (static_cast<uint32_t>(seed) + round * PHILOX_W32_0);
    keys[round][1] = Lanes{} + (static_cast<uint32_t>(seed >> 32) + round * PHILOX_W32_1);
  }
  Lanes counters = kLaneCounters + static_cast<int64_t>(counter);
  for (const uint32_t* end = words + kPhiloxWords; words < end;) {
    PhiloxLanes batches[kBatches];
    for (PhiloxLanes& batch : batches) {
      batch = {counters, high_half(counters), Lanes{}, Lanes{}};
      counters += kCounters;
    }
#pragma GCC unroll 10
    for (const auto& key : keys) {
      for (PhiloxLanes& batch : batches) batch.round(key[0], key[1]);
    }
    for (const PhiloxLanes& batch : batches) {
      batch.store(words);
      words += 4 * kCounters;
    }
  }
}

#else

inline void philox(uint64_t seed, uint64_t counter, uint32_t* words) {
  const philox4x32_key_t key{{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)}};
  for (int64_t i = 0; i < kPhiloxWords; i += 4, ++counter) {
    const philox4x32_ctr_t block{
        {static_cast<uint32_t>(counter), static_cast<uint32_t>(counter >> 32), 0, 0}};
    std::ranges::copy(philox4x32(block, key).v, words + i);
  }
}

#endif

inline void uniform_floats(const uint32_t* words, UniformMap map, float* samples, int64_t n) {
  const auto first = static_cast<float>(map.first);
  const auto last = static_cast<float>(map.last);
  const auto fill = [&](auto origin, auto step) {
    for (int64_t i = 0; i < n; ++i) {
      const auto part = static_cast<decltype(step)>(static_cast<int32_t>(words[i] >> 1));
      samples[i] = std::min(std::max(static_cast<float>(origin + step * part), first), last);
    }
  };
  // From 0 in steps of a power of two, as on [0, 1), float arithmetic also rounds only once.
  const auto step = static_cast<float>(map.step);
  int exponent = 0;
  if (map.origin == 0 && std::isnormal(step) && std::frexp(map.step, &exponent) == 0.5) {
    return fill(0.0F, step);
  }
  fill(map.origin, map.step);
}

}  // namespace opconform::impl::cpu
