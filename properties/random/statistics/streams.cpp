// Tests of the independence of several samples: of other seeds, nodes or runs.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/random/statistics/batteries.hpp"
#include "properties/random/statistics/cells.hpp"
#include "properties/random/statistics/correlation.hpp"
#include "properties/random/statistics/repeats.hpp"
#include "properties/random/statistics/tails.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

// Up to this many streams, every pair and triple is tested in full.
constexpr size_t kFewStreams = 5;

Statistic aligned_correlation(std::span<const Sample> streams) {
  constexpr int64_t kMostProducts = 1 << 24;
  const int64_t pairs = std::ssize(streams) * (std::ssize(streams) - 1) / 2;
  Statistic worst{"stream correlation", 1, {}, "the streams are related"};
  for (auto given = streams.begin(); given != streams.end(); ++given) {
    for (auto fresh = given + 1; fresh != streams.end(); ++fresh) {
      const int64_t count = std::min({given->size(), fresh->size(), kMostProducts / pairs});
      const auto [coefficient, p] = correlation_of(*given, *fresh, {0, 1, 0, count});
      if (p >= worst.p) continue;
      worst.p = p;
      worst.finding = fmt::format(
          "{} and {} have the correlation {:.3g}, expected 0 with a standard error of {:.2g}",
          given->name, fresh->name, coefficient, 1 / std::sqrt(count));
    }
  }
  return out_of(pairs, worst);
}

// A generator that is not warmed up starts alike from every small seed.
Statistic position_mean(std::span<const Sample> streams) {
  const int64_t size = shortest_size(streams);
  std::vector<double> sums(size);
  for (const Sample& stream : streams) {
    for (int64_t flat = 0; flat < size; ++flat) sums[flat] += stream.units[flat] - 0.5;
  }
  const auto worst = std::ranges::max_element(sums, {}, [](double sum) { return std::abs(sum); });
  const Envelope envelope = envelope_of_all(streams);
  const auto count = static_cast<double>(streams.size());
  return out_of(size, {"position mean",
                       bernstein_tails(std::abs(*worst) - count * envelope.slack,
                                       count * envelope.mean_square(), 0.5 + envelope.slack),
                       fmt::format("over {} outputs, element {} averages {:.3g} of the range, "
                                   "expected 0.5 with a standard error of {:.2g}",
                                   count, worst - sums.begin(), 0.5 + *worst / count,
                                   1 / std::sqrt(12 * count)),
                       "that element is not uniform across streams"});
}

void add_joint_statistics(std::span<const Sample> streams, Statistics& statistics) {
  Statistics shifts;
  Statistics grids;
  for (unsigned members = 0; members < 1U << streams.size(); ++members) {
    if (std::popcount(members) != 2 && std::popcount(members) != 3) continue;
    std::vector<Coordinate> coordinates;
    std::string names;
    int64_t points = kMaxElements;
    for (size_t i = 0; i < streams.size(); ++i) {
      if ((members >> i & 1) == 0) continue;
      coordinates.push_back({&streams[i]});
      names += (names.empty() ? "" : ", ") + streams[i].name;
      points = std::min(points, streams[i].size());
    }
    if (coordinates.size() == 2) {
      shifts.push_back(shifted_correlation(*coordinates[0].sample, *coordinates[1].sample));
    }
    append(grids, cell_statistics("joint distribution", "some of the streams predict another",
                                  "points (" + names + ")", coordinates, points));
  }
  add_worst(statistics, shifts);
  add_worst(statistics, grids);
  statistics.push_back(
      duplicates("shared values", "the streams draw on the same values", streams, kMaxElements));
}

}  // namespace

Statistics stream_statistics(std::span<const Sample> streams) {
  if (std::ssize(streams) > kMaxStreams) {
    throw UserError(fmt::format("{} random outputs in one case are past the limit of {}",
                                streams.size(), kMaxStreams));
  }
  if (streams.size() < 2) return {};
  Statistics statistics{
      repeated_stretch("shared stretch", "streams that should differ are the same, or overlap",
                       streams),
      aligned_correlation(streams)};
  append(statistics, frozen_positions(streams));
  statistics.push_back(position_mean(streams));
  if (streams.size() <= kFewStreams) add_joint_statistics(streams, statistics);
  return statistics;
}

}  // namespace opconform
