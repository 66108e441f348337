#pragma once

#include <vector>

#include "reference/call.hpp"

namespace opconform::spline {

// Valid calls with fewer dimensions, a lower degree, a smaller kernel or fewer options. These
// change several tensors' shapes together, which cutting one axis cannot.
std::vector<Call> simpler_calls(const Call& call);

}  // namespace opconform::spline
