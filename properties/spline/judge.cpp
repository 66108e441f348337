#include "properties/spline/judge.hpp"

#include <algorithm>

#include "properties/judge/judge.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {

Judgement judge_call(const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                     Tier tier) {
  const std::vector<std::string> all = result_names(call.op);
  std::vector<std::string> names;
  for (const Result& result : results_of(call)) names.push_back(result.name);
  // A backend may leave out the gradient of an absent input, or fill its place with anything.
  std::vector<const Tensor*> present;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (outputs.size() != all.size() || std::ranges::count(names, all[i]) > 0) {
      present.push_back(&outputs[i]);
    }
  }
  if (present.size() != names.size()) return {expect_output_count(outputs, names.size())};
  // int32 is the weaker declaration, so it admits int64.
  Contract held = contract;
  held.index_int32 = contract.index_int32 && outputs.back().dtype() != DType::kInt64;
  return judge_formula(signature_of(call.op).formula, names, call, present, held, tier);
}

}  // namespace opconform::spline
