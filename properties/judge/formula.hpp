// The verdict on a call of an op that is a formula.
#pragma once

#include "properties/judge/interval.hpp"
#include "reference/enclosure/evaluator.hpp"

namespace opconform {

struct Judgement {
  Verdict verdict;
  // On the route and in the rows that the backend chose. None if it got no further than their
  // forms.
  std::vector<Enclosure> results;
};

// Each element may come by any route of the formula. There is an output for each name.
Judgement judge_formula(const Formula& formula, const std::vector<std::string>& names,
                        const Call& call, const std::vector<const Tensor*>& outputs,
                        const Contract& contract, Tier tier);

// The same as an Op's judge, for an op that always gives all its results.
decltype(Op::judge) formula_judge(Formula formula, std::vector<std::string> names);

}  // namespace opconform
