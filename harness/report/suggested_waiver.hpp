// The waiver that a failing run prints.
#pragma once

#include <string>
#include <vector>

#include "harness/report/groups.hpp"

namespace opconform {

// TOML that would waive the group, and as little else as is known how.
std::vector<std::string> waiver_to_paste(const FailureGroup& group, const Report& report);

}  // namespace opconform
