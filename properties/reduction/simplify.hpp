#pragma once

#include <vector>

#include "reference/call.hpp"

namespace opconform::reduction {

// The call with an axis fewer, or with plainer attributes.
std::vector<Call> simpler_calls(const Call& call);

}  // namespace opconform::reduction
