#include "reference/spline/taps.hpp"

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

// As a Doubt, in the faster scalar that a basis value's range allows.
struct Error {
  double error = 0;
  double quantum = 1;
};

template <class S>
struct Factor {
  S value;
  Error doubt;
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
        unit_(static_cast<double>(multiply_.unit)),
        underflow_(static_cast<double>(multiply_.underflow)) {
    for (const bool slope : {false, true}) {
      const PolynomialBound& bound = bound_of(slope);
      evaluation_error_[slope] =
          static_cast<double>(bound.coefficients * growth(multiply_.unit, bound.roundings));
    }
  }

  // The pieces, or their slopes, along dimension d in one cell.
  void in_cell(const Coordinate& at, int64_t d, int64_t cell, bool slope, Factors<S>& out) const {
    const S fraction = std::clamp<S>(S(at.pseudo) * S(grid_.cells[d]) - S(cell), 0, 1);
    const Error doubt = doubt_at(at, fraction, slope);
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

  Error doubt_at(const Coordinate& at, const S& fraction, bool slope) const {
    if (slope && grid_.degree == 1) return {};
    // The fraction may leave [0, 1] by its error, where the polynomials are steeper.
    const double steepening = (1 + 2 * at.error) * (1 + 2 * at.error);
    const double error =
        (bound_of(slope).steepest * at.error + evaluation_error_[slope]) * steepening;
    // A cubic's sixths are never exact.
    if (at.error > 0 || grid_.degree == 3) return {error, 0};
    const double step = std::min(lowest_bit_of(magnitude_of(fraction)), 1.0);
    const bool linear = grid_.degree == 1;
    const double quantum = linear ? step : step * step / 2;
    const double intermediates = linear ? kIntermediateBase : kIntermediateBase * kIntermediateBase;
    return {error, multiply_.holds_exactly(intermediates, quantum) ? quantum : 0};
  }

  Factor<S> times(const Factor<S>& a, const Factor<S>& b) const {
    const double upper_a = magnitude_of(a.value) + a.doubt.error;
    const double upper_b = magnitude_of(b.value) + b.doubt.error;
    const double error =
        a.doubt.error * upper_b + upper_a * (b.doubt.error + unit_ * upper_b) + underflow_;
    const double quantum = a.doubt.quantum * b.doubt.quantum;
    const bool exact = quantum > 0 && multiply_.holds_exactly(1, quantum);
    return {a.value * b.value, {error, exact ? quantum : 0}, a.offset + b.offset};
  }

  const Grid& grid_;
  const Step& multiply_;
  double unit_;
  double underflow_;
  std::array<double, 2> evaluation_error_{};
};

// The taps of shape [rows, slots] or [rows, slots, layers], where
// factors_of(builder, r, layer, d, factors) gives one row's factors along one dimension. Slots past
// a row's end stay zero, and point at its first weight.
template <class FactorsOf>
Taps taps_of(const Evaluator& in, const Placement& placement, const Shape& shape, bool is_result,
             FactorsOf factors_of) {
  return in.in_scalar_of(placement.dtype, [&]<class S>(S) -> Taps {
    const FactorBuilder<S> builder(placement);
    const int64_t slots = shape[1];
    const int64_t layers = shape.size() > 2 ? shape[2] : 1;
    std::vector<S> values(element_count(shape));
    std::vector<Doubt> doubts(in.has_doubts() ? values.size() : 0);
    std::vector<int64_t> offsets(shape[0] * slots);
    Factors<S> row;
    Factors<S> factors;
    for (int64_t r = 0; r < shape[0]; ++r) {
      for (int64_t layer = 0; layer < layers; ++layer) {
        row.clear();
        for (int64_t d = 0; d < placement.grid.dimensions(); ++d) {
          factors_of(builder, r, layer, d, factors);
          builder.extend(row, factors);
        }
        std::fill_n(&offsets[r * slots], slots, row[0].offset);
        for (int64_t place = r * slots; const auto& [value, doubt, offset] : row) {
          const int64_t flat = place * layers + layer;
          offsets[place++] = offset;
          values[flat] = value;
          // As a factor, even an exact value has a radius, since it need never be formed.
          if (doubts.empty() || (is_result && doubt.quantum > 0)) continue;
          doubts[flat] = {doubt.error, doubt.quantum, 0, doubt.error >= magnitude_of(value)};
        }
      }
    }
    return {{placement.dtype, shape, std::move(values), std::move(doubts)},
            Tensor::of_integers(DType::kInt64, {shape[0], slots}, offsets)};
  });
}

Taps chosen_taps(const Evaluator& in, const Placement& placement, const Choices& choices,
                 bool slopes) {
  const int64_t dimensions = placement.grid.dimensions();
  Shape shape{std::ssize(choices.edges), placement.grid.slots()};
  if (slopes) shape.push_back(dimensions);
  return taps_of(in, placement, shape, !slopes,
                 [&](const auto& builder, int64_t r, int64_t layer, int64_t d, auto& factors) {
                   builder.in_cell(placement.at(choices.edges[r], d), d,
                                   choices.cells[r * dimensions + d], slopes && d == layer,
                                   factors);
                 });
}

}  // namespace

