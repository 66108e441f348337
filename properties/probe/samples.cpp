// Experiments on a uniform generator.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "properties/probe/experiments.hpp"

namespace opconform::probe {
namespace {

std::vector<double> sample_of(const Bench& bench, int64_t size, double low, double high,
                              uint64_t seed) {
  return bench.values_of(bench.probing().draws(bench.op(), bench.dtype(), size, low, high, seed),
                         size);
}

}  // namespace

Sighting observe_uniform_interval(const Bench& bench) {
  if (bench.probing().draws == nullptr) return std::nullopt;
  constexpr int64_t kDraws = 1 << 15;
  // A range of 16 values shows in any type what [0, 1) shows in the narrow ones alone.
  const double narrow = std::ldexp(16, 1 - format_of(bench.dtype()).precision);
  for (const auto& [low, high] : {std::pair{0.0, 1.0}, std::pair{1.0, 1 + narrow}}) {
    const auto hits = std::ranges::count(sample_of(bench, kDraws, low, high, 1), high);
    if (hits == 0) continue;
    return Observation{"closed", fmt::format("{} of {} draws from {} to {} equal the upper bound",
                                             hits, kDraws, low, high)};
  }
  return Observation{"half_open", fmt::format("none of {} draws is the upper bound", 2 * kDraws)};
}

Sighting observe_seed_bits(const Bench& bench) {
  if (bench.probing().draws == nullptr) return std::nullopt;
  constexpr uint64_t kSeed = 0x2545f491;
  const auto stream_of = [&](uint64_t seed) { return sample_of(bench, 64, 0, 1, seed); };
  const std::vector<double> stream = stream_of(kSeed);
  if (stream_of(kSeed) != stream) return Observation{"", "one seed gives two streams"};
  for (int bit = 0; bit < 64; ++bit) {
    if (stream_of(kSeed ^ uint64_t{1} << bit) != stream) continue;
    return Observation{bit < 32 ? "" : "32", fmt::format("bit {} of the seed is ignored", bit)};
  }
  return Observation{"64", "each bit of the seed changes the stream"};
}

}  // namespace opconform::probe
