// The factors that a backend computes from pseudo-coordinates and degrees, with their doubts.
#pragma once

#include "reference/spline/cells.hpp"

namespace opconform::spline {

struct Taps {
  Enclosure values;
  Tensor weight_index;  // int64, with a row for each of theirs
};

// A row for each choice of cells: B[e,s] = prod_d N(k_d(s), f_d), and
// I[e,s] = sum_d ((cell_d + k_d(s)) mod K_d) * stride_d.
Taps basis_of(const Evaluator& in, const Placement& placement, const Choices& choices);
// Likewise: T[e,s,d] = N'(k_d(s), f_d) * prod_{j != d} N(k_j(s), f_j).
Taps slopes_of(const Evaluator& in, const Placement& placement, const Choices& choices);
// A row for each edge, with every weight that any choice touches. A weight's basis value is
// continuous across a knot, so these rows serve all choices at once.
Taps merged_basis_of(const Evaluator& in, const Placement& placement);

Enclosure cell_counts_of(const Evaluator& in, const Placement& placement);
// 1 / degree, where the degree and its reciprocal may be kept in the storage type.
Enclosure shares_of(const Evaluator& in, DType real, const std::vector<int64_t>& degrees);

}  // namespace opconform::spline
