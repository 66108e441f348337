// What the case builder cannot read from a spline's signature: where pseudo-coordinates lie.
#pragma once

#include "properties/generate/builder/builder.hpp"

namespace opconform::spline {

builder::Habits habits_of(const Signature& signature);

}  // namespace opconform::spline
