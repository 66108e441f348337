#include "properties/table/case.hpp"

#include <algorithm>

namespace opconform {

void Verdict::merge(const Verdict& other) {
  if (other.outcome > outcome) {
    outcome = other.outcome;
    cause = other.cause;
    lines = other.lines;
  }
  worst_share = std::max(worst_share, other.worst_share);
  length = std::max(length, other.length);
  terms += other.terms;
  histogram.resize(std::max(histogram.size(), other.histogram.size()));
  for (size_t bin = 0; bin < other.histogram.size(); ++bin) histogram[bin] += other.histogram[bin];
}

}  // namespace opconform
