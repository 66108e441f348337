#pragma once

#include <vector>

#include "properties/table/op.hpp"

namespace opconform {

// Those of both random ops.
std::vector<CheckKind> uniform_checks();
// Those of random_uniform_like alone.
std::vector<CheckKind> like_checks();
// With the case builder's shapes and views.
std::vector<CheckKind> crossed_uniform_checks(bool like);

}  // namespace opconform
