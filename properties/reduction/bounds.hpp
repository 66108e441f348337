// The intervals of real sums and means. docs/reductions.md derives them.
#pragma once

#include <vector>

#include "properties/judge/arithmetic.hpp"
#include "properties/judge/interval.hpp"
#include "reference/reduction/reduction.hpp"

namespace opconform::reduction {

// One order of converting and adding.
struct Route {
  DType terms;    // what each element is converted to first
  DType working;  // the storage type of the arithmetic
  bool may_skip_conversion = false;
  bool converts_result = false;  // from the working type
};

// The narrowest arithmetic in which a mean may divide.
const Step& division_of(const Arithmetic& arithmetic);

std::vector<Interval> intervals_of(const Reduction& reduction, const Route& route,
                                   const Contract& contract, Tier tier);

}  // namespace opconform::reduction
