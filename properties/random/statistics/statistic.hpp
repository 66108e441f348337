// One statistical test's result, and the budget for false alarms that all of them share.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <vector>

#include "properties/random/envelope.hpp"
#include "properties/table/case.hpp"

namespace opconform {

// The chance that a whole run fails a sound generator, at any effort. Each case gets an equal part,
// and splits that equally among its statistics.
constexpr double kRunFalseAlarms = 1e-6;
constexpr int kMaxStatisticalCases = 20'000;
constexpr double kCaseFalseAlarms = kRunFalseAlarms / kMaxStatisticalCases;

struct Statistic {
  std::string name;
  // A sound generator gives this or less with at most this probability.
  double p = 1;
  std::string finding;  // what was seen, beside what was expected
  std::string meaning;  // what a failure says about the generator
};

using Statistics = std::vector<Statistic>;

// The statistic as the most extreme of that many, by the union bound.
Statistic out_of(double tried, Statistic statistic);
// Adds the most extreme of the candidates, if there are any.
void add_worst(Statistics& statistics, const Statistics& candidates);
void append(Statistics& statistics, const Statistics& more);

// The count that lies furthest from its odds. Each counts `trials` independent events.
Statistic worst_count(std::string name, std::string meaning, std::span<const int64_t> counts,
                      int64_t trials, const std::function<Odds(int64_t)>& odds_of,
                      const std::function<std::string(int64_t)>& event_of);

// For all the statistics of one case.
Verdict verdict_of(const Statistics& statistics);

}  // namespace opconform
