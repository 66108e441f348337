#include "reference/reduction/reduction.hpp"

#include <algorithm>

#include "reference/errors.hpp"
#include "reference/precise.hpp"
#include "reference/reduction/total.hpp"

namespace opconform::reduction {
namespace {

std::vector<int64_t> nonzero_counts(const Reduction& reduction) {
  return fold_exactly(*reduction.x, reduction.grouping, int64_t{0},
                      [](int64_t& count, auto term) { count += term != 0 ? 1 : 0; });
}

// A bool tensor holds `count != 0`, so this is `any` too.
Tensor count_nonzero(const Reduction& reduction) {
  return Tensor::of_integers(reduction.result, reduction.shape, nonzero_counts(reduction));
}

Tensor all(const Reduction& reduction) {
  std::vector<int64_t> counts = nonzero_counts(reduction);
  for (int64_t& count : counts) count = count == reduction.grouping.length() ? 1 : 0;
  return Tensor::of_integers(reduction.result, reduction.shape, counts);
}

template <class Number>
std::vector<Number> extremes(const Reduction& reduction, Number least, Number greatest) {
  const bool is_max = reduction.reducer == Reducer::kMax;
  return fold<Number>(*reduction.x, reduction.grouping, is_max ? least : greatest,
                      [is_max](Number& best, Number term) {
                        if (std::isnan(term) || (is_max ? term > best : term < best)) best = term;
                      });
}

Tensor extreme(const Reduction& reduction) {
  if (is_real(reduction.result)) {
    return Tensor::of_reals(reduction.result, reduction.shape,
                            extremes(reduction, -HUGE_VAL, HUGE_VAL));
  }
  const auto [least, greatest] = limits_of(reduction.result);
  return Tensor::of_integers(reduction.result, reduction.shape,
                             extremes(reduction, least, greatest));
}

// Wrapping once, at the end, gives what wrapping each term and each partial sum would.
Tensor integer_sum(const Reduction& reduction) {
  const auto add = [&](int64_t& sum, auto term) {
    if (!std::is_integral_v<decltype(term)> && !converts_to(reduction.result, term)) return;
    sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + static_cast<int64_t>(term));
  };
  return Tensor::of_integers(reduction.result, reduction.shape,
                             fold_exactly(*reduction.x, reduction.grouping, int64_t{0}, add));
}

// A sum converts each term to the result type first, and a mean does not.
Tensor real_sum(const Reduction& reduction) {
  const Tensor terms =
      reduction.reducer == Reducer::kMean ? *reduction.x : reduction.x->as(reduction.result);
  std::vector<Precise> values;
  for (const auto& total : reduction.add_up<Total<Precise>>(terms)) {
    values.push_back(total.over(reduction.divisor()));
  }
  return rounded_tensor(reduction.result, reduction.shape, values);
}

}  // namespace

const std::vector<std::string>& op_names() {
  static const std::vector<std::string> names{
      "reduce_any",    "reduce_all",           "reduce_sum", "reduce_mean",
      "reduce_nansum", "reduce_count_nonzero", "reduce_min", "reduce_max"};
  return names;
}

Reducer reducer_named(std::string_view op) {
  const auto found = std::ranges::find(op_names(), op);
  if (found == op_names().end()) throw UserError(fmt::format("{} is not a reduction", op));
  return static_cast<Reducer>(found - op_names().begin());
}

std::vector<bool> reduced_axes(const Call& call) {
  const int64_t rank = call.tensor("x").rank();
  if (!call.has("dims")) return std::vector<bool>(rank, true);
  const auto& dims = call.get<IntList>("dims");
  require_valid(!dims.empty(), "dims is an empty list; none reduces every axis");
  // A tensor of rank 0 takes the dims that one of rank 1 does.
  const int64_t axes = std::max<int64_t>(rank, 1);
  std::vector<bool> reduced(axes);
  for (const int64_t dim : dims) {
    require_valid(-axes <= dim && dim < axes, "dim {} is out of range for rank {}", dim, rank);
    const int64_t axis = dim < 0 ? dim + axes : dim;
    require_valid(!reduced[axis], "dims names axis {} twice", axis);
    reduced[axis] = true;
  }
  reduced.resize(rank);
  return reduced;
}

DType result_type(Reducer reducer, DType input, std::optional<DType> requested, DType index_type) {
  if (!adds(reducer)) {
    require_valid(!requested, "only sum, mean and nansum take a dtype");
    if (selects(reducer)) return input;
    return reducer == Reducer::kCountNonzero ? index_type : DType::kBool;
  }
  const DType result = requested.value_or(is_real(input) ? input : index_type);
  require_valid(is_real(result) || reducer != Reducer::kMean, "mean needs a real dtype, not {}",
                name_of(requested.value_or(input)));
  require_valid(is_real(result) || reducer != Reducer::kNanSum || !is_real(input),
                "nansum of {} needs a real dtype, not {}", name_of(input), name_of(result));
  return result;
}

Reduction reduction_of(const Call& call, DType index_type) {
  const Reducer reducer = reducer_named(call.op);
  const Tensor& x = call.tensor("x");
  const std::vector<bool> reduced = reduced_axes(call);
  const Grouping grouping(x.shape(), reduced);
  require_valid(grouping.length() > 0 || !selects(reducer), "an empty axis has no min or max");
  if (grouping.outputs() > kMaxOutputs) {
    throw UserError(fmt::format("{}: {} outputs are past the limit of {}", call.op,
                                grouping.outputs(), kMaxOutputs));
  }
  const bool keepdim = call.get<bool>("keepdim");
  Shape shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis] || keepdim) shape.push_back(reduced[axis] ? 1 : x.extent(axis));
  }
  std::optional<DType> requested;
  if (call.has("dtype")) requested = dtype_named(call.get<std::string>("dtype"));
  return {reducer, &x, grouping, shape, result_type(reducer, x.dtype(), requested, index_type)};
}

bool converts_to(DType integer, Wide value) {
  const auto [least, greatest] = limits_of(integer);
  return value > Wide(least) - 1 && value < Wide(greatest) + 1;
}

Tensor evaluate(const Reduction& reduction) {
  if (selects(reduction.reducer)) return extreme(reduction);
  if (reduction.reducer == Reducer::kAll) return all(reduction);
  // A sum of bools as bool is their `or`.
  if (!adds(reduction.reducer) || reduction.result == DType::kBool) return count_nonzero(reduction);
  return is_real(reduction.result) ? real_sum(reduction) : integer_sum(reduction);
}

}  // namespace opconform::reduction
