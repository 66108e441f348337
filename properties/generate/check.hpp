// A check: one kind of case for one op and type, under the name that selects, waives and reports.
#pragma once

#include <string>
#include <vector>

#include "properties/table/op.hpp"

namespace opconform {

constexpr uint64_t kDefaultSeed = 1;

struct Check {
  Setting setting;
  CheckKind kind;
  int count;  // of cases, at this effort

  // op/dtype/kind
  std::string name() const;
};

// The generated checks that apply in this setting.
std::vector<Check> checks_for(const Setting& setting);
// A check that runs these cases as they are, at every effort.
Check check_of_cases(const Setting& setting, std::string kind, std::string purpose,
                     std::vector<Case> cases);

// Depends on the check, the seed and the index alone, so no selection or sharding changes a case.
// The case is fitted to the check's contract.
Case generate_case(const Check& check, uint64_t seed, int index);
// The structure of case `structure_index` with the values of case `index`.
Case generate_case(const Check& check, uint64_t seed, int structure_index, int index);

}  // namespace opconform
