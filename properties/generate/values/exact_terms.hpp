// Terms for real sums and means whose bound is zero, or less than any one term.
#pragma once

#include "properties/generate/values/canvas.hpp"

namespace opconform::builder {

// Small whole multiples of one quantum, with a total small enough for the result type to show a
// change of one. Where the contract leaves no room for every term, most are zero.
void fill_visible_terms(Canvas& canvas);

// Puts among a sum's visible terms one that fills the type's mantissa, and a large pair that
// cancels. The sum stays exact, and now shows a narrowed term, accumulator or result too.
void widen_terms(Canvas& canvas);

// Terms that carry partial sums to the accumulator's last bit, and then cancel.
void fill_cancelling_terms(Canvas& canvas);

}  // namespace opconform::builder
