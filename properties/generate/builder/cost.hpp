// What a call will cost to make, send and judge.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"

namespace opconform::builder {

// In terms. The call says which tensors are given. `least_input` is the fewest positions that a
// window needs, or 0.
int64_t cost_of(const Signature& signature, const Call& call, Extents extents, int64_t least_input);

}  // namespace opconform::builder
