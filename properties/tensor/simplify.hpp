// Simpler calls of an op of set 2, by the roles of its inputs.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::tensor {

// Some may be invalid.
std::vector<Call> simpler_calls(const Call& call);

}  // namespace opconform::tensor
