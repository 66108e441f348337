#pragma once

#include <vector>

#include "properties/table/op.hpp"
#include "reference/reduction/reduction.hpp"

namespace opconform::reduction {

// The kinds of check for one op, the cheapest first.
std::vector<CheckKind> checks_of(Reducer reducer);

}  // namespace opconform::reduction
