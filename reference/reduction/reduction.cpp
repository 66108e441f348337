#include "reference/reduction/reduction.hpp"

#include <algorithm>
#include <functional>

#include "reference/errors.hpp"

namespace opconform::reduction {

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

Signature signature_of(const std::string& op) {
  using namespace input;
  return {
      .name = op,
      .inputs = {data("x", "*"), axes("dims").or_none(), flag("keepdim"), type("dtype").or_none()},
      .outputs = {{"out"}},
      .dtypes = all_dtypes(),
      .fold = reducer_named(op),
      .require = [](const Call& call, const Extents&, DType index) { reduction_of(call, index); },
      .result_type = std::bind_front(result_type, reducer_named(op))};
}

std::vector<bool> reduced_axes(const Call& call) {
  const int64_t rank = call.tensor("x").rank();
  return call.has("dims") ? named_axes(call.get<IntList>("dims"), rank) : std::vector(rank, true);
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
  const Grouping grouping(x.shape(), reduced, call.get<bool>("keepdim"));
  require_valid(grouping.length() > 0 || !selects(reducer), "an empty axis has no min or max");
  if (grouping.outputs() > kMaxOutputs) {
    throw UserError(fmt::format("{}: {} outputs are past the limit of {}", call.op,
                                grouping.outputs(), kMaxOutputs));
  }
  std::optional<DType> requested;
  if (call.has("dtype")) requested = dtype_named(call.get<std::string>("dtype"));
  return {reducer, &x, grouping, grouping.shape(),
          result_type(reducer, x.dtype(), requested, index_type)};
}

Enclosure enclose(Evaluator& in, const Reduction& reduction) {
  const auto& [reducer, x, over, shape, result] = reduction;
  switch (reducer) {
    case Reducer::kAny:
      return in.any(*x, over);
    case Reducer::kAll:
      return in.all(*x, over);
    case Reducer::kSum:
      return in.sum(*x, over, result);
    case Reducer::kMean:
      return in.mean(*x, over, result);
    case Reducer::kNanSum:
      return in.sum(Evaluator::without_nan(*x), over, result);
    case Reducer::kCountNonzero:
      return in.count_nonzero(*x, over, result);
    case Reducer::kMin:
      return in.min(*x, over);
    default:
      return in.max(*x, over);
  }
}

Tensor evaluate(const Reduction& reduction) {
  Evaluator exact = Evaluator::reference();
  return enclose(exact, reduction).rounded();
}

}  // namespace opconform::reduction
