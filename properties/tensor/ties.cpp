#include "properties/tensor/ties.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "properties/judge/formula.hpp"
#include "properties/judge/judge.hpp"
#include "reference/ops/ops.hpp"

namespace opconform::tensor {

namespace {

// Sets `sources` to the positions in x that the indices point at.
Verdict judge_indices(const Call& call, const Tensor& indices, Positions& sources) {
  const Grouping rows = ops::along_dim(call);
  const Grouping kept(indices.shape(), named_axes({ops::axis_of(call)}, indices.rank()));
  std::vector<int64_t> last_row_with(rows.length(), -1);
  sources.resize(indices.size());
  for (int64_t row = 0; row < kept.outputs(); ++row) {
    for (int64_t i = 0; i < kept.length(); ++i) {
      const int64_t flat = kept.flat_of(row, i);
      const int64_t index = indices.integer(flat);
      const bool is_inside = index >= 0 && index < rows.length();
      if (!is_inside || std::exchange(last_row_with[index], row) == row) {
        return Verdict::failure(
            "index",
            fmt::format("indices{} is {}, which {}", to_string(unravel(flat, indices.shape())),
                        index, is_inside ? "its row holds twice" : "is outside the axis"));
      }
      sources[flat] = rows.flat_of(row, index);
    }
  }
  return {};
}

}  // namespace

decltype(Op::judge) judge_with_free_ties(const Op& op) {
  return [signature = op.signature, in_order = op.judge](const Call& call,
                                                         const std::vector<Tensor>& outputs,
                                                         const Contract& contract, Tier tier) {
    if (outputs.size() != 2 || !signature->has_free_ties(call))
      return in_order(call, outputs, contract, tier);
    const Formula values = [&](Evaluator& in, const Call& given, DType index_type) {
      return std::vector{signature->formula(in, given, index_type)[0]};
    };
    Verdict verdict =
        judge_formula(values, {"values"}, call, {outputs.data()}, contract, tier).verdict;
    if (verdict.failed()) return verdict;
    verdict.merge(expect_form("indices", outputs[1], contract.index_type(), outputs[0].shape()));
    Positions sources;
    if (!verdict.failed()) verdict.merge(judge_indices(call, outputs[1], sources));
    if (verdict.failed()) return verdict;
    const Tensor pointed =
        gathered(std::get<Tensor>(call.args[0].value), outputs[0].shape(), sources);
    if (pointed == outputs[0]) return verdict;
    Verdict of_indices =
        judge_formula(values, {"x at indices"}, call, {&pointed}, contract, tier).verdict;
    of_indices.cause = of_indices.failed() ? "index" : "";
    verdict.merge(of_indices);
    return verdict;
  };
}

}  // namespace opconform::tensor
