// The inputs of the generated goldens. Their results come from the reference alone.
#pragma once

#include <string>
#include <vector>

#include "properties/generate/draw.hpp"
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

std::vector<Recipe> spline_recipes();
std::vector<Recipe> reduction_recipes();
std::vector<Recipe> cluster_recipes();
std::vector<Recipe> tensor_recipes();
std::vector<Recipe> all_recipes();

// Between `low` and 1. With `low` 0 or -1 the arithmetic is exact, so every machine agrees.
Tensor uniform_tensor(Stream& stream, DType real, const Shape& shape, double low);
// Both ends included.
Tensor integer_tensor(Stream& stream, DType dtype, const Shape& shape, int64_t low, int64_t high);

// A call of the op with those of the arguments that it takes. The others of its own are none.
Call call_from(const std::string& op, const std::vector<Argument>& arguments);

}  // namespace opconform
