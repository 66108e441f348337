// Calls with values at the edges of their type, and calls outside the ops' domain.
#pragma once

#include "properties/generate/draw.hpp"

namespace opconform::spline {

// Factors scaled down to subnormals, up to overflow, or one each way.
Call generate_range_call(Draw& draw);
// Magnitudes far apart along one axis, which a scale shared by a tensor or a block cannot hold.
Call generate_uneven_call(Draw& draw);
// A NaN or an infinity in one factor.
Call generate_special_call(Draw& draw);
Call generate_edgeless_call(Draw& draw);
Call generate_invalid_call(Draw& draw);

}  // namespace opconform::spline
