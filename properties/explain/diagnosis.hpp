#pragma once

#include <string>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/table/case.hpp"

namespace opconform {

// The single departures from the declaration under which these replies would pass, the mildest of
// each key; failing any, storage arithmetic and accumulation together. One that only makes the
// case inconclusive explains nothing, and is listed only if `weakest` asks for it.
std::vector<std::string> conforming_departures(const Case& test, const std::vector<Reply>& replies,
                                               const Declaration& declaration,
                                               Outcome weakest = Outcome::kPass);

}  // namespace opconform
