// spline_basis and its gradient: tensor products of uniform B-splines.
#pragma once

#include <vector>

#include "reference/call.hpp"
#include "reference/spline/array.hpp"

namespace opconform::spline {

// The grid of weights that a pseudo-coordinate is placed on.
struct Grid {
  // From a valid call's kernel_size, is_open_spline and degree.
  explicit Grid(const Call& call);

  int64_t dimensions() const { return std::ssize(sizes); }
  // How many weights one point touches: (degree + 1)^dimensions.
  int64_t slots() const;
  // Which piece slot s takes along dimension d. Dimension 0 varies fastest.
  int piece_of(int64_t s, int64_t d) const;
  // What position `knot` along dimension d adds to a weight's index. Every axis wraps.
  int64_t offset_of(int64_t knot, int64_t d) const {
    return (knot % sizes[d] + sizes[d]) % sizes[d] * strides[d];
  }

  int degree;
  std::vector<int64_t> sizes;
  std::vector<int64_t> cells;  // size - degree on an open axis
  std::vector<int64_t> strides;
};

// Piece k of the B-spline of this degree, at fraction f of a cell.
template <class S>
S piece(int degree, int k, const S& f) {
  const S g = 1 - f;
  if (degree == 1) return k == 0 ? g : f;
  if (degree == 2) return k == 0 ? g * g / 2 : k == 1 ? S(0.5) + f * g : f * f / 2;
  if (k == 0) return g * g * g / 6;
  if (k == 1) return (4 - 6 * f * f + 3 * f * f * f) / 6;
  if (k == 2) return (4 - 6 * g * g + 3 * g * g * g) / 6;
  return f * f * f / 6;
}

// Its derivative by f.
template <class S>
S piece_slope(int degree, int k, const S& f) {
  const S g = 1 - f;
  if (degree == 1) return k == 0 ? -1 : 1;
  if (degree == 2) return k == 0 ? -g : k == 1 ? g - f : f;
  if (k == 0) return -g * g / 2;
  if (k == 1) return (3 * f * f - 4 * f) / 2;
  if (k == 2) return (4 * g - 3 * g * g) / 2;
  return f * f / 2;
}

// A point on a knot belongs to the cell that starts there.
template <class S>
struct Place {
  Place(const S& pseudo, int64_t cells)
      : cell(floor_of(pseudo * S(cells))), fraction(pseudo * S(cells) - S(cell)) {}
  int64_t cell;
  S fraction;
};

template <class S>
std::vector<Place<S>> places_of(const Array<S>& pseudo, int64_t e, const Grid& grid) {
  std::vector<Place<S>> places;
  for (int64_t d = 0; d < grid.dimensions(); ++d) places.emplace_back(pseudo(e, d), grid.cells[d]);
  return places;
}

template <class S>
struct Basis {
  Array<S> values;
  Indices weight_index;
};

// B[e,s] = prod_d N(k_d(s), f_d)        I[e,s] = sum_d ((cell_d + k_d(s)) mod K_d) * stride_d
template <class S>
Basis<S> basis(const Array<S>& pseudo, const Grid& grid) {
  Basis<S> result{{pseudo.rows, grid.slots()}, {pseudo.rows, grid.slots()}};
  for (int64_t e = 0; e < pseudo.rows; ++e) {
    const std::vector<Place<S>> places = places_of(pseudo, e, grid);
    for (int64_t s = 0; s < grid.slots(); ++s) {
      result.values(e, s) = 1;
      for (int64_t d = 0; d < grid.dimensions(); ++d) {
        const int k = grid.piece_of(s, d);
        result.values(e, s) *= piece(grid.degree, k, places[d].fraction);
        result.weight_index(e, s) += grid.offset_of(places[d].cell + k, d);
      }
    }
  }
  return result;
}

// T[e,s,d] = N'(k_d(s), f_d) * prod_{j != d} N(k_j(s), f_j)
template <class S>
Array<S> basis_slopes(const Array<S>& pseudo, const Grid& grid) {
  Array<S> slopes(pseudo.rows, grid.slots(), grid.dimensions());
  for (int64_t e = 0; e < pseudo.rows; ++e) {
    const std::vector<Place<S>> places = places_of(pseudo, e, grid);
    for (int64_t s = 0; s < grid.slots(); ++s) {
      for (int64_t d = 0; d < grid.dimensions(); ++d) {
        slopes(e, s, d) = piece_slope(grid.degree, grid.piece_of(s, d), places[d].fraction);
        for (int64_t j = 0; j < grid.dimensions(); ++j) {
          if (j != d)
            slopes(e, s, d) *= piece(grid.degree, grid.piece_of(s, j), places[j].fraction);
        }
      }
    }
  }
  return slopes;
}

template <class S>
Array<S> cell_counts(const Grid& grid) {
  Array<S> counts(grid.dimensions(), 1);
  counts.data.assign(grid.cells.begin(), grid.cells.end());
  return counts;
}

// grad_pseudo[e,d] = cells_d * sum_s grad_basis[e,s] * T[e,s,d]
template <class S>
Array<S> basis_backward(const Array<S>& grad_basis, const Array<S>& slopes, const Array<S>& cells) {
  Array<S> grad_pseudo(slopes.rows, slopes.depth);
  for (int64_t e = 0; e < slopes.rows; ++e) {
    for (int64_t s = 0; s < slopes.columns; ++s) {
      for (int64_t d = 0; d < slopes.depth; ++d) {
        grad_pseudo(e, d) += cells(d) * grad_basis(e, s) * slopes(e, s, d);
      }
    }
  }
  return grad_pseudo;
}

}  // namespace opconform::spline
