// What two reductions must have in common, whatever the reference says of each.
#pragma once

#include <vector>

#include "properties/generate/common_checks.hpp"

namespace opconform::reduction {

std::vector<Law> laws();

// "reversal": a result that involves no rounding does not depend on the order of the terms.
CheckKind reversal_check(int cases, CallGenerator generate);
// "scaling": doubling every term doubles a rounded sum exactly, whatever the order of additions.
CheckKind scaling_check(int cases, CallGenerator generate);

}  // namespace opconform::reduction
