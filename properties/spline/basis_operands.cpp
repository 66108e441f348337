#include "properties/spline/basis_operands.hpp"

#include <algorithm>
#include <array>
#include <bit>

namespace opconform::spline {
namespace {

// A polynomial errs by at most its roundings times the sum of its coefficients' magnitudes, and
// moves by at most its steepest slope times the error of its argument. By degree, from 1.
struct PolynomialBound {
  int roundings;
  double coefficients;
  double steepest;
};
constexpr std::array<PolynomialBound, 3> kPieceBounds{{{2, 2, 1}, {4, 2.5, 1}, {7, 13.0 / 6, 1}}};
constexpr std::array<PolynomialBound, 3> kSlopeBounds{{{0, 1, 0}, {4, 3, 2}, {7, 3.5, 2}}};
// No intermediate of a linear or quadratic piece is larger than this to the power of its degree.
constexpr double kIntermediateBase = 2;

template <class S>
struct Factor {
  S value;
  Doubt doubt;
  int64_t offset;  // into the weights
};

template <class S>
using Factors = std::vector<Factor<S>>;

template <class S>
double magnitude_of(const S& value) {
  return std::abs(static_cast<double>(to_wide(value)));
}

template <class S>
class FactorBuilder {
 public:
  explicit FactorBuilder(const Placement& placement)
      : grid_(placement.grid),
        multiply_(placement.arithmetic.multiply),
        unit_(static_cast<double>(multiply_.unit)) {
    for (const bool slope : {false, true}) {
      const PolynomialBound& bound = bound_of(slope);
      evaluation_error_[slope] =
          static_cast<double>(bound.coefficients * growth(multiply_.unit, bound.roundings));
    }
  }

  // The pieces, or their slopes, along dimension d in one cell.
  void in_cell(const Coordinate& at, int64_t d, int64_t cell, bool slope, Factors<S>& out) const {
    const S fraction = std::clamp<S>(S(at.pseudo) * S(grid_.cells[d]) - S(cell), 0, 1);
    const Doubt doubt = doubt_at(at, fraction, slope);
    out.clear();
    for (int k = 0; k <= grid_.degree; ++k) {
      out.push_back(
          {slope ? piece_slope(grid_.degree, k, fraction) : piece(grid_.degree, k, fraction), doubt,
           grid_.offset_of(cell + k, d)});
    }
  }

  void in_any_cell(const Coordinate& at, int64_t d, Factors<S>& out) const {
    in_cell(at, d, at.cell, false, out);
    for (int64_t knot = at.first_cell; knot <= at.last_cell + grid_.degree; ++knot) {
      if (knot >= at.cell && knot <= at.cell + grid_.degree) continue;
      out.push_back({0, out[0].doubt, grid_.offset_of(knot, d)});
    }
  }

  // Multiplies the row out by one more dimension, which varies slowest.
  void extend(Factors<S>& row, const Factors<S>& factors) const {
    if (row.empty()) {
      row = factors;
      return;
    }
    const size_t width = row.size();
    row.resize(width * factors.size());
    for (size_t k = factors.size(); k-- > 0;) {
      for (size_t s = 0; s < width; ++s) row[k * width + s] = times(row[s], factors[k]);
    }
  }

 private:
  const PolynomialBound& bound_of(bool slope) const {
    return (slope ? kSlopeBounds : kPieceBounds)[grid_.degree - 1];
  }

  Doubt doubt_at(const Coordinate& at, const S& fraction, bool slope) const {
    if (slope && grid_.degree == 1) return {};
    // The fraction may leave [0, 1] by its error, where the polynomials are steeper.
    const double steepening = (1 + 2 * at.error) * (1 + 2 * at.error);
    const double error =
        (bound_of(slope).steepest * at.error + evaluation_error_[slope]) * steepening;
    // A cubic's sixths are never exact.
    if (at.error > 0 || grid_.degree == 3) return {error, 0};
    const double step = std::min(last_place_of(magnitude_of(fraction)), 1.0);
    const bool linear = grid_.degree == 1;
    const double quantum = linear ? step : step * step / 2;
    const double intermediates = linear ? kIntermediateBase : kIntermediateBase * kIntermediateBase;
    return {error, multiply_.holds_exactly(intermediates, quantum) ? quantum : 0};
  }

  Factor<S> times(const Factor<S>& a, const Factor<S>& b) const {
    const double upper_a = magnitude_of(a.value) + a.doubt.error;
    const double upper_b = magnitude_of(b.value) + b.doubt.error;
    const double error = a.doubt.error * upper_b + upper_a * (b.doubt.error + unit_ * upper_b);
    const double quantum = a.doubt.quantum * b.doubt.quantum;
    const bool exact = quantum > 0 && multiply_.holds_exactly(1, quantum);
    return {a.value * b.value, {error, exact ? quantum : 0}, a.offset + b.offset};
  }

