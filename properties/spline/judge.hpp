#pragma once

#include <vector>

#include "properties/judge/interval.hpp"

namespace opconform::spline {

struct Judgement {
  Verdict verdict;
  // Of each real result, in the cells that the backend chose. Empty if it got no further than the
  // results' forms.
  std::vector<std::vector<Interval>> intervals;
};

Judgement judge_call(const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                     Tier tier);

}  // namespace opconform::spline
