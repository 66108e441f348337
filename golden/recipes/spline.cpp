// The spline ops and their gradients, at the shapes of PopTorch's and pytorch_spline_conv's tests.
#include "golden/recipes/recipes.hpp"

namespace opconform {
namespace {

using Arguments = std::vector<Argument>;

Tensor list_of(DType dtype, const IntList& values) {
  return Tensor::of_integers(dtype, {std::ssize(values)}, values);
}

Arguments basis_arguments(Stream& stream, DType real, int64_t edges, const IntList& kernel_size,
                          const IntList& is_open, int64_t degree) {
  int64_t splines = 1;
  for (size_t axis = 0; axis < kernel_size.size(); ++axis) splines *= degree + 1;
  return {{"pseudo", uniform_tensor(stream, real, {edges, std::ssize(kernel_size)}, 0)},
          {"grad_basis", uniform_tensor(stream, real, {edges, splines}, -1)},
          {"kernel_size", list_of(DType::kInt64, kernel_size)},
          {"is_open_spline", list_of(DType::kUInt8, is_open)},
          {"degree", degree}};
}

struct WeightingShape {
  int64_t edges, in, out, weights, splines;
};

Arguments weighting_arguments(Stream& stream, DType real, const WeightingShape& shape) {
  const auto [edges, in, out, weights, splines] = shape;
  return {{"x", uniform_tensor(stream, real, {edges, in}, 0)},
          {"weight", uniform_tensor(stream, real, {weights, in, out}, 0)},
          {"basis", uniform_tensor(stream, real, {edges, splines}, 0)},
          {"weight_index", integer_tensor(stream, DType::kInt64, {edges, splines}, 0, weights - 1)},
          {"grad_out", uniform_tensor(stream, real, {edges, out}, -1)},
          {"num_weights", weights}};
}

Arguments conv_arguments(Stream& stream, DType real, int64_t degree) {
  return {{"x", uniform_tensor(stream, real, {3, 2}, -1)},
          {"edge_index", Tensor::of_integers(DType::kInt64, {2, 4}, {0, 1, 1, 2, 1, 0, 2, 1})},
          {"pseudo", uniform_tensor(stream, real, {4, 3}, 0)},
          {"weight", uniform_tensor(stream, real, {125, 2, 4}, -1)},
          {"kernel_size", list_of(DType::kInt64, {5, 5, 5})},
          {"is_open_spline", list_of(DType::kUInt8, {1, 0, 1})},
          {"degree", degree},
          {"norm", true},
          {"root_weight", uniform_tensor(stream, real, {2, 4}, -1)},
          {"bias", uniform_tensor(stream, real, {4}, -1)},
          {"grad_out", uniform_tensor(stream, real, {3, 4}, -1)}};
}

// A recipe for each op, with a call for each set of arguments.
void add(std::vector<Recipe>& recipes, const Recipe& heading, const std::vector<std::string>& ops,
         const std::vector<Arguments>& inputs) {
  for (const std::string& op : ops) {
    Recipe& recipe = recipes.emplace_back(heading);
    for (const Arguments& arguments : inputs) recipe.calls.push_back(call_from(op, arguments));
  }
}

}  // namespace

std::vector<Recipe> spline_recipes() {
  std::vector<Recipe> recipes;
  for (const DType real : {DType::kFloat32, DType::kFloat16}) {
    Stream stream(1);
    add(recipes, {"poptorch", real, "At the shapes of PopTorch's test_spline_basis."},
        {"spline_basis", "spline_basis_backward"},
        {basis_arguments(stream, real, 6, {2, 5}, {0, 0}, 1),
         basis_arguments(stream, real, 64, {7, 1, 3}, {0, 0, 1}, 3)});
    add(recipes, {"poptorch", real, "At the shapes of PopTorch's test_spline_weighting."},
        {"spline_weighting", "spline_weighting_backward_x", "spline_weighting_backward_weight",
         "spline_weighting_backward_basis"},
        {weighting_arguments(stream, real, {6, 4, 4, 10, 8}),
         weighting_arguments(stream, real, {24, 5, 6, 3, 10})});
  }
  for (const DType real : {DType::kFloat64, DType::kFloat32, DType::kFloat16}) {
    Stream stream(2);
    add(recipes,
        {"gradcheck", real,
         "At the shapes of pytorch_spline_conv's test_spline_basis_backward_cpu, degrees 1 to 3."},
        {"spline_conv", "spline_conv_backward"},
        {conv_arguments(stream, real, 1), conv_arguments(stream, real, 2),
         conv_arguments(stream, real, 3)});
  }
  return recipes;
}

}  // namespace opconform
