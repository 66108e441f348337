// The verdict on a large call: the ordinary judge's on its model, with the extremes of its results.
#pragma once

#include "properties/judge/judge.hpp"

namespace opconform::large {

// The cause of an inconclusive verdict on a case that memory could not hold.
constexpr const char* kNoMemory = "no memory";

// The call has a recipe, and an answer holds digests.
Verdict judge(const Call& call, const Reply& reply, const Declaration& declaration, Oracle oracle);

// Empty, unless the contract has no way to state the call or its result.
std::string why_unfit(const Call& call, const Contract& contract);

}  // namespace opconform::large
