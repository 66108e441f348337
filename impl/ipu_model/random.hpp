// The software model of the IPU's uniform generator.
#pragma once

#include "impl/support/backend.hpp"

namespace opconform::impl::ipu {

// random_uniform and random_uniform_like.
void add_random_ops(Backend& backend);

}  // namespace opconform::impl::ipu
