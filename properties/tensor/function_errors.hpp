// Measures a function's error in units of the last place, for the reports and for `probe`.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::tensor {

// The op's own verdicts, with their `errors` filled in.
decltype(Op::judge) judge_with_errors(const Op& op);

}  // namespace opconform::tensor
