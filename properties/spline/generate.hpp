// Generated spline calls: sizes, filled with one sort of value.
#pragma once

#include "properties/spline/sizes.hpp"

namespace opconform::spline {

enum class Values {
  kFull,        // signed, with every mantissa bit in use
  kSparseFull,  // the same, with two non-zero positions along the longest sum
  kExact,       // small integers, as sparse as an exact sum needs
  kPositive,    // so that a narrow accumulator stalls
  kEqual,       // one full mantissa in each tensor, so that a sum's roundings all err one way
  kCancelling,  // exact, with partial sums far above the result
  kKnots,       // exact or full, with pseudo-coordinates on and beside knots
};

Call generate_call(Draw& draw, const Sizes& sizes, Values values);

// The real tensors of a call, pseudo aside: those that its results are linear in.
std::vector<Tensor*> factors_of(Call& call);

}  // namespace opconform::spline
