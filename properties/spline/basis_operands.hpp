// The values that a backend computes from pseudo-coordinates and degrees, with their doubts.
#pragma once

#include "properties/spline/cells.hpp"
#include "properties/spline/sum_of_products.hpp"
#include "reference/spline/conv.hpp"

namespace opconform::spline {

template <class S>
struct Taps {
  Operand<S> basis;
  Indices weight_index;
};

template <class S>
struct BasisOperands {
  // A row for each choice of cells.
  static Taps<S> basis(const Placement& placement, const Choices& choices);
  // As basis_slopes(), with the weight index of each slot.
  static Taps<S> slopes(const Placement& placement, const Choices& choices);
  // A row for each edge, with every weight that any choice touches. A weight's basis value is
  // continuous across a knot, so these rows serve all choices at once.
  static Taps<S> merged_basis(const Placement& placement);

  static Operand<S> cell_counts(const Placement& placement);
  // 1 / degree, where the degree and its reciprocal may be kept in the storage type.
  static Operand<S> shares(const Graph& graph, const Arithmetic& arithmetic);
};

}  // namespace opconform::spline
