// What results must keep beyond their intervals: the signs of zeros, and a row's bits in any batch.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::tensor {

std::vector<Law> laws();
CheckKind signed_zeros_check(const Signature& signature);
// For a backend that declares `batch_invariant`.
CheckKind batch_invariant_check(const Signature& signature);

}  // namespace opconform::tensor
