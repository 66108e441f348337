// Terms for real sums and means whose bound is zero, or less than any one term.
#pragma once

#include "properties/reduction/canvas.hpp"

namespace opconform::reduction {

// Small whole multiples of one quantum, with a total small enough for the result type to show a
// change of one. Where the contract leaves no room for every term, most are zero.
void fill_visible_terms(Canvas& canvas);

// Terms that carry partial sums to the accumulator's last bit, and then cancel.
void fill_cancelling_terms(Canvas& canvas);

}  // namespace opconform::reduction
