// Tests of a sample's distribution, whatever the order of its elements.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "properties/random/statistics/batteries.hpp"
#include "properties/random/statistics/cells.hpp"
#include "properties/random/statistics/repeats.hpp"
#include "properties/random/statistics/tails.hpp"

namespace opconform {
namespace {

// A power of (sample - 1/2), less its ideal mean.
struct Moment {
  const char* name;
  double mean;
  double variance;
  double reach;
  // Its total variation over [0, 1]. The envelope moves its mean by at most this times the slack.
  double variation;
  const char* meaning;
};

constexpr std::array<Moment, 3> kMoments{{
    {"mean", 0, 1.0 / 12, 0.5, 1, "the samples lean to one end of the range"},
    {"variance", 1.0 / 12, 1.0 / 180, 1.0 / 6, 0.5, "the samples crowd the middle or the ends"},
    {"skew", 0, 1.0 / 448, 0.125, 0.25, "the samples are lopsided about the middle of the range"},
}};

void add_moments(const Sample& sample, Statistics& statistics) {
  std::array<double, kMoments.size()> sums{};
  for (const double unit : sample.units) {
    double power = 1;
    for (double& sum : sums) sum += power *= unit - 0.5;
  }
  const auto count = static_cast<double>(sample.size());
  for (size_t i = 0; i < kMoments.size(); ++i) {
    const Moment& moment = kMoments[i];
    const double leeway = sample.envelope.slack * moment.variation;
    const double excess = std::abs(sums[i] - count * moment.mean) - count * leeway;
    const double variance = count * (moment.variance + 2 * moment.reach * leeway);
    statistics.push_back(
        {moment.name, bernstein_tails(excess, variance, moment.reach + leeway),
         fmt::format("with the range as [-0.5, 0.5), {} has the moment {:.4g}, expected {:.4g} "
                     "with a standard error of {:.2g}",
                     sample.name, sums[i] / count, moment.mean, std::sqrt(moment.variance / count)),
         moment.meaning});
  }
}

Statistic extreme(const char* name, const char* end, double distance, const Sample& sample) {
  const double nearer = sample.envelope.below(distance).least;
  return {name, std::exp(sample.size() * std::log1p(-nearer)),
          fmt::format("none of the {} elements of {} is within {:.3g} of the width from {}, "
                      "expected about {:.0f}",
                      sample.size(), sample.name, distance, end, sample.size() * nearer),
          "the samples stop short of the bound, as with a wrong scale or offset"};
}

Statistic distribution_function(const Sample& sample) {
  constexpr int64_t kParts = 256;
  std::vector<int64_t> below(kParts);
  for (int64_t flat = 0; flat < sample.size(); ++flat) ++below[sample.part(flat, kParts)];
  std::partial_sum(below.begin(), below.end(), below.begin());
  below.pop_back();
  return worst_count(
      "distribution", "the distribution is not uniform", below, sample.size(),
      [&](int64_t part) { return sample.envelope.below((part + 1.0) / kParts); },
      [&](int64_t part) {
        return fmt::format("elements of {} lie in the lowest {}/{} of the range", sample.name,
                           part + 1, kParts);
      });
}

Statistic digits(const Sample& sample) {
  constexpr int kBytes = 7;
  constexpr int kPlaces = 8 * kBytes;
  std::array<std::array<int64_t, 256>, kBytes> byte_counts{};
  for (int64_t flat = 0; flat < sample.size(); ++flat) {
    const int64_t bits = sample.part(flat, int64_t{1} << kPlaces);
    for (int byte = 0; byte < kBytes; ++byte) ++byte_counts[byte][bits >> 8 * byte & 0xff];
  }
  std::vector<int64_t> ones(sample.envelope.precision - 1);
  for (int i = 0; i < std::ssize(ones); ++i) {
    const int bit = kPlaces - 1 - i;
    for (int value = 0; value < 256; ++value) {
      ones[i] += (value >> bit % 8 & 1) * byte_counts[bit / 8][value];
    }
  }
  return worst_count(
      "digits", "a random bit is missing, stuck or biased", ones, sample.size(),
      [&](int64_t i) { return sample.envelope.digit(static_cast<int>(i + 1)); },
      [&](int64_t i) {
        return fmt::format("elements of {} have the digit worth 2^-{} of the range set",
                           sample.name, i + 1);
      });
}

}  // namespace

Statistics fit_statistics(const Sample& sample) {
  const auto [least, greatest] = std::ranges::minmax(sample.units);
  Statistics statistics{extreme("minimum", "low", least, sample),
                        extreme("maximum", "high", 1 - greatest, sample)};
  add_moments(sample, statistics);
  statistics.push_back(distribution_function(sample));
  const std::array whole{Coordinate{&sample}};
  add_worst(statistics, cell_statistics("bins", "the distribution has a hole or a spike",
                                        "elements of " + sample.name, whole, sample.size()));
  statistics.push_back(echoes(sample));
  return statistics;
}

Statistics resolution_statistics(const Sample& sample) {
  return {digits(sample),
          duplicates("distinct values", "the samples take too few values for their type",
                     {&sample, 1}, sample.size())};
}

}  // namespace opconform
