#include "golden/recipes/recipes.hpp"

#include <algorithm>

namespace opconform {

std::vector<Recipe> all_recipes() {
  std::vector<Recipe> recipes;
  for (const auto family : {spline_recipes, reduction_recipes, cluster_recipes, tensor_recipes}) {
    std::ranges::move(family(), std::back_inserter(recipes));
  }
  return recipes;
}

Tensor uniform_tensor(Stream& stream, DType real, const Shape& shape, double low) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = low + (1 - low) * stream.unit();
  return Tensor::of_reals(real, shape, values);
}

Tensor integer_tensor(Stream& stream, DType dtype, const Shape& shape, int64_t low, int64_t high) {
  std::vector<int64_t> values(element_count(shape));
  for (int64_t& value : values) value = stream.integer(low, high);
  return Tensor::of_integers(dtype, shape, values);
}

Call call_from(const std::string& op, const std::vector<Argument>& arguments) {
  Call call{op};
  for (const Parameter& parameter : op_named(op).parameters) {
    const auto given = std::ranges::find(arguments, parameter.name, &Argument::name);
    call.args.push_back(given == arguments.end() ? Argument{parameter.name} : *given);
  }
  return call;
}

}  // namespace opconform
