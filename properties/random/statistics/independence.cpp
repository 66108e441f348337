// Tests of the independence of one sample's elements.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

#include "properties/random/statistics/batteries.hpp"
#include "properties/random/statistics/cells.hpp"
#include "properties/random/statistics/correlation.hpp"
#include "properties/random/statistics/repeats.hpp"
#include "properties/random/statistics/tails.hpp"

namespace opconform {
namespace {

void add_tuples(const Sample& sample, Statistics& statistics) {
  Statistics grids;
  for (const int64_t length : {2, 3, 4}) {
    std::vector<Coordinate> coordinates;
    for (int64_t i = 0; i < length; ++i) coordinates.push_back({&sample, i, length});
    append(grids, cell_statistics("tuples", "neighbouring elements do not fill their cube evenly",
                                  fmt::format("runs of {} elements of {}", length, sample.name),
                                  coordinates, sample.size() / length));
  }
  add_worst(statistics, grids);
}

bool has_equal_spacings(std::vector<uint64_t> points) {
  std::ranges::sort(points);
  std::adjacent_difference(points.begin(), points.end(), points.begin());
  std::sort(points.begin() + 1, points.end());
  return std::adjacent_find(points.begin() + 1, points.end()) != points.end();
}

// Marsaglia's birthday spacings, in blocks so that no Poisson approximation is needed. For two of a
// block's n points to repeat a spacing, one must hit one of n^2 cells that the others determine.
void add_spacings(const Sample& sample, Statistics& statistics) {
  constexpr int64_t kPoints = 1 << 13;
  constexpr int64_t kMostBlocks = 16;
  const int bits = std::min(sample.envelope.precision - 2, 21);
  const int64_t side = int64_t{1} << bits;
  const int length = 63 / bits;
  const double chance = std::pow(kPoints, 3) * std::pow(sample.envelope.in_part(side).most, length);
  const int64_t blocks = std::min(sample.size() / (kPoints * length), kMostBlocks);
  if (blocks == 0 || chance >= 1) return;

  int64_t count = 0;
  for (int64_t block = 0, flat = 0; block < blocks; ++block) {
    std::vector<uint64_t> points(kPoints);
    for (uint64_t& point : points) {
      for (int i = 0; i < length; ++i) point = point << bits | sample.part(flat++, side);
    }
    count += has_equal_spacings(std::move(points)) ? 1 : 0;
  }
  statistics.push_back(
      {"spacings", binomial_tail(count, blocks, chance),
       fmt::format("{} of {} blocks of {} repeat a spacing between their runs of {} elements, "
                   "expected at most {:.1e}",
                   count, blocks, sample.name, length, blocks * chance),
       "the samples lie on a lattice, as a linear congruential generator's do"});
}

// How many elements of each block lie in the upper half of the range.
void add_blocks(const Sample& sample, Statistics& statistics) {
  constexpr int64_t kGrowth = 8;
  const Odds odds = sample.envelope.below(0.5);
  Statistics worst;
  Statistics spreads;
  std::vector<int64_t> counts(sample.size() / kGrowth);
  for (int64_t flat = 0; flat < std::ssize(counts) * kGrowth; ++flat) {
    counts[flat / kGrowth] += sample.part(flat, 2);
  }
  for (int64_t block = kGrowth * kGrowth; block <= sample.size(); block *= kGrowth) {
    double squares = 0;
    for (int64_t i = 0; i < sample.size() / block; ++i) {
      counts[i] = std::reduce(counts.begin() + i * kGrowth, counts.begin() + (i + 1) * kGrowth);
      const double excess = std::abs(counts[i] - block / 2.0) - block * sample.envelope.slack;
      squares += std::pow(std::max(excess, 0.0), 2) / (block / 4.0);
    }
    counts.resize(sample.size() / block);
    worst.push_back(worst_count(
        "block", "one part of the output has another distribution", counts, block,
        [&](int64_t) { return odds; },
        [&](int64_t i) {
          return fmt::format("elements from element {} of {} lie in the upper half of the range",
                             i * block, sample.name);
        }));
    spreads.push_back(
        {"block spread", square_sum_tail(squares, std::ssize(counts)),
         fmt::format("the share of high elements in blocks of {} of {} has {:.3g} times the "
                     "variance that chance gives",
                     block, sample.name, squares / counts.size()),
         "elements of a block move together"});
  }
  add_worst(statistics, worst);
  add_worst(statistics, spreads);
}

// Whatever the distribution, the m elements in two adjacent parts split binomially between them,
// and come near a tie most often if the split is fair. Then no count is likelier than
// sqrt(2 / (pi m)).
Statistic evenness(const Sample& sample, int64_t block, int64_t parts) {
  int64_t pairs = 0;
  int64_t ties = 0;
  double expected = 0;
  for (int64_t start = 0; start + block <= sample.size(); start += block) {
    std::vector<int64_t> counts(parts);
    for (int64_t flat = start; flat < start + block; ++flat) ++counts[sample.part(flat, parts)];
    for (int64_t part = 0; part < parts; part += 2) {
      const auto total = static_cast<double>(counts[part] + counts[part + 1]);
      const double near = std::floor(std::sqrt(total) / 4);
      ++pairs;
      ties += std::abs(counts[part] - counts[part + 1]) <= near ? 1 : 0;
      expected += std::min((near + 1) * std::sqrt(2 / (std::numbers::pi * total)), 1.0);
    }
  }
  return {"evenness", chernoff_tail(ties, pairs, expected / pairs),
          fmt::format("in blocks of {} of {}, {} of {} pairs of adjacent bins are about equally "
                      "full, expected at most about {:.0f}",
                      block, sample.name, ties, pairs, expected),
          "the samples are spread more evenly than chance, as stratified ones are"};
}

void add_evenness(const Sample& sample, Statistics& statistics) {
  constexpr int64_t kBlock = 1 << 12;
  Statistics scales{evenness(sample, sample.size(), 128), evenness(sample, sample.size(), 1024)};
  if (sample.size() >= kBlock) scales.push_back(evenness(sample, kBlock, 16));
  add_worst(statistics, scales);
}

}  // namespace

Statistics independence_statistics(const Sample& sample) {
  constexpr int64_t kNearby = 64;
  Statistics statistics = repetition_statistics(sample);
  append(statistics, autocorrelation_statistics(sample));
  statistics.push_back(duplicates("nearby duplicates", "some elements copy their neighbours",
                                  {&sample, 1}, kNearby));
  add_spacings(sample, statistics);
  add_tuples(sample, statistics);
  add_blocks(sample, statistics);
  add_evenness(sample, statistics);
  return statistics;
}

}  // namespace opconform
