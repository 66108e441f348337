#include "properties/random/statistics/statistic.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "properties/random/statistics/tails.hpp"

namespace opconform {
namespace {

std::string expected_count(int64_t trials, Odds odds) {
  const std::string least = fmt::format("{:.0f}", trials * odds.least);
  const std::string most = fmt::format("{:.0f}", trials * odds.most);
  return least == most ? least : least + " to " + most;
}

}  // namespace

Statistic out_of(double tried, Statistic statistic) {
  statistic.p = std::min(statistic.p * tried, 1.0);
  return statistic;
}

void add_worst(Statistics& statistics, const Statistics& candidates) {
  if (candidates.empty()) return;
  statistics.push_back(out_of(candidates.size(), std::ranges::min(candidates, {}, &Statistic::p)));
}

void append(Statistics& statistics, const Statistics& more) {
  statistics.insert(statistics.end(), more.begin(), more.end());
}

Statistic worst_count(std::string name, std::string meaning, std::span<const int64_t> counts,
                      int64_t trials, const std::function<Odds(int64_t)>& odds_of,
                      const std::function<std::string(int64_t)>& event_of) {
  int64_t worst = 0;
  double furthest = 0;
  for (int64_t i = 0; i < std::ssize(counts); ++i) {
    const double share = static_cast<double>(counts[i]) / trials;
    const Odds odds = odds_of(i);
    const double distance = divergence(share, std::clamp(share, odds.least, odds.most));
    if (distance > furthest) {
      furthest = distance;
      worst = i;
    }
  }
  return out_of(counts.size(),
                {std::move(name), binomial_tails(counts[worst], trials, odds_of(worst)),
                 fmt::format("{} of {} {}, expected about {}", counts[worst], trials,
                             event_of(worst), expected_count(trials, odds_of(worst))),
                 std::move(meaning)});
}

Verdict verdict_of(const Statistics& statistics) {
  if (statistics.empty()) return {Outcome::kInconclusive};
  const double threshold = kCaseFalseAlarms / statistics.size();
  // A battery lists its most telling statistics first.
  for (const auto& [name, p, finding, meaning] : statistics) {
    if (p > threshold) continue;
    const std::string chance = p < 1e-300 ? "p < 1e-300" : fmt::format("p = {:.1e}", p);
    return {Outcome::kFail,
            name,
            {fmt::format("{}: {}", name, finding),
             fmt::format("{}, and the threshold is {:.1e}: {}", chance, threshold, meaning)}};
  }
  return {};
}

}  // namespace opconform
