#include "properties/spline/cells.hpp"

#include <algorithm>
#include <cmath>

#include "properties/spline/sum_of_products.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {
namespace {

Coordinate locate(double pseudo, int64_t cells, const Arithmetic& arithmetic) {
  const auto& [store, compute, multiply, add] = arithmetic;
  const Wide scaled = Wide{pseudo} * cells;
  const double cells_quantum = last_place_of(static_cast<double>(cells));
  const bool may_flush = pseudo < store.finest;
  Wide error = 0;
  if (cells > multiply.largest) {
    error = cells;
  } else if (scaled != 0 &&
             (may_flush ||
              !multiply.holds_exactly(scaled, Wide{last_place_of(pseudo)} * cells_quantum))) {
    // The cell count is converted, and then the product is rounded.
    const Wide conversion = compute.holds_exactly(cells, cells_quantum) ? 0 : compute.unit;
    error = may_flush ? scaled
                      : scaled * compound(conversion, multiply.unit) + cells * multiply.underflow;
  }
  // Truncation serves as floor on values that are not negative, and is much faster.
  const Wide lowest = std::max<Wide>(scaled - error, 0);
  const auto below = static_cast<int64_t>(lowest);
  return {pseudo, error == 0 ? 0 : std::max(static_cast<double>(error), 0x1p-1022),
          static_cast<int64_t>(scaled), below == lowest ? below - 1 : below,
          static_cast<int64_t>(scaled + error)};
}

}  // namespace

Placement::Placement(const Call& call, const Contract& contract)
    : grid(call),
      arithmetic(dtype_of(call), contract),
      coordinates(call.tensor("pseudo").extent(0), grid.dimensions()) {
  const auto pseudo = Array<double>::of(call.tensor("pseudo"));
  for (int64_t e = 0; e < pseudo.rows; ++e) {
    for (int64_t d = 0; d < pseudo.columns; ++d) {
      coordinates(e, d) = locate(pseudo(e, d), grid.cells[d], arithmetic);
    }
  }
}

bool Placement::is_resolved() const {
  return std::ranges::all_of(coordinates.data, [](const Coordinate& at) { return at.error <= 1; });
}

Choices Placement::choices() const {
  Choices all{.first_row = {0}};
  for (int64_t e = 0; e < coordinates.rows; ++e) {
    int64_t count = 1;
    for (int64_t d = 0; d < grid.dimensions(); ++d) {
      count *= coordinates(e, d).last_cell - coordinates(e, d).first_cell + 1;
    }
    all.first_row.push_back(element_count({all.first_row.back() + count}));
  }
  all.cells = Indices(all.first_row.back(), grid.dimensions());
  for (int64_t e = 0; e < coordinates.rows; ++e) {
    for (int64_t row = all.first_row[e]; row < all.first_row[e + 1]; ++row) {
      all.edges.push_back(e);
      int64_t digits = row - all.first_row[e];
      for (int64_t d = 0; d < grid.dimensions(); ++d) {
        const Coordinate& at = coordinates(e, d);
        all.cells(row, d) = at.cell;
        if (digits == 0) continue;
        const int64_t span = at.last_cell - at.first_cell + 1;
        all.cells(row, d) = at.first_cell + (at.cell - at.first_cell + digits) % span;
        digits /= span;
      }
    }
  }
  return all;
}

}  // namespace opconform::spline
