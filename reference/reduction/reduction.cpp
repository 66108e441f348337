#include "reference/reduction/reduction.hpp"

#include <algorithm>
#include <functional>

#include "reference/errors.hpp"

namespace opconform::reduction {

namespace {

struct Definition {
  std::string_view name;
  Reducer reducer;
  Enclosure (*formula)(Evaluator& in, const Tensor& x, const Grouping& over, DType result);
};

// clang-format off
constexpr Definition kDefinitions[] = {
  {"reduce_any", Reducer::kAny, [](auto& in, auto& x, auto& over, DType) { return in.any(x, over); }},
  {"reduce_all", Reducer::kAll, [](auto& in, auto& x, auto& over, DType) { return in.all(x, over); }},
  {"reduce_sum", Reducer::kSum, [](auto& in, auto& x, auto& over, DType as) { return in.sum(x, over, as); }},
  {"reduce_mean", Reducer::kMean, [](auto& in, auto& x, auto& over, DType as) { return in.mean(x, over, as); }},
  {"reduce_nansum", Reducer::kNanSum, [](auto& in, auto& x, auto& over, DType as) { return in.sum(in.without_nan(x), over, as); }},
  {"reduce_count_nonzero", Reducer::kCountNonzero, [](auto& in, auto& x, auto& over, DType as) { return in.count_nonzero(x, over, as); }},
  {"reduce_min", Reducer::kMin, [](auto& in, auto& x, auto& over, DType) { return in.min(x, over); }},
  {"reduce_max", Reducer::kMax, [](auto& in, auto& x, auto& over, DType) { return in.max(x, over); }},
};
// clang-format on

Enclosure enclose(Evaluator& in, const Reduction& reduction) {
  return std::ranges::find(kDefinitions, reduction.reducer, &Definition::reducer)
      ->formula(in, *reduction.x, reduction.grouping, reduction.result);
}

}  // namespace

Signature signature_of(const std::string& op) {
  using namespace input;
  return {
      .name = op,
      .inputs = {data("x", "*"), axes("dims").or_none(), flag("keepdim"), type("dtype").or_none()},
      .outputs = {{"out"}},
      .dtypes = set1_dtypes(),
      .fold = reducer_named(op),
      .require = [](const Call& call, const Extents&, DType index) { reduction_of(call, index); },
      .result_type = std::bind_front(result_type, reducer_named(op)),
      .formula = [](Evaluator& in, const Call& call,
                    DType index) { return std::vector{enclose(in, reduction_of(call, index))}; },
      .rows = "*"};
}

const std::vector<std::string>& op_names() {
  static const std::vector<std::string> names = [] {
    std::vector<std::string> all;
    for (const Definition& definition : kDefinitions) all.emplace_back(definition.name);
    return all;
  }();
  return names;
}

Reducer reducer_named(std::string_view op) {
  const Definition* found = std::ranges::find(kDefinitions, op, &Definition::name);
  if (found == std::end(kDefinitions)) throw UserError(fmt::format("{} is not a reduction", op));
  return found->reducer;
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
  require_valid(std::ranges::count(set1_dtypes(), result) > 0, "dtype cannot be {}",
                name_of(result));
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

Tensor evaluate(const Reduction& reduction) {
  Evaluator exact = Evaluator::reference();
  return enclose(exact, reduction).rounded();
}

}  // namespace opconform::reduction
