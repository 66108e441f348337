// The cases of a check. Under a cap, and for a backend that compiles, only some keep their own
// shapes. The others take one of those, with new values.
#pragma once

#include <optional>

#include "properties/generate/check.hpp"
#include "properties/search/shape_choice.hpp"

namespace opconform {

class CaseSource {
 public:
  // `cap` is that of `shapes`, which the search spends.
  CaseSource(const Check& check, const Declaration& declaration, uint64_t seed, int cap,
             const ShapeBudget& shapes);

  // None if nothing fits the budget.
  std::optional<Case> next(int index);
  // The case that came so many before the last.
  std::optional<Case> earlier(int back) const;
  // The pairs of traits that only the shapes which were left out have.
  const std::vector<std::string>& lost() const { return lost_; }

 private:
  void choose(const Declaration& declaration, size_t cap);
  int lender_to(int index) const;
  Case shortened(Case test) const;
  Case generated(int structure, int index) const;
  std::optional<Case> admitted(int structure, int index);

  const Check& check_;
  uint64_t seed_;
  const ShapeBudget& shapes_;
  size_t limit_ = 0;  // of signatures; 0 if every case keeps its own
  std::vector<Outline> outlines_;
  std::vector<int> chosen_;
  std::vector<std::string> lost_;
  std::vector<std::pair<int, int>> sent_;
};

}  // namespace opconform
