// The waiver that a failing run prints.
#pragma once

#include <string>
#include <vector>

#include "harness/report/groups.hpp"

namespace opconform {

struct SuggestedWaiver {
  std::vector<std::string> checks;
  Conditions when;
  std::vector<std::string> under;
  Status status = Status::kFail;
  std::string witness;  // a case file, or empty
  std::string reason;

  // Otherwise it covers whatever else gives its checks that status.
  bool names_defect() const { return !when.empty() || !under.empty(); }
  // The TOML below its [[waiver]], for the gate file at this path.
  std::vector<std::string> keys(const std::string& gate) const;
};

// It waives the group, and as little else as is known how.
SuggestedWaiver suggest_waiver(const FailureGroup& group, const Report& report);
// The same as TOML.
std::vector<std::string> waiver_to_paste(const FailureGroup& group, const Report& report);

}  // namespace opconform
