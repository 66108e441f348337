// Correct variants: other generators, and other ways from bits to floats.
#include <algorithm>
#include <cmath>
#include <random>

#include "impl/variants/samples.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kUniform = "random_uniform";

void twister(uint64_t seed, Words words) {
  std::seed_seq halves{seed & 0xffffffff, seed >> 32};
  std::ranges::generate(words, std::independent_bits_engine<std::mt19937, 64, uint64_t>(halves));
}

void add_correct_variants(Set& set) {
  const std::vector<Type> reals{kFloat32, kFloat16, kBFloat16, kFloat64};
  set.correct("mersenne_twister", kUniform, "mt19937, seeded through a seed sequence")
      .in({kFloat32, kFloat64})
      .with(generating(twister));
  set.correct("mantissa_bits", "random_*",
              "fills a significand of the result's type, and subtracts 1")
      .in(reals)
      .with(sampling([](uint64_t word, const Range& range) {
        return range.clamped(range.at(unit_of(word, Format::of(range.type).precision - 1)));
      }));
  set.correct("rounds_down", kUniform, "rounds a sample toward low, so that high is never reached")
      .in(reals)
      .with(sampling([](uint64_t word, const Range& range) {
        const double sample = range.at(unit_of(word, 53));
        const double spacing = Format::of(range.type).spacing(sample);
        return range.clamped(std::floor(sample / spacing) * spacing);
      }));
  set.correct("high_becomes_low", kUniform, "a sample that rounds to high is replaced by low")
      .in(reals)
      .with(sampling([](uint64_t word, const Range& range) {
        const double sample =
            Rounder(range.type)(range.at(unit_of(word, range.type == kFloat64 ? 53 : 24)));
        return sample > range.last ? range.first : range.clamped(sample);
      }));
  set.correct("redraws", kUniform, "draws again until a sample rounds into the range")
      .in({kFloat16, kBFloat16})
      .with(sampling([](uint64_t word, const Range& range) {
        for (const Rounder round(range.type);; word = mix(word + 1)) {
          const double sample = round(range.at(unit_of(word, 32)));
          if (sample == range.clamped(sample)) return sample;
        }
      }));
  set.correct("closed_interval", "random_*", "rounds to nearest, and so reaches high")
      .in({kFloat32, kFloat16})
      .declares(R"("uniform_interval": "closed")")
      .with(sampling([](uint64_t word, const Range& range) {
        const double sample = Rounder(range.type)(range.at(unit_of(word, 53)));
        return sample == range.high ? sample : range.clamped(sample);
      }));
  set.correct("seed_of_32_bits", kUniform, "uses the seed's lower half")
      .in({kFloat32})
      .declares(R"("seed_bits": 32)")
      .before(seeded_with([](uint64_t seed) { return seed & 0xffffffff; }));
}

const Registration kCorrectRandomSet("correct", add_correct_variants);

}  // namespace
}  // namespace opconform::impl::variants
