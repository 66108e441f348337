#include "properties/spline/basis_operands.hpp"
#include "properties/spline/expectations.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {

std::vector<Expectation> expect_basis(const Call& call, const Placement& placement,
                                      const Contract& contract, Tier tier) {
  const Evaluation evaluation{dtype_of(call), contract};
  const Choices choices = placement.choices();
  const int64_t entries = placement.coordinates.rows * placement.grid.slots();
  std::vector<Expectation> results;
  results.push_back(in_scalar_of(tier, evaluation.dtype, [&]<class S>(S) -> Expectation {
    if (call.op == "spline_basis") {
      Taps<S> taps = BasisOperands<S>::basis(placement, choices);
      const auto itself = [](const auto& basis) { return basis; };
      return {bound_sum<S>({{entries, itself, taps.basis}}, evaluation), choices.first_row,
              std::move(taps.weight_index)};
    }
    const auto formula = [&](const auto& grad_basis, const auto& slopes, const auto& cells) {
      return basis_backward(gather_rows(grad_basis, choices.edges), slopes, cells);
    };
    return {bound_sum<S>({{entries * placement.grid.dimensions(), formula,
                           Operand<S>::of(call.tensor("grad_basis")),
                           BasisOperands<S>::slopes(placement, choices).basis,
                           BasisOperands<S>::cell_counts(placement)}},
                         evaluation),
            choices.first_row};
  }));
  return results;
}

}  // namespace opconform::spline