  const Grid& grid_;
  const Step& multiply_;
  double unit_;
  std::array<double, 2> evaluation_error_{};
};

template <class S>
Taps<S> empty_taps(int64_t rows, int64_t slots, int64_t depth, const Grid& grid) {
  Taps<S> taps{{Array<S>(rows, slots, depth)}, Indices(rows, slots)};
  taps.basis.doubts.resize(taps.basis.values.data.size());
  taps.basis.multiplications = static_cast<int>(grid.dimensions()) - 1;
  return taps;
}

// Slots past the row's end stay zero, and point at its first weight.
template <class S>
void store(const Factors<S>& row, int64_t r, int64_t layer, Taps<S>& taps) {
  Array<S>& values = taps.basis.values;
  for (int64_t s = 0; s < values.columns; ++s) {
    taps.weight_index(r, s) = row[s < std::ssize(row) ? s : 0].offset;
    if (s >= std::ssize(row)) continue;
    values(r, s, layer) = row[s].value;
    taps.basis.doubts[&values(r, s, layer) - values.data.data()] = row[s].doubt;
  }
}

template <class S>
Taps<S> chosen_taps(const Placement& placement, const Choices& choices, bool slopes) {
  const Grid& grid = placement.grid;
  const FactorBuilder<S> builder(placement);
  const int64_t layers = slopes ? grid.dimensions() : 1;
  Taps<S> taps = empty_taps<S>(choices.cells.rows, grid.slots(), layers, grid);
  Factors<S> row;
  Factors<S> factors;
  for (int64_t r = 0; r < choices.cells.rows; ++r) {
    for (int64_t layer = 0; layer < layers; ++layer) {
      row.clear();
      for (int64_t d = 0; d < grid.dimensions(); ++d) {
        builder.in_cell(placement.coordinates(choices.edges[r], d), d, choices.cells(r, d),
                        slopes && d == layer, factors);
        builder.extend(row, factors);
      }
      store(row, r, layer, taps);
    }
  }
  return taps;
}

}  // namespace

template <class S>
Taps<S> BasisOperands<S>::basis(const Placement& placement, const Choices& choices) {
  return chosen_taps<S>(placement, choices, false);
}

template <class S>
Taps<S> BasisOperands<S>::slopes(const Placement& placement, const Choices& choices) {
  return chosen_taps<S>(placement, choices, true);
}

template <class S>
Taps<S> BasisOperands<S>::merged_basis(const Placement& placement) {
  const auto& [grid, arithmetic, coordinates] = placement;
  int64_t widest = 0;
  for (int64_t e = 0; e < coordinates.rows; ++e) {
    int64_t width = 1;
    for (int64_t d = 0; d < grid.dimensions(); ++d) {
      width *= coordinates(e, d).last_cell - coordinates(e, d).first_cell + grid.degree + 1;
    }
    widest = std::max(widest, width);
  }
  const FactorBuilder<S> builder(placement);
  Taps<S> taps = empty_taps<S>(coordinates.rows, widest, 1, grid);
  Factors<S> row;
  Factors<S> factors;
  for (int64_t e = 0; e < coordinates.rows; ++e) {
    row.clear();
    for (int64_t d = 0; d < grid.dimensions(); ++d) {
      builder.in_any_cell(coordinates(e, d), d, factors);
      builder.extend(row, factors);
    }
    store(row, e, 0, taps);
  }
  return taps;
}

template <class S>
Operand<S> BasisOperands<S>::cell_counts(const Placement& placement) {
  const Step& compute = placement.arithmetic.compute;
  Operand<S> counts{spline::cell_counts<S>(placement.grid)};
  for (const int64_t cells : placement.grid.cells) {
    const double quantum = last_place_of(static_cast<double>(cells));
    counts.doubts.push_back(compute.holds_exactly(cells, quantum)
                                ? Doubt{0, quantum}
                                : Doubt{static_cast<double>(cells * compute.unit), 0});
  }
  return counts;
}

template <class S>
Operand<S> BasisOperands<S>::shares(const Graph& graph, const Arithmetic& arithmetic) {
  const auto& [store, compute, multiply, add] = arithmetic;
  // The degree is stored, and its reciprocal is computed and stored.
  const Wide relative = growth(store.unit, 3);
  Operand<S> shares{graph.shares<S>()};
  for (const int64_t degree : graph.divisors) {
    const Wide share = Wide{1} / degree;
    Wide error = share * relative + store.underflow;
    if (!add.holds_exactly(degree, 1)) {
      // A count of ones stalls no sooner than this.
      error += std::ldexp(Wide{1}, -add.precision);
    } else if (degree * (1 + store.unit) > store.largest) {
      error += 1 / (store.largest / (1 + relative));
    } else if (std::has_single_bit<uint64_t>(degree) && share >= store.finest) {
      shares.doubts.push_back({0, static_cast<double>(share)});
      continue;
    }
    shares.doubts.push_back({static_cast<double>(error), 0});
  }
  return shares;
}

template struct BasisOperands<double>;
template struct BasisOperands<Wide>;
template struct BasisOperands<Precise>;

}  // namespace opconform::spline
