// The laws of the random ops. Each is a pure function of a case and its outputs, so it replays.
#pragma once

#include <vector>

#include "properties/table/op.hpp"

namespace opconform {

// Each output by itself.
constexpr const char* kFitLaw = "uniform_fit";
constexpr const char* kResolutionLaw = "uniform_resolution";
constexpr const char* kNoRepeatsLaw = "uniform_no_repeats";
constexpr const char* kIndependenceLaw = "uniform_independence";
// The outputs of different seeds are independent.
constexpr const char* kSeedsLaw = "uniform_seeds";
// Calls that differ only in the values of x give the same output.
constexpr const char* kIgnoresInputLaw = "uniform_ignores_input";

std::vector<Law> random_laws();

// The case without one run of its calls, the longest runs first.
std::vector<Case> with_fewer_calls(const Case& test);
// Smaller shapes of the same rank or lower, the smallest first.
std::vector<Shape> smaller_shapes(const Shape& shape);
// The first elements of a tensor, in a shape that is no larger.
Tensor leading_elements(const Tensor& tensor, const Shape& shape);

}  // namespace opconform
