#include "properties/random/tests/models/faulty.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <memory>

#include "properties/generate/draw.hpp"
#include "properties/random/tests/models/sound.hpp"

namespace opconform::testing {
namespace {

using enum DType;
using Units = std::vector<double>;
using Drawer = decltype(FaultyGenerator::draw);

Units good_units(int64_t count, uint64_t seed) {
  Stream stream(Stream(seed).bits());
  Units units(count);
  for (double& unit : units) unit = stream.unit();
  return units;
}

// Takes points of [0, 1) to the range, soundly.
Drawer from_units(const std::function<Units(int64_t count, uint64_t seed)>& make) {
  return [=](const Uniform& uniform, uint64_t seed) {
    const Units units = make(element_count(uniform.shape), seed);
    auto next = units.begin();
    return draw_samples(uniform, [&] { return static_cast<uint64_t>(*next++ * 0x1p64); });
  };
}

Drawer edited(const std::function<void(Units&)>& edit) {
  return from_units([=](int64_t count, uint64_t seed) {
    Units units = good_units(count, seed);
    edit(units);
    return units;
  });
}

// Element i becomes edit(units, i), in order.
Drawer each(const std::function<double(const Units&, size_t)>& edit) {
  return edited([=](Units& units) {
    for (size_t i = 0; i < units.size(); ++i) units[i] = edit(units, i);
  });
}

Drawer mapped(double (*map)(double)) {
  return each([=](const Units& units, size_t i) { return map(units[i]); });
}

Drawer masked(uint64_t kept) {
  return each([=](const Units& units, size_t i) {
    return static_cast<double>(static_cast<uint64_t>(units[i] * 0x1p64) & kept) * 0x1p-64;
  });
}

Drawer top_bits(int count) { return masked(~uint64_t{0} << (64 - count)); }

Drawer leaning_on(size_t lag, double weight) {
  return each([=](const Units& units, size_t i) {
    const bool leans = i >= lag && std::fmod(units[i] * 0x1p20, 1) < weight;
    return leans ? (std::floor(units[i - lag] * 2) + units[i]) / 2 : units[i];
  });
}

Drawer seeded_by(uint64_t (*map)(uint64_t)) {
  return from_units([=](int64_t count, uint64_t seed) { return good_units(count, map(seed)); });
}

Drawer congruential(uint64_t multiplier, uint64_t increment, uint64_t modulus, bool hashes_seed) {
  return from_units([=](int64_t count, uint64_t seed) {
    uint64_t state = (hashes_seed ? Stream(seed).bits() | 1 : seed + 5) % modulus;
    Units units(count);
    for (double& unit : units) {
      state = (state * multiplier + increment) % modulus;
      unit = static_cast<double>(state) / static_cast<double>(modulus);
    }
    return units;
  });
}

Drawer unguarded(double (*scale)(const Uniform&, double)) {
  return [=](const Uniform& uniform, uint64_t seed) {
    Units samples = good_units(element_count(uniform.shape), seed);
    for (double& sample : samples) sample = scale(uniform, sample);
    return samples;
  };
}

void add_range_faults(std::vector<FaultyGenerator>& faults) {
  const Drawer rounded = unguarded(
      [](const Uniform& range, double u) { return range.low + u * (range.high - range.low); });
  for (const DType dtype : real_dtypes()) {
    const char* kind = dtype == kFloat64 ? "fine_bounds" : "range";
    faults.push_back({"RoundsToHigh", dtype, kind, "excluded bound", rounded});
  }
  faults.insert(
      faults.end(),
      {{"IgnoresLow", kFloat32, "range", "range",
        unguarded([](const Uniform& range, double u) { return u * (range.high - range.low); })},
       {"WidthOverflows", kFloat16, "wide", "range", unguarded([](const Uniform& range, double u) {
          return range.low + u * round_to(kFloat16, range.high - range.low);
        })},
       {"NarrowsBounds", kFloat64, "fine_bounds", "range",
        [](Uniform uniform, uint64_t) {
          return Units(element_count(uniform.shape), static_cast<float>(uniform.low));
        }},
       {"ShortScale", kFloat32, "distribution", "maximum",
        mapped([](double u) { return 0.9999 * u; })},
       {"Offset", kFloat16, "distribution", "minimum",
        mapped([](double u) { return 0.01 + 0.99 * u; })},
       {"Biased", kFloat32, "distribution", "mean",
        mapped([](double u) { return u + 0.02 * u * (1 - u); })},
       {"Peaked", kFloat32, "distribution", "variance",
        mapped([](double u) { return u + 0.05 * u * (1 - u) * (1 - 2 * u); })},
       {"Holed", kFloat32, "distribution", "bins",
        mapped([](double u) { return u > 0.3 && u < 0.3006 ? (u - 0.3) / 0.0006 : u; })}});
}

void add_resolution_faults(std::vector<FaultyGenerator>& faults) {
  faults.insert(
      faults.end(),
      {{"SixteenBits", kFloat32, "resolution", "digits", top_bits(16)},
       {"OneBitShort", kFloat32, "resolution", "digits", top_bits(22)},
       {"OneBitShort", kFloat16, "resolution", "digits", top_bits(9)},
       {"OneBitShort", kBFloat16, "resolution", "digits", top_bits(6)},
       {"OneBitShort", kFloat64, "resolution", "digits", top_bits(51)},
       {"StuckBit", kFloat32, "resolution", "digits", masked(~(uint64_t{1} << 44))},
       {"SixteenBitsStretched", kFloat32, "resolution", "distinct values",
        mapped([](double u) { return Stream(static_cast<uint64_t>(u * 0x1p16)).unit(); })}});
}

void add_dependence_faults(std::vector<FaultyGenerator>& faults) {
  const Drawer stratified = edited([](Units& units) {
    const std::vector<int64_t> strata = Stream(units[0] * 0x1p53).permutation(std::ssize(units));
    for (size_t i = 0; i < units.size(); ++i) units[i] = (strata[i] + units[i]) / units.size();
  });
  faults.insert(
      faults.end(),
      {{"NeighboursLean", kFloat32, "independence", "neighbour correlation", leaning_on(1, 0.02)},
       {"DistantLean", kFloat32, "independence", "lag correlation", leaning_on(12345, 0.02)},
       {"DistantLean", kBFloat16, "independence", "lag correlation", leaning_on(777, 0.03)},
       {"Antithetic", kFloat16, "independence", "mirror correlation",
        each([](const Units& u, size_t i) {
          return 2 * i > u.size() ? 1 - u[u.size() - i] : u[i];
        })},
       {"MirroredTiles", kFloat16, "independence", "repeated stretch",
        each([](const Units& u, size_t i) { return i % 512 >= 256 ? u[i ^ 511] : u[i]; })},
       {"RareCopies", kFloat32, "independence", "nearby duplicates",
        each([](const Units& u, size_t i) { return i % 4099 == 4098 ? u[i - 3] : u[i]; })},
       {"Randu", kFloat16, "independence", "spacings", congruential(65539, 0, 1U << 31, true)},
       {"Minstd", kFloat32, "independence", "spacings", congruential(48271, 0, 0x7fffffff, true)},
       {"Lcg32", kFloat64, "independence", "lag correlation",
        congruential(1664525, 1013904223, uint64_t{1} << 32, true)},
       {"Fibonacci", kBFloat16, "independence", "tuples", each([](const Units& u, size_t i) {
          return i % 3 == 2 ? std::fmod(u[i - 1] + u[i - 2], 1) : u[i];
        })},
       {"OneLowTile", kFloat32, "independence", "block",
        each([](const Units& u, size_t i) { return i / 512 == 7 ? u[i] / 2 : u[i]; })},
       {"Stratified", kFloat32, "independence", "evenness", stratified},
       {"Period", kFloat16, "period", "repeated stretch",
        each([](const Units& u, size_t i) { return u[i % (1 << 20)]; })},
       {"ConstantTail", kFloat32, "period", "constant run",
        each([](const Units& u, size_t i) { return i + 8 >= u.size() ? 0.5 : u[i]; })},
       {"LastUnfilled", kBFloat16, "shape", "fixed element", each([](const Units& u, size_t i) {
          return i > 64 && i % 2 == 0 && i + 1 == u.size() ? 0 : u[i];
        })},
       {"LastCopied", kFloat16, "shape", "twin elements", each([](const Units& u, size_t i) {
          return i > 0 && i + 1 == u.size() ? u[i - 1] : u[i];
        })}});
}

void add_seed_faults(std::vector<FaultyGenerator>& faults) {
  const auto calls = std::make_shared<uint64_t>();
  const auto counter_based = [](uint64_t (*counter)(uint64_t seed, uint64_t i)) {
    return from_units([=](int64_t count, uint64_t seed) {
      Units units(count);
      for (int64_t i = 0; i < count; ++i) units[i] = Stream(Stream(counter(seed, i)).bits()).unit();
      return units;
    });
  };
  faults.insert(
      faults.end(),
      {{"SeedIgnored", kBFloat16, "seed_bits", "shared stretch",
        seeded_by([](uint64_t) { return uint64_t{7}; })},
       {"SeedLosesTopBit", kFloat32, "seed_bits", "shared stretch",
        seeded_by([](uint64_t seed) { return seed << 1; })},
       {"SeedFolded", kFloat16, "seed_bits", "shared stretch",
        seeded_by([](uint64_t seed) { return (seed ^ seed >> 32) & 0xffffffff; })},
       {"SeedThroughDouble", kFloat32, "seed_bits", "shared stretch", seeded_by([](uint64_t seed) {
          return std::bit_cast<uint64_t>(static_cast<double>(seed));
        })},
       {"SeedIsOffset", kFloat32, "related_seeds", "shared stretch",
        counter_based([](uint64_t seed, uint64_t i) { return 1000 * seed + i; })},
       {"SeedPermutes", kFloat16, "related_seeds", "shifted correlation",
        counter_based([](uint64_t seed, uint64_t i) { return seed ^ i; })},
       {"SeedIsLinear", kFloat32, "related_seeds", "joint distribution",
        from_units([](int64_t count, uint64_t seed) {
          Units units = good_units(count, 0);
          const Units steps = good_units(count, 1);
          for (int64_t i = 0; i < count; ++i)
            units[i] = std::fmod(units[i] + seed % 4096 * steps[i], 1);
          return units;
        })},
       {"ColdStart", kFloat32, "seed_sequence", "position mean",
        congruential(48271, 0, 0x7fffffff, false)},
       {"SeedZeroIsRandom", kFloat32, "repeat", "not repeatable",
        from_units([=](int64_t count, uint64_t seed) {
          return good_units(count, seed == 0 ? ++*calls : seed);
        })}});
}

}  // namespace

const std::vector<FaultyGenerator>& faulty_generators() {
  static const auto faults = [] {
    std::vector<FaultyGenerator> all;
    add_range_faults(all);
    add_resolution_faults(all);
    add_dependence_faults(all);
    add_seed_faults(all);
    return all;
  }();
  return faults;
}

}  // namespace opconform::testing
