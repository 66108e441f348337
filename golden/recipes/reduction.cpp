// The reductions, at the shapes and axes of PopTorch's tests.
#include <cmath>

#include "golden/recipes/recipes.hpp"

namespace opconform {
namespace {

constexpr int64_t kRows = 32;
constexpr int64_t kColumns = 128;

std::string note_on(const std::string& test) { return "At the shapes of PopTorch's " + test + "."; }

// Over all axes, the first, the last, and `several` if there are any.
std::vector<Call> over_axes(const std::string& op, const Tensor& x, const IntList& several = {},
                            bool keepdim = false, const Value& dtype = None{}) {
  std::vector<Value> axes{None{}, IntList{0}, IntList{-1}};
  if (!several.empty()) axes.emplace_back(several);
  std::vector<Call> calls;
  for (const Value& dims : axes) {
    calls.push_back({op, {{"x", x}, {"dims", dims}, {"keepdim", keepdim}, {"dtype", dtype}}});
  }
  return calls;
}

// Random values would give one answer in every row and column, so one of each gets `value`.
Recipe truth_recipe(const std::string& op, int64_t value) {
  Stream stream(3);
  Tensor x = integer_tensor(stream, DType::kInt64, {kRows, kColumns}, 0, 2);
  const int64_t row = stream.integer(0, kRows - 1);
  const int64_t column = stream.integer(0, kColumns - 1);
  for (int64_t flat = 0; flat < x.size(); ++flat) {
    if (flat / kColumns == row || flat % kColumns == column) x.set_integer(flat, value);
  }
  return {"poptorch", DType::kInt64, note_on("test_any_all"), over_axes(op, x)};
}

Recipe sum_recipe(const std::string& op, DType real) {
  Stream stream(4);
  return {"poptorch", real, note_on("test_sum_mean"),
          over_axes(op, uniform_tensor(stream, real, {kRows, kColumns}, 0)),
          real == DType::kFloat16 ? "golden_long" : "golden"};
}

Recipe count_recipe() {
  Stream stream(5);
  const Tensor x = integer_tensor(stream, DType::kInt64, {2, 3, 4, 5}, 0, 9);
  return {"poptorch", DType::kInt64, note_on("test_count_nonzero"),
          over_axes("reduce_count_nonzero", x, {1, 2})};
}

Recipe nansum_recipe(DType result) {
  Stream stream(6);
  Tensor x = uniform_tensor(stream, DType::kFloat32, {10, 10}, 0);
  for (int64_t flat = 0; flat < x.size(); ++flat) {
    if (stream.chance(0.5)) x.set_real(flat, NAN);
  }
  const std::string dtype(name_of(result));
  Recipe recipe{"poptorch-to-" + dtype, DType::kFloat32, note_on("test_nansum")};
  recipe.kind = result == x.dtype() ? "golden_special" : "golden_special_dtype";
  for (const bool keepdim : {true, false}) {
    for (const Call& call : over_axes("reduce_nansum", x, {0, 1}, keepdim, dtype)) {
      recipe.calls.push_back(call);
    }
  }
  return recipe;
}

Recipe whole_range_recipe(const std::string& op, DType integer) {
  Stream stream(7);
  const int64_t largest = limits_of(integer).second;
  return {"whole-range", integer,
          "Integers from their whole range, in rows one longer than a vector of any usual width.",
          over_axes(op, integer_tensor(stream, integer, {5, 65}, -largest - 1, largest)),
          "golden_range"};
}

}  // namespace

std::vector<Recipe> reduction_recipes() {
  using enum DType;
  return {truth_recipe("reduce_any", 0),
          truth_recipe("reduce_all", 2),
          sum_recipe("reduce_sum", kFloat32),
          sum_recipe("reduce_sum", kFloat16),
          sum_recipe("reduce_mean", kFloat32),
          sum_recipe("reduce_mean", kFloat16),
          count_recipe(),
          nansum_recipe(kFloat32),
          nansum_recipe(kFloat16),
          whole_range_recipe("reduce_min", kInt32),
          whole_range_recipe("reduce_min", kInt64),
          whole_range_recipe("reduce_max", kInt32),
          whole_range_recipe("reduce_max", kInt64)};
}

}  // namespace opconform
