#include "reference/spline/cells.hpp"

#include <algorithm>
#include <cmath>

namespace opconform::spline {
namespace {

// `doubt` is that of pseudo itself, which may be flushed or converted.
Coordinate locate(double pseudo, Wide doubt, int64_t cells, const Arithmetic& arithmetic) {
  const Step& multiply = arithmetic.multiply;
  const Wide scaled = Wide{pseudo} * cells;
  const double cells_quantum = lowest_bit_of(static_cast<double>(cells));
  Wide error = doubt * cells;
  if (cells > multiply.largest) {
    error = cells;
  } else if (scaled != 0 &&
             (doubt > 0 ||
              !multiply.holds_exactly(scaled, Wide{lowest_bit_of(pseudo)} * cells_quantum))) {
    // The cell count is converted, and then the product is rounded.
    const Step& compute = arithmetic.compute;
    const Wide conversion = compute.holds_exactly(cells, cells_quantum) ? 0 : compute.unit;
    error += (scaled + error) * compound(conversion, multiply.unit) + cells * multiply.underflow;
  }
  // Truncation serves as floor on values that are not negative, and is much faster.
  const Wide lowest = std::max<Wide>(scaled - error, 0);
  const auto below = static_cast<int64_t>(lowest);
  return {pseudo, error == 0 ? 0 : std::max(static_cast<double>(error), 0x1p-1022),
          static_cast<int64_t>(scaled), below == lowest ? below - 1 : below,
          static_cast<int64_t>(scaled + error)};
}

}  // namespace

Placement::Placement(const Evaluator& in, const Call& call)
    : grid(call),
      dtype(call.tensor("pseudo").dtype()),
      edges(call.tensor("pseudo").extent(0)),
      arithmetic(in.arithmetic(dtype)) {
  const Enclosure all = in.read(call.tensor("pseudo"));
  coordinates.reserve(all.size());
  for_each_centre<double>(all, [&](int64_t flat, double pseudo) {
    const int64_t cells = grid.cells[flat % grid.dimensions()];
    if (in.has_doubts()) {
      const Wide doubt = all.doubts().empty() ? 0 : all.doubts()[flat].radius;
      coordinates.push_back(locate(pseudo, doubt, cells, arithmetic));
    } else {
      const int64_t cell = floor_of(Precise(pseudo) * Precise(cells));
      coordinates.push_back({pseudo, 0, cell, cell, cell});
    }
  });
}

bool Placement::is_resolved() const {
  return std::ranges::all_of(coordinates, [](const Coordinate& at) { return at.error <= 1; });
}

Choices Placement::choices() const {
  Choices all{.first_row = {0}};
  for (int64_t e = 0; e < edges; ++e) {
    int64_t count = 1;
    for (int64_t d = 0; d < grid.dimensions(); ++d) {
      count *= at(e, d).last_cell - at(e, d).first_cell + 1;
    }
    all.first_row.push_back(element_count({all.first_row.back() + count}));
  }
  all.cells.reserve(element_count({all.first_row.back(), grid.dimensions()}));
  for (int64_t e = 0; e < edges; ++e) {
    for (int64_t row = all.first_row[e]; row < all.first_row[e + 1]; ++row) {
      all.edges.push_back(e);
      int64_t digits = row - all.first_row[e];
      for (int64_t d = 0; d < grid.dimensions(); ++d) {
        const Coordinate& place = at(e, d);
        all.cells.push_back(place.cell);
        if (digits == 0) continue;
        const int64_t span = place.last_cell - place.first_cell + 1;
        all.cells.back() = place.first_cell + (place.cell - place.first_cell + digits) % span;
        digits /= span;
      }
    }
  }
  return all;
}

}  // namespace opconform::spline
