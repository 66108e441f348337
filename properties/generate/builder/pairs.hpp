// Which pairs of choices a check's cases reached, for the reports.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "properties/generate/check.hpp"

namespace opconform::builder {

// As CheckKind::pairs names a pair.
std::string pair_text(const std::string& first, const std::string& second);

struct PairCoverage {
  int reached = 0;
  std::vector<std::string> missed;

  int64_t planned() const { return reached + std::ssize(missed); }
};

class PairTally {
 public:
  explicit PairTally(const Check& check);

  void add(const Case& test);
  // Of the pairs that the check is to reach.
  PairCoverage coverage() const;

 private:
  std::set<std::string> missing_;
  int reached_ = 0;
};

}  // namespace opconform::builder
