#include "properties/table/case.hpp"

#include <algorithm>

namespace opconform {

void FunctionErrors::merge(const FunctionErrors& other) {
  budget = std::max(budget, other.budget);
  for (const auto& [binade, error] : other.by_binade) {
    Worst& known = by_binade.emplace(binade, error).first->second;
    if (error.ulps > known.ulps) known = error;
  }
}

const FunctionErrors::Worst& FunctionErrors::worst() const {
  return std::ranges::max_element(by_binade, {},
                                  [](const auto& entry) { return entry.second.ulps; })
      ->second;
}

void Verdict::merge(const Verdict& other) {
  if (other.outcome > outcome) {
    outcome = other.outcome;
    cause = other.cause;
    lines = other.lines;
  }
  worst_share = std::max(worst_share, other.worst_share);
  length = std::max(length, other.length);
  terms += other.terms;
  errors.merge(other.errors);
  histogram.resize(std::max(histogram.size(), other.histogram.size()));
  for (size_t bin = 0; bin < other.histogram.size(); ++bin) histogram[bin] += other.histogram[bin];
}

}  // namespace opconform
