#pragma once

#include "properties/probe/probing.hpp"
#include "reference/signature.hpp"

namespace opconform::tensor {

// For a product of two matrices, and null for any other op.
std::shared_ptr<const Probing> probing_of(const Signature& signature);

}  // namespace opconform::tensor
