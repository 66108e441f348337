#include "properties/spline/expectations.hpp"
#include "reference/spline/calls.hpp"
#include "reference/spline/weighting.hpp"

namespace opconform::spline {

std::vector<Expectation> expect_weighting(const Call& call, const Contract& contract, Tier tier) {
  const Evaluation evaluation{dtype_of(call), contract};
  const Indices index = Indices::of(call.tensor("weight_index"));
  auto extents = extents_of(call);
  const int64_t terms = extents['E'] * extents['S'] * extents['I'] * extents['O'];
  return {{in_scalar_of(tier, evaluation.dtype, [&]<class S>(S) {
    // Every op takes its three factors first, in the order of its formula.
    const auto in = [&](int i) { return Operand<S>::of(std::get<Tensor>(call.args[i].value)); };
    const auto formula = [&](const auto& a, const auto& b, const auto& c) {
      if (call.op == "spline_weighting") return weighting(a, b, c, index);
      if (call.op.ends_with("_x")) return weighting_backward_x(a, b, c, index);
      if (call.op.ends_with("_basis")) return weighting_backward_basis(a, b, c, index);
      return weighting_backward_weight(a, b, c, index, extents['K']);
    };
    return bound_sum<S>({{terms, formula, in(0), in(1), in(2)}}, evaluation);
  })}};
}

}  // namespace opconform::spline
