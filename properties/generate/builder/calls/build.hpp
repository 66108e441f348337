// From one row of a table to a case.
#pragma once

#include "properties/generate/builder/builder.hpp"
#include "properties/generate/builder/calls/sketch.hpp"

namespace opconform::builder {

// The row's open choices are drawn, and drawn again if the row's own cannot be met with them.
Case build_case(Draw& draw, const Signature& signature, const Habits& habits, const Table& table,
                Row row);

// The sketch with the chosen values, or none if they make the call invalid.
std::optional<Call> filled(Draw& draw, const Signature& signature, const Habits& habits,
                           const Chosen& chosen, const Sketch& sketch);

}  // namespace opconform::builder
