// The cells that a backend may place each pseudo-coordinate in.
#pragma once

#include <vector>

#include "reference/enclosure/evaluator.hpp"
#include "reference/spline/basis.hpp"

namespace opconform::spline {

// One pseudo-coordinate, scaled by its axis's cell count.
struct Coordinate {
  double pseudo;
  double error;  // of a backend's scaled value; 0 if that is exact
  int64_t cell;  // the reference's: a point on a knot belongs to the cell that starts there
  // Every cell within that error of the scaled value, ends included.
  int64_t first_cell;
  int64_t last_cell;
};

// Each is a choice of cell in every dimension, for one edge.
struct Choices {
  std::vector<int64_t> edges;      // of each choice
  std::vector<int64_t> cells;      // a row for each choice
  std::vector<int64_t> first_row;  // of each edge, which is the reference's; and one past the end
};

struct Placement {
  Placement(const Evaluator& in, const Call& call);

  const Coordinate& at(int64_t e, int64_t d) const {
    return coordinates[e * grid.dimensions() + d];
  }
  // False if the arithmetic is too coarse for the kernel to say where a point lies.
  bool is_resolved() const;
  Choices choices() const;

  Grid grid;
  DType dtype;
  int64_t edges;
  Arithmetic arithmetic;
  std::vector<Coordinate> coordinates;
};

}  // namespace opconform::spline
