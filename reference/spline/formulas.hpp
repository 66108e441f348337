// The formulas of the eight spline ops. Each is a Formula.
#pragma once

#include "reference/enclosure/evaluator.hpp"

namespace opconform::spline {

std::vector<Enclosure> basis(Evaluator& in, const Call& call, DType index_type);
std::vector<Enclosure> basis_backward(Evaluator& in, const Call& call, DType index_type);
std::vector<Enclosure> conv(Evaluator& in, const Call& call, DType index_type);
std::vector<Enclosure> conv_backward(Evaluator& in, const Call& call, DType index_type);
// spline_weighting or one of its gradients: a product of the call's first three tensors, in which K
// is weight_index[e, s].
Formula weighting(std::string subscripts);

const Formula& formula_of(const std::string& op);

}  // namespace opconform::spline
