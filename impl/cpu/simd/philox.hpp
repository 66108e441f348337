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

// Lanes take the counters in the order that PhiloxLanes::store restores.
#ifdef __AVX512F__
using Lanes [[gnu::vector_size(64)]] = uint32_t;
inline Lanes even_products(Lanes a, Lanes b) {
  return Lanes(_mm512_mul_epu32(__m512i(a), __m512i(b)));
}
inline Lanes odd_to_even(Lanes a) { return Lanes(_mm512_srli_epi64(__m512i(a), 32)); }
template <int kPick>
Lanes two_of_each(Lanes a, Lanes b) {
  return Lanes(_mm512_shuffle_ps(__m512(a), __m512(b), kPick));
}
inline constexpr Lanes kLaneCounters{0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15};
#else
using Lanes [[gnu::vector_size(32)]] = uint32_t;
inline Lanes even_products(Lanes a, Lanes b) {
  return Lanes(_mm256_mul_epu32(__m256i(a), __m256i(b)));
}
inline Lanes odd_to_even(Lanes a) { return Lanes(_mm256_srli_epi64(__m256i(a), 32)); }
template <int kPick>
Lanes two_of_each(Lanes a, Lanes b) {
  return Lanes(_mm256_shuffle_ps(__m256(a), __m256(b), kPick));
}
inline constexpr Lanes kLaneCounters{0, 2, 4, 6, 1, 3, 5, 7};
#endif

// Within each four lanes, these are lanes 0 and 2, or 1 and 3, of a and then of b.
inline Lanes evens(Lanes a, Lanes b) { return two_of_each<_MM_SHUFFLE(2, 0, 2, 0)>(a, b); }
inline Lanes odds(Lanes a, Lanes b) { return two_of_each<_MM_SHUFFLE(3, 1, 3, 1)>(a, b); }

// The upper words of the products, with the middle two of each four lanes exchanged.
inline Lanes high_words(Lanes a, uint32_t factor) {
  return odds(even_products(a, Lanes{} + factor), even_products(odd_to_even(a), Lanes{} + factor));
}

// A lane for each counter. Each round makes the exchange of high_words in words 0 and 2 and not in
// words 1 and 3, so those are always one exchange apart, as the next round needs them. After an
// even number of rounds, words 0 and 2 are back in their counters' lanes.
struct PhiloxLanes {
  Lanes word0, word1, word2, word3;

  void round(const Lanes& key0, const Lanes& key1) {
    *this = {high_words(word2, PHILOX_M4x32_1) ^ (word1 ^ key0), word2 * PHILOX_M4x32_1,
             high_words(word0, PHILOX_M4x32_0) ^ (word3 ^ key1), word0 * PHILOX_M4x32_0};
  }

  // A transpose within each four lanes, which also undoes the exchange in words 1 and 3.
  void store(uint32_t* words) const {
    const Lanes front01 = two_of_each<_MM_SHUFFLE(2, 0, 1, 0)>(word0, word1);
    const Lanes front23 = two_of_each<_MM_SHUFFLE(2, 0, 1, 0)>(word2, word3);
    const Lanes back01 = two_of_each<_MM_SHUFFLE(3, 1, 3, 2)>(word0, word1);
    const Lanes back23 = two_of_each<_MM_SHUFFLE(3, 1, 3, 2)>(word2, word3);
    const Lanes blocks[] = {evens(front01, front23), odds(front01, front23), evens(back01, back23),
                            odds(back01, back23)};
    for (const Lanes& block : blocks) {
      std::memcpy(words, &block, sizeof block);
      words += sizeof block / sizeof *words;
    }
  }
};

inline void philox(uint64_t seed, uint64_t counter, uint32_t* words) {
  constexpr int kRounds = PHILOX4x32_DEFAULT_ROUNDS;
  static_assert(kRounds % 2 == 0);
  constexpr int kCounters = sizeof(Lanes) / sizeof(uint32_t);
  constexpr int kBatches = 2;  // independent, to hide the multiplication's latency
  Lanes keys[kRounds][2];
  for (uint32_t round = 0; round < kRounds; ++round) {
    keys[round][0] = Lanes{} + (static_cast<uint32_t>(seed) + round * PHILOX_W32_0);
    keys[round][1] = Lanes{} + (static_cast<uint32_t>(seed >> 32) + round * PHILOX_W32_1);
  }
  Lanes low = kLaneCounters + static_cast<uint32_t>(counter);
  const Lanes high = Lanes{} + static_cast<uint32_t>(counter >> 32);
  for (const uint32_t* end = words + kPhiloxWords; words < end;) {
    PhiloxLanes batches[kBatches];
    for (PhiloxLanes& batch : batches) {
      batch = {low, high, Lanes{}, Lanes{}};
      low += kCounters;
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
