#include "properties/spline/habits.hpp"

#include <algorithm>
#include <cmath>

#include "reference/enclosure/arithmetic.hpp"
#include "reference/spline/basis.hpp"

namespace opconform::spline {
namespace {

using builder::Factors;

// Where a sum cannot be exact, this many bits' worth of terms keeps its bound below one of them.
constexpr int kBitsOfInexactSum = 10;
// Each coordinate on a knot doubles the choices of cell that the judge must try.
constexpr int kMostKnotsInRow = 3;

// The largest kernel size at which the contract's arithmetic still tells the cells apart.
int64_t largest_kernel_size(const Setting& setting) {
  const int precision = Arithmetic(setting.dtype, setting.contract).multiply.precision;
  return int64_t{1} << std::min(precision - 4, 20);
}

// Calls coordinate(cells, may_be_knot) for each element.
template <class Coordinate>
Tensor pseudo_by(Stream& stream, const Call& call, Coordinate coordinate) {
  const Tensor& pseudo = call.tensor("pseudo");
  const Grid grid(call);
  const int64_t dimensions = pseudo.extent(1);
  std::vector<double> values;
  for (int64_t e = 0; e < pseudo.extent(0); ++e) {
    const int64_t turn = dimensions > kMostKnotsInRow ? stream.integer(0, dimensions - 1) : 0;
    for (int64_t d = 0; d < dimensions; ++d) {
      values.push_back(coordinate(grid.cells[d], (d + turn) % dimensions < kMostKnotsInRow));
    }
  }
  return Tensor::of_reals(pseudo.dtype(), pseudo.shape(), values);
}

double mid_cell(Stream& stream, int64_t cells) {
  const int64_t count = std::max<int64_t>(cells, 1);
  const auto cell = static_cast<double>(stream.integer(0, count - 1));
  return (cell + 0.25 + stream.unit() / 2) / static_cast<double>(count);
}

// With full mantissas.
Tensor draw_scattered_pseudo(Stream& stream, const Call& call) {
  return pseudo_by(stream, call, [&](int64_t cells, bool may_be_knot) {
    return may_be_knot ? stream.unit() : mid_cell(stream, cells);
  });
}

// In the middle of the first cell, where a linear basis has equal values.
Tensor centred_pseudo(Stream& stream, const Call& call) {
  return pseudo_by(stream, call, [](int64_t cells, bool) {
    return 0.5 / static_cast<double>(std::max<int64_t>(cells, 1));
  });
}

// Multiples of 2^-bits, whose linear and quadratic pieces are exact.
Tensor draw_dyadic_pseudo(Stream& stream, const Call& call, int bits) {
  const bool is_long = call.tensor("pseudo").extent(0) > 256;
  const int64_t steps = int64_t{1} << bits;
  return pseudo_by(stream, call, [&](int64_t cells, bool may_be_knot) {
    // A long call keeps mostly off the knots too, for the same reason.
    const bool avoids_knots = !may_be_knot || (is_long && stream.chance(0.9));
    if (avoids_knots && cells % steps == 0 && !may_be_knot) return mid_cell(stream, cells);
    const int64_t step =
        avoids_knots ? 2 * stream.integer(0, steps / 2 - 1) + 1 : stream.integer(0, steps);
    return static_cast<double>(step) / static_cast<double>(steps);
  });
}

// On knots, a few last places from them, and at both ends of the domain.
Tensor draw_knot_pseudo(Stream& stream, const Call& call) {
  const DType dtype = call.tensor("pseudo").dtype();
  const Format& format = format_of(dtype);
  return pseudo_by(stream, call, [&](int64_t cells, bool may_be_knot) {
    if (!may_be_knot || stream.chance(0.2)) return mid_cell(stream, cells);
    if (stream.chance(0.05))
      return stream.pick({-0.0, format.smallest_subnormal, format.smallest_normal});
    const int64_t count = std::max<int64_t>(cells, 1);
    const int64_t knot =
        stream.pick<int64_t>({0, count, stream.integer(0, count), stream.integer(0, count)});
    double value = round_to(dtype, static_cast<double>(knot) / static_cast<double>(count));
    // From one last place away, up to where an epsilon or a snap to the knot might still reach.
    const int places =
        stream.chance(0.5) ? 0 : static_cast<int>(stream.integer(0, format.precision - 4));
    const double step =
        std::ldexp(1.0, std::ilogb(std::max(value, 0.25)) + 1 - format.precision + places);
    value += step * stream.pick({0.0, 0.0, 1.0, -1.0, -0.5});
    return std::clamp(value, 0.0, 1.0);
  });
}

// Makes pseudo as fine as an exact sum has room for.
int fill_pseudo(Draw& draw, Call& call, const builder::Chosen& chosen, int bits, double terms) {
  const DType dtype = draw.setting.dtype;
  Tensor& pseudo = call.tensor("pseudo");
  const auto degree = call.get<int64_t>("degree");
  Tensor& open = call.tensor("is_open_spline");
  for (int64_t d = 0; d < open.size(); ++d) {
    if (call.tensor("kernel_size").integer(d) < degree) open.set_integer(d, 0);
  }

  const bool is_conv = call.op.starts_with("spline_conv");
  if (is_conv) bits = std::min(bits, format_of(dtype).precision);
  int fineness = 3;
  const auto basis_bits = [&] {
    return static_cast<int>(open.size() * (degree * (fineness + 1) - 1));
  };
  while (fineness > 1 && std::log2(terms) + basis_bits() > bits - 3) --fineness;

  const auto sort = chosen.get<Factors>("values");
  pseudo = chosen.get<bool>("pseudo") ? draw_knot_pseudo(draw.data, call)
           : sort == Factors::kEqual  ? centred_pseudo(draw.data, call)
           : is_whole(sort)           ? draw_dyadic_pseudo(draw.data, call, fineness)
                                      : draw_scattered_pseudo(draw.data, call);
  const bool is_mean = is_conv && call.get<bool>("norm") &&
                       chosen.get<builder::Pattern>("indices") != builder::Pattern::kRegular;
  const bool is_exact = degree < 3 && basis_bits() <= bits - 2 && !is_mean;
  // In a 16-bit convolution, the storage roundings leave less room still.
  return is_exact ? bits - basis_bits() : std::min(bits - 4, kBitsOfInexactSum);
}

}  // namespace

builder::Habits habits_of(const Signature& signature) {
  if (signature.in_role(Input::Role::kFactors) == nullptr) return {};
  return {fill_pseudo, largest_kernel_size};
}

}  // namespace opconform::spline
