// Conditions on a case, each decided from the case alone (docs/reference/gate-file.md).
#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/table/case.hpp"

namespace opconform {

// All that conditions ask of a case. What holds of one of its calls holds of the case.
struct Facts {
  std::set<std::string> statements;      // such as "view", "dtype given" or "keepdim = true"
  std::map<std::string, int64_t> sizes;  // n, rank and elements

  static Facts of(const Case& test, const Declaration& declaration);
};

struct Condition {
  std::string subject;  // a statement, which may end in a glob, or the name of a size
  int64_t least = -1;   // of a size
  bool negated = false;

  // In any letter case and spacing. Throws UserError, listing the conditions.
  static Condition parse(std::string_view text);
  std::string text() const;
  bool is_size() const { return least >= 0; }
  bool holds(const Facts& facts) const;
  bool operator==(const Condition&) const = default;
};

using Conditions = std::vector<Condition>;

bool all_hold(const Conditions& conditions, const Facts& facts);
std::vector<std::string> texts_of(const Conditions& conditions);

struct NamedCondition {
  std::string_view name;
  // Whether shrinking tries to take it away, so that a shrunk case which has it needs it.
  bool is_tested;
};

// The conditions that are neither a size nor about one argument.
const std::vector<NamedCondition>& named_conditions();

}  // namespace opconform
