// Spares an elementwise op's judge the elements that repeat others.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::tensor {

// The op's own verdicts. A long call is first judged by one element for each distinct combination
// of inputs and result, and whole only if one of those is wrong.
decltype(Op::judge) judge_by_distinct_elements(const Op& op);

}  // namespace opconform::tensor
