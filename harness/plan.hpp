// Which checks a run holds.
#pragma once

#include <string>
#include <vector>

#include "golden/case_file.hpp"
#include "properties/backend.hpp"
#include "properties/check.hpp"

namespace opconform {

struct Selection {
  std::vector<std::string> ops;     // globs; empty for all
  std::vector<std::string> checks;  // globs of whole names; empty for all
  std::vector<DType> dtypes;        // empty for the backend's own
  Effort effort = Effort::kStandard;
};

// The goldens and the generated checks, by op and type. Those of an op or a type that the backend
// lacks are included. Throws UserError if a glob matches nothing.
std::vector<Check> plan_checks(const BackendInfo& backend, const Declaration& declaration,
                               const Selection& selection, const std::vector<CaseFile>& goldens);

// The goldens that ship with the binary, read once.
const std::vector<CaseFile>& installed_goldens();

}  // namespace opconform
