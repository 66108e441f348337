// What makes a verdict mean less than it seems to.
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace opconform {

// The report's own, and then those that its checks and waivers call for.
std::vector<Notice> notices_of(const Report& report);
// Each as "NOTE: ...".
std::vector<std::string> notice_lines(const Report& report);

}  // namespace opconform
