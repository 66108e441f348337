// The verdict on one reduction call.
#pragma once

#include <vector>

#include "properties/table/op.hpp"

namespace opconform::reduction {

// The call is a valid one of any reduce_* op.
Verdict judge_call(const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                   Tier tier);

}  // namespace opconform::reduction
