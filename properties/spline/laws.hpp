// Linear relations among results, which need no reference value and so test the reference too.
#pragma once

#include <vector>

#include "properties/table/op.hpp"

namespace opconform::spline {

std::vector<Law> laws();

// The op that a backward op is the gradient of.
std::string forward_of(const std::string& op);

}  // namespace opconform::spline
