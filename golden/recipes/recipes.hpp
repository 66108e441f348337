// The inputs of the generated goldens. Their results come from the reference alone.
#pragma once

#include <string>
#include <vector>

#include "reference/call.hpp"

namespace opconform {

// It becomes generated/<op>-<dtype>-<name>.json.
struct Recipe {
  std::string name;
  DType dtype;
  std::string note;
  std::vector<Call> calls;  // of one op
  std::string kind = "golden";
};

inline std::vector<Recipe> all_recipes() { return {}; }

}  // namespace opconform
