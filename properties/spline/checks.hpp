#pragma once

#include <vector>

#include "properties/table/op.hpp"

namespace opconform::spline {

// The kinds of op set 1.
std::vector<CheckKind> checks_of(const Signature& signature);

}  // namespace opconform::spline
