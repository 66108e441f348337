// Cases that show what a backend keeps from one call to the next.
#pragma once

#include "properties/common_checks.hpp"

namespace opconform {

// One shape with other values, another shape, the first shape again, and then one argument changed
// at a time: whichever a cache leaves out of its key, some pair of calls differs in that alone.
Case draw_sequence(Draw& draw, const CallGenerator& generate);

}  // namespace opconform
