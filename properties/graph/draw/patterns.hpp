// The kinds of the op `graph`: one for each sort of pattern that optimisers match.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::graph {

std::vector<CheckKind> pattern_checks();

}  // namespace opconform::graph
