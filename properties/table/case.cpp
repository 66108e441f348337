#include "properties/table/case.hpp"

#include <algorithm>
#include <cmath>

namespace opconform {

int FunctionErrors::binade_of(double input) {
  if (input == 0) return 0;
  const int binade =
      std::clamp(std::ilogb(input), kLeastExponent, kGreatestExponent) - kLeastExponent + 1;
  return input < 0 ? -binade : binade;
}

bool FunctionErrors::is_inaccuracy(DType real) const {
  const double half = std::ldexp(1, format_of(real).precision / 2);
  return worst().ulps > 1 && std::ranges::all_of(by_binade, [=](const auto& entry) {
           return entry.second.ulps <= half || entry.second.absolute <= 1 / half;
         });
}

void FunctionErrors::merge(const FunctionErrors& other) {
  budget = std::max(budget, other.budget);
  for (const auto& [binade, error] : other.by_binade) {
    Worst& known = by_binade.emplace(binade, error).first->second;
    const double absolute = std::max(known.absolute, error.absolute);
    if (error.ulps > known.ulps) known = error;
    known.absolute = absolute;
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
