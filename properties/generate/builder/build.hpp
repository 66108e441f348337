// From one row of a table to a case.
#pragma once

#include "properties/generate/builder/builder.hpp"

namespace opconform::builder {

// The row's open choices are drawn, and drawn again if the row's own cannot be met with them.
Case build_case(Draw& draw, const Signature& signature, const Habits& habits, const Table& table,
                Row row);

}  // namespace opconform::builder
