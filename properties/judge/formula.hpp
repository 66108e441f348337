// The verdict on a call of an op that is a formula.
#pragma once

#include "properties/judge/interval.hpp"
#include "reference/enclosure/evaluator.hpp"

namespace opconform {

struct Judgement {
  Verdict verdict;
  // Of each result, on the route and in the rows that the backend chose. Empty if it got no further
  // than the results' forms, and for a result that is a tensor given bit for bit.
  std::vector<std::vector<Interval>> intervals;
};

// Each element may come by any route of the formula. There is an output for each name.
Judgement judge_formula(const Formula& formula, const std::vector<std::string>& names,
                        const Call& call, const std::vector<const Tensor*>& outputs,
                        const Contract& contract, Tier tier);

// The same as an Op's judge, for an op that always gives all its results.
decltype(Op::judge) formula_judge(Formula formula, std::vector<std::string> names);

}  // namespace opconform
