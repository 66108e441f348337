#include "properties/generate/builder/pairs.hpp"

namespace opconform::builder {

std::string pair_text(const std::string& first, const std::string& second) {
  return first + " & " + second;
}

PairTally::PairTally(const Check& check) {
  if (!check.kind.pairs) return;
  for (std::string& pair : check.kind.pairs(check.setting)) missing_.insert(std::move(pair));
}

void PairTally::add(const Case& test) {
  for (size_t second = 1; second < test.choices.size() && !missing_.empty(); ++second) {
    for (size_t first = 0; first < second; ++first) {
      reached_ +=
          static_cast<int>(missing_.erase(pair_text(test.choices[first], test.choices[second])));
    }
  }
}

PairCoverage PairTally::coverage() const { return {reached_, {missing_.begin(), missing_.end()}}; }

}  // namespace opconform::builder
