// Tells a wrong range from what it looks like to the other tests.
#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "properties/random/statistics/batteries.hpp"
#include "properties/random/statistics/repeats.hpp"

namespace opconform {
namespace {

// Streams that repeat each other would make one unlucky draw count many times.
int64_t distinct_values(std::span<const Sample> samples) {
  std::vector<double> units;
  for (const Sample& sample : samples) {
    units.insert(units.end(), sample.units.begin(), sample.units.end());
  }
  std::ranges::sort(units);
  return std::unique(units.begin(), units.end()) - units.begin();
}

Verdict judge_coverage(std::span<const Sample> samples) {
  double least = 1;
  double greatest = 0;
  int64_t count = 0;
  for (const Sample& sample : samples) {
    least = std::min(least, std::ranges::min(sample.units));
    greatest = std::max(greatest, std::ranges::max(sample.units));
    count += sample.size();
  }
  const double missed = envelope_of_all(samples).below(std::max(least, 1 - greatest)).least;
  const auto judge_as = [&](int64_t draws) {
    return verdict_of({out_of(
        2, {"range", std::exp(draws * std::log1p(-missed)),
            fmt::format("all {} samples lie from {:.3g} to {:.3g} of the way from low to high, "
                        "expected 0 to 1",
                        count, least, greatest),
            "the samples miss part of the range, as with a wrong scale or offset"})});
  };
  return judge_as(count).failed() ? judge_as(distinct_values(samples)) : Verdict{};
}

}  // namespace

Verdict verdict_on(std::span<const Sample> samples, const Statistics& statistics) {
  const Verdict verdict = verdict_of(statistics);
  if (!verdict.failed() || verdict.cause == "minimum" || verdict.cause == "maximum") return verdict;
  const Verdict coverage = judge_coverage(samples);
  return coverage.failed() ? coverage : verdict;
}

}  // namespace opconform
