// The intervals of each spline op's results.
#pragma once

#include <vector>

#include "properties/spline/cells.hpp"
#include "properties/spline/sum_of_products.hpp"

namespace opconform::spline {

struct Expectation {
  Bounds bounds;
  // For a result that depends on the choice of cells, the bounds have a row for each choice:
  // these are each edge's first row, and one past the end.
  std::vector<int64_t> first_row;
  // For spline_basis, the weight_index that goes with each row.
  Indices weight_index;
};

// Each gives one Expectation for each real result.
std::vector<Expectation> expect_weighting(const Call& call, const Contract& contract, Tier tier);
std::vector<Expectation> expect_basis(const Call& call, const Placement& placement,
                                      const Contract& contract, Tier tier);
std::vector<Expectation> expect_conv(const Call& call, const Placement& placement,
                                     const Contract& contract, Tier tier);

}  // namespace opconform::spline
