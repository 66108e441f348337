// Ways to make an op add up chosen numbers, with every other factor equal to 1.
#pragma once

#include <string>
#include <vector>

#include "reference/call.hpp"

namespace opconform::probe {

struct Adder {
  std::string along;  // the axis that is summed, in words
  // Given [sums, terms], a call whose first output begins with the sums.
  Call (*call)(const std::string& op, const Tensor& terms);
};

// None for an op that cannot be made to. reduce_mean divides each sum by its count.
std::vector<Adder> adders_of(const std::string& op);

Call reduction_call(const std::string& op, const Tensor& x, int64_t dim);

}  // namespace opconform::probe
