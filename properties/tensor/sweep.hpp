// Checks that go through the values of an elementwise op's inputs, in the plainest shapes.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::tensor {

// "sweep", and "large" for a function or a cast. None, unless the op is elementwise.
std::vector<CheckKind> sweep_checks(const Signature& signature);

}  // namespace opconform::tensor