Taps basis_of(const Evaluator& in, const Placement& placement, const Choices& choices) {
  return chosen_taps(in, placement, choices, false);
}

Taps slopes_of(const Evaluator& in, const Placement& placement, const Choices& choices) {
  return chosen_taps(in, placement, choices, true);
}

Taps merged_basis_of(const Evaluator& in, const Placement& placement) {
  int64_t widest = 0;
  for (int64_t e = 0; e < placement.edges; ++e) {
    int64_t width = 1;
    for (int64_t d = 0; d < placement.grid.dimensions(); ++d) {
      const Coordinate& at = placement.at(e, d);
      width *= at.last_cell - at.first_cell + placement.grid.degree + 1;
    }
    widest = std::max(widest, width);
  }
  return taps_of(in, placement, {placement.edges, widest}, false,
                 [&](const auto& builder, int64_t e, int64_t, int64_t d, auto& factors) {
                   builder.in_any_cell(placement.at(e, d), d, factors);
                 });
}

Enclosure cell_counts_of(const Evaluator& in, const Placement& placement) {
  const Step& compute = placement.arithmetic.compute;
  const std::vector<double> counts(placement.grid.cells.begin(), placement.grid.cells.end());
  std::vector<Doubt> doubts;
  for (const double cells : counts) {
    const bool is_exact = !in.has_doubts() || compute.holds_exactly(cells, lowest_bit_of(cells));
    doubts.push_back({.radius = is_exact ? 0 : cells * compute.unit});
  }
  return {placement.dtype, {std::ssize(counts)}, counts, doubts};
}

Enclosure shares_of(const Evaluator& in, DType real, const std::vector<int64_t>& degrees) {
  const Arithmetic arithmetic = in.arithmetic(real);
  const Step& store = arithmetic.store;
  // The degree is stored, and its reciprocal is computed and stored.
  const Wide relative = growth(store.unit, 3);
  std::vector<Doubt> doubts;
  for (const int64_t degree : degrees) {
    const Wide share = Wide{1} / degree;
    Wide error = share * relative + store.underflow;
    if (!arithmetic.add.holds_exactly(degree, 1)) {
      // A count of ones stalls no sooner than this.
      error += std::ldexp(Wide{1}, -arithmetic.add.precision);
    } else if (degree * (1 + store.unit) > store.largest) {
      error += 1 / (store.largest / (1 + relative));
    } else if (std::has_single_bit<uint64_t>(degree) && share >= store.finest) {
      error = 0;
    }
    doubts.push_back({.radius = error});
  }
  return in.in_scalar_of(real, [&]<class S>(S) -> Enclosure {
    std::vector<S> shares;
    for (const int64_t degree : degrees) shares.push_back(1 / S(degree));
    return {real, {std::ssize(degrees)}, std::move(shares), std::move(doubts)};
  });
}

}  // namespace opconform::spline
