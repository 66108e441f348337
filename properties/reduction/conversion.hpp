// How far a backend's terms may lie from the correctly rounded ones, before it adds any.
#pragma once

#include <vector>

#include "reference/contract.hpp"
#include "reference/reduction/reduction.hpp"

namespace opconform::reduction {

// Over the terms of one output.
struct Doubt {
  Wide spread = 0;      // the sum of each term's furthest admissible distance
  int32_t revived = 0;  // terms that round to zero, but need not
  // Some term may overflow this way, or may not.
  bool upward = false;
  bool downward = false;
};

// For x converted to `real` (or, if `optional`, left as it is), and for flushed inputs. Empty if
// there can be no doubt.
std::vector<Doubt> doubts_of(const Reduction& reduction, DType real, bool optional,
                             const Contract& contract);

// The magnitude below which the contract lets a value of this type read as zero.
double flush_threshold(DType dtype, const Contract& contract);

}  // namespace opconform::reduction
