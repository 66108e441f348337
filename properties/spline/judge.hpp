#pragma once

#include "properties/judge/formula.hpp"

namespace opconform::spline {

Judgement judge_call(const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                     Tier tier);

}  // namespace opconform::spline
