// The parts of the plain reductions that variants build on.
#pragma once

#include "impl/variants/plain/request.hpp"

namespace opconform::impl::variants {

// For each axis of x, whether it is reduced. Throws Refusal for invalid dims.
std::vector<bool> reduced_axes(const Request& request);
// The elements behind each element of the result.
int64_t reduced_length(const Request& request);

// Reals round to nearest, or are cut toward zero for an integer type. Integers wrap when stored.
Array converted(Array x, Type type);

}  // namespace opconform::impl::variants
