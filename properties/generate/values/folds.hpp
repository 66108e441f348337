// The sorts of input that the checks send. Each function fills x to suit the call's op.
#pragma once

#include "properties/generate/values/canvas.hpp"

namespace opconform::builder {

using Filler = void (*)(Canvas&);

// Small whole numbers, set so that a dropped, doubled or misplaced term changes the result.
void ordinary_values(Canvas& canvas);
// The same, with values wide enough to show lost bits as well.
void sharp_values(Canvas& canvas);
void all_ones(Canvas& canvas);
// One non-zero value throughout, which fills a counter or an integer accumulator quickly.
void counted_values(Canvas& canvas);
// From the type's whole range of normal values, or differing in the last bit alone.
void far_and_near_values(Canvas& canvas);
// Whose sums pass the end of the result type's range.
void overflowing_values(Canvas& canvas);
// Those that tell converting first from converting last, or from not at all.
void converted_values(Canvas& canvas);

// The rest are for real inputs.
void full_mantissas(Canvas& canvas);
// One full mantissa throughout, so that the roundings of a running total all err one way.
void equal_values(Canvas& canvas);
// Two terms whose sum is on, beside or far from a rounding tie.
void rounding_ties(Canvas& canvas);
void subnormal_values(Canvas& canvas);
void signed_zeros(Canvas& canvas);
void infinite_values(Canvas& canvas);
void nan_values(Canvas& canvas);

struct Sort {
  const char* name;
  Filler fill;
  int weight = 1;
  bool is_finite = true;
};

// Those that suit the fold and the type. The first convicts most faults.
std::vector<Sort> sorts_for(Fold fold, DType dtype);

}  // namespace opconform::builder
