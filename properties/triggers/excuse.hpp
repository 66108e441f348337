// The cases that a known defect accounts for: the part of a waiver that the search needs.
#pragma once

#include <vector>

#include "properties/triggers/condition.hpp"

namespace opconform {

struct Excuse {
  std::vector<Outcome> outcomes;  // any that is not a pass, if empty
  Conditions when;
  std::vector<Declaration::Rule> under;  // with these set, the replies must conform

  bool admits(Outcome outcome) const;
  // Whether it holds for every case, so long as the outcome is one of its own.
  bool is_unconditional() const { return when.empty() && under.empty(); }
  bool covers(const Case& test, const std::vector<Reply>& replies, Outcome outcome,
              const Declaration& declaration) const;
};

// From a diagnosis, "key=value" or "key=value and key=value". Throws UserError.
std::vector<Declaration::Rule> rules_of(const std::string& departure);

}  // namespace opconform
