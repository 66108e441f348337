// The ops of set 2. All that is particular to one of them is in its signature.
#include <algorithm>

#include "properties/generate/builder/builder.hpp"
#include "properties/table/families.hpp"
#include "properties/tensor/distinct.hpp"
#include "properties/tensor/features.hpp"
#include "properties/tensor/function_errors.hpp"
#include "properties/tensor/laws.hpp"
#include "properties/tensor/probing.hpp"
#include "properties/tensor/simplify.hpp"
#include "properties/tensor/sweep.hpp"
#include "properties/tensor/ties.hpp"
#include "reference/ops/ops.hpp"

namespace opconform {

Family tensor_family() {
  Family family{{}, tensor::laws()};
  for (const Signature& signature : ops::signatures()) {
    Op op = builder::op_from(signature);
    if (signature.has_free_ties) op.judge = tensor::judge_with_free_ties(op);
    if (signature.function) op.judge = tensor::judge_with_errors(op);
    if (signature.is_elementwise) op.judge = tensor::judge_by_distinct_elements(op);
    op.checks = tensor::sweep_checks(signature);
    std::ranges::move(builder::crossed_checks(signature), std::back_inserter(op.checks));
    if (signature.fixes_zeros) op.checks.push_back(tensor::signed_zeros_check(signature));
    if (!signature.rows.empty()) op.checks.push_back(tensor::batch_invariant_check(signature));
    op.simplify = tensor::simpler_calls;
    op.features = tensor::features_of;
    op.probing = tensor::probing_of(signature);
    family.ops.push_back(std::move(op));
  }
  return family;
}

}  // namespace opconform
