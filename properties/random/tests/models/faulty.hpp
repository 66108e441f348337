// Generators with one fault each, and the statistic or exact check that is meant for it.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reference/random/uniform.hpp"

namespace opconform::testing {

struct FaultyGenerator {
  std::string name;
  DType dtype;
  std::string kind;   // of the check that must fail
  std::string cause;  // of its verdict
  std::function<std::vector<double>(const Uniform&, uint64_t seed)> draw;
};

const std::vector<FaultyGenerator>& faulty_generators();

}  // namespace opconform::testing
