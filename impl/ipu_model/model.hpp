// A software model of the IPU's arithmetic, from public descriptions. It is not bit-equal to
// hardware: docs/reference/shipped-backends.md says what is known and what is assumed.
#pragma once

#include "impl/support/backend.hpp"

namespace opconform::impl::ipu {

// Throws Refusal for an unknown option or value.
void describe(const Options& options, Backend& backend);

}  // namespace opconform::impl::ipu
