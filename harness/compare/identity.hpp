// What two runs must have in common for one's results to stand for the other's.
#pragma once

#include <string>
#include <utility>
#include <vector>

#include "harness/report/report.hpp"

namespace opconform {

// Each part's name, as a message would give it, and its value.
using Identity = std::vector<std::pair<std::string, std::string>>;

// What all shards of one run agree on. Paths may differ, since machines do.
Identity identity_of(const Report& report);

}  // namespace opconform
