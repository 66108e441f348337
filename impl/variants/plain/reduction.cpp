#include "impl/variants/plain/reduction.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "impl/variants/plain/model.hpp"

namespace opconform::impl::variants {
namespace {

// Rounded to odd, so that a second rounding gives what a single one would.
double sticky_double(int64_t value) {
  const auto nearest = static_cast<double>(value);
  const long double exact = value;
  if (nearest == exact) return nearest;
  const uint64_t toward_zero =
      std::bit_cast<uint64_t>(nearest) - (std::abs(nearest) > std::abs(exact));
  return std::bit_cast<double>(toward_zero | 1);
}

// Adds an outer axis to a list of offsets.
void repeat_along(Shape& offsets, int64_t extent, int64_t stride) {
  const auto inner = std::ssize(offsets);
  offsets.resize(inner * extent);
  for (int64_t i = inner; i < std::ssize(offsets); ++i) offsets[i] = offsets[i - inner] + stride;
}

Plan plan_of(const Request& request, const Model& model) {
  const Shape& shape = request["x"].shape;
  const Shape strides = row_major_strides(shape);
  const std::vector<bool> reduced = reduced_axes(request);
  Plan plan{{}, {0}, {0}};
  for (int64_t axis = std::ssize(shape) - 1; axis >= 0; --axis) {
    repeat_along(reduced[axis] ? plan.offsets : plan.starts, shape[axis], strides[axis]);
    if (reduced[axis] && !request.flag("keepdim")) continue;
    plan.shape.insert(plan.shape.begin(), reduced[axis] ? 1 : shape[axis]);
  }
  model.plan(request, plan);
  return plan;
}

template <class T, class Fold>
std::vector<T> fold_rows(const std::vector<T>& values, const Plan& plan, Fold fold) {
  std::vector<T> results;
  std::vector<T> row(plan.offsets.size());
  for (const int64_t start : plan.starts) {
    for (size_t i = 0; i < row.size(); ++i) row[i] = values[start + plan.offsets[i]];
    results.push_back(fold(row));
  }
  return results;
}

Array totals(const Array& x, const Plan& plan, const Model& model) {
  Array out(x.type, plan.shape);
  if (is_real(x.type)) {
    const Arithmetic in = model.arithmetic(x.type);
    out.reals = fold_rows(x.reals, plan, [&](Terms row) { return model.sum(row, in); });
  } else {
    out.integers = fold_rows(x.integers, plan, [](const Shape& row) {
      uint64_t wrapped = 0;
      for (const int64_t term : row) wrapped += term;
      return static_cast<int64_t>(wrapped);
    });
  }
  return out;
}

Results sum(Request& request, const Model& model) {
  const Array& x = request["x"];
  const Type type = request.dtype(is_real(x.type) ? x.type : model.index_type);
  Array terms = converted(x, type);
  if (request.op == "reduce_nansum") {
    std::ranges::replace_if(
        terms.reals, [](double term) { return std::isnan(term); }, 0);
  }
  return {totals(terms, plan_of(request, model), model)};
}

// As in PyTorch, a mean converts its terms no further than to float32.
Results mean(Request& request, const Model& model) {
  const Type type = request.dtype(request["x"].type);
  Array terms = converted(request["x"], type == kFloat64 ? type : kFloat32);
  terms.type = type;
  Array out = totals(terms, plan_of(request, model), model);
  const Arithmetic in = model.arithmetic(type);
  const auto count = static_cast<double>(reduced_length(request));
  for (double& real : out.reals) real = model.divide(real, count, in);
  return {out};
}

Results count(Request& request, const Model& model) {
  const Plan plan = plan_of(request, model);
  Array out = totals(converted(request["x"], kBool), plan, model);
  if (request.op == "reduce_count_nonzero") {
    out.type = model.index_type;
    return {out};
  }
  const int64_t needed = request.op == "reduce_all" ? std::ssize(plan.offsets) : 1;
  for (int64_t& trues : out.integers) trues = trues >= needed ? 1 : 0;
  return {out};
}

Results extreme(Request& request, const Model& model) {
  const Array& x = request["x"];
  const Plan plan = plan_of(request, model);
  const bool is_minimum = request.op == "reduce_min";
  Array out(x.type, plan.shape);
  if (is_real(x.type)) {
    out.reals = fold_rows(x.reals, plan, [&](Terms row) {
      if (!is_minimum) return model.maximum(row);
      for (double& real : row) real = -real;
      return -model.maximum(row);
    });
  } else {
    out.integers = fold_rows(x.integers, plan, [&](const Shape& row) {
      return is_minimum ? std::ranges::min(row) : std::ranges::max(row);
    });
  }
  return {out};
}

double plain_maximum(Terms values) {
  double greatest = -INFINITY;
  for (const double value : values) {
    if (std::isnan(value)) return value;
    greatest = std::max(greatest, value);
  }
  return greatest;
}

void validate_reduction(const Request& request) {
  const std::string& op = request.op;
  const Type input = request["x"].type;
  const bool is_empty = reduced_length(request) == 0;
  const bool gives_real = is_real(request.dtype(input));
  require(!is_empty || (op != "reduce_min" && op != "reduce_max"), "an empty axis has no extreme");
  require(op != "reduce_mean" || gives_real, "a mean needs a real input or dtype");
  require(op != "reduce_nansum" || gives_real || !is_real(input), "nansum needs a real dtype");
  require(!request.has("dtype") || op.ends_with("sum") || op == "reduce_mean",
          "only sum, nansum and mean take a dtype");
}

}  // namespace

std::vector<bool> reduced_axes(const Request& request) {
  const int64_t rank = request["x"].rank();
  const int64_t axes = std::max<int64_t>(rank, 1);
  std::vector<bool> reduced(axes, !request.has("dims"));
  if (request.has("dims")) {
    require(!request.list("dims").empty(), "dims must not be empty");
    for (const int64_t dim : request.list("dims")) {
      require(dim >= -axes && dim < axes, "a dim is out of range");
      require(!reduced[(dim + axes) % axes], "a dim is named twice");
      reduced[(dim + axes) % axes] = true;
    }
  }
  reduced.resize(rank);
  return reduced;
}

int64_t reduced_length(const Request& request) {
  int64_t length = 1;
  auto extent = request["x"].shape.begin();
  for (const bool is_reduced : reduced_axes(request)) {
    if (is_reduced) length *= *extent;
    ++extent;
  }
  return length;
}

Array converted(Array x, Type type) {
  if (x.type == type) return x;
  Array result(type, x.shape);
  if (is_real(type)) {
    const Rounder round(type);
    std::ranges::transform(x.reals, result.reals.begin(), round);
    std::ranges::transform(x.integers, result.reals.begin(), [&](int64_t value) {
      return type == kFloat64 ? static_cast<double>(value) : round(sticky_double(value));
    });
    return result;
  }
  std::ranges::transform(x.reals, result.integers.begin(), [type](double value) -> int64_t {
    if (type == kBool) return value != 0 ? 1 : 0;
    return std::abs(value) < 0x1p63 ? static_cast<int64_t>(value) : INT64_MIN;
  });
  std::ranges::transform(x.integers, result.integers.begin(),
                         [type](int64_t value) { return type == kBool && value != 0 ? 1 : value; });
  return result;
}

void add_plain_reductions(Model& model) {
  model.plan = [](const Request&, Plan&) {};
  model.maximum = plain_maximum;
  const std::map<std::string, Step> steps{{"reduce_sum", sum},     {"reduce_nansum", sum},
                                          {"reduce_mean", mean},   {"reduce_any", count},
                                          {"reduce_all", count},   {"reduce_count_nonzero", count},
                                          {"reduce_min", extreme}, {"reduce_max", extreme}};
  for (const auto& [op, step] : steps) {
    model.steps[op] = step;
    model.validators[op] = validate_reduction;
  }
}

}  // namespace opconform::impl::variants
