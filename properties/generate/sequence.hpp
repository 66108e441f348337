// Cases that show what a backend keeps from one call to the next.
#pragma once

#include "properties/generate/common_checks.hpp"

namespace opconform {

// One shape with other values and back, another shape, the first shape again, and then one argument
// changed at a time: whichever a cache leaves out of its key, two calls differ in that alone.
Case draw_sequence(Draw& draw, const CallGenerator& generate);

}  // namespace opconform
