// The rewrites that a correct optimiser may make. Each is an identity of real arithmetic that keeps
// NaN, the wrapping of integers, and the rounding of a cast to an integer and of `quantize`.
#pragma once

#include "impl/variants/rewriting/optimiser.hpp"

namespace opconform::impl::variants::rewriting {

struct Rewrite {
  Value (*rule)(In node);
  // Nodes that the rule replaces, one for each of its branches.
  Outputs (*examples)();
};

struct Pass {
  const char* name;
  const char* description;
  std::vector<Rewrite> rewrites;
};

std::vector<Pass> algebra_passes();
std::vector<Pass> movement_passes();
std::vector<Pass> layer_passes();
std::vector<Pass> precision_passes();
// In the order in which the optimiser that has them all runs them.
std::vector<Pass> all_passes();

// The type in which a kernel computes on values of x's real type.
inline Type arithmetic_type(In x) { return x.type() == kFloat64 ? kFloat64 : kFloat32; }

}  // namespace opconform::impl::variants::rewriting
