// The judge of an op whose indices may point at any of equal elements.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::tensor {

// The op's results are values in order, and their indices along the named axis.
decltype(Op::judge) judge_with_free_ties(const Op& op);

}  // namespace opconform::tensor
