#include "properties/random/requests.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "properties/random/statistics/sample.hpp"

namespace opconform {
namespace {

double as_float32(double value) { return round_to(DType::kFloat32, value); }

// A few steps of the type wide, at any magnitude.
Bounds narrow_bounds(Stream& stream, DType dtype, int64_t steps) {
  const auto exponent = static_cast<int>(stream.integer(-3, 12));
  const double sign = stream.sign();
  const double significand = stream.chance(0.3) ? 1 : 1 + stream.unit();
  // Going down from a power of two meets the finer binade, and going up from it the coarser.
  const auto next = stream.chance(0.5) ? next_above : next_below;
  const double start = round_to(dtype, sign * std::ldexp(significand, exponent));
  double end = start;
  for (int64_t step = 0; step < steps; ++step) end = next(dtype, end);
  return {std::min(start, end), std::max(start, end)};
}

// Most often not values of the type, so that each rounds up or down by its own amount.
Bounds arbitrary_bounds(Stream& stream) {
  const double scale = std::ldexp(1, static_cast<int>(stream.integer(-6, 10)));
  const double low = scale * (2 * stream.unit() - 1);
  const double width = scale * (0.1 + stream.unit());
  return {as_float32(low), as_float32(low + width)};
}

Bounds listed_bounds(int index, DType dtype, const Contract& contract) {
  const double largest = format_of(dtype).largest;
  // Among the subnormals if the type has a narrow range, unless those are flushed.
  const double normal = format_of(dtype).smallest_normal;
  const double tiny = std::max(0x1p-80, contract.flushes(dtype) ? normal * 128 : normal / 8);
  const std::array<Bounds, 14> bounds{{{0.1, 0.2},
                                       {-3, -1},
                                       {-largest / 2, largest / 2},
                                       {0, 1},
                                       {100, 104},
                                       {-1, 1},
                                       {0.1, 0.3},
                                       {-1, 0},
                                       {1, 2},
                                       {0, tiny},
                                       {0, largest},
                                       {-0.001, 1000},
                                       {-largest / 2, -largest / 4},
                                       {-0.7, -0.3}}};
  return bounds[index % bounds.size()];
}

}  // namespace

Bounds draw_bounds(Draw& draw) {
  constexpr std::array<int64_t, 7> kSteps{4, 100, 1, 16, 2, 37, 3};
  const bool is_wide = size_of(draw.setting.dtype) > size_of(DType::kFloat32);
  const DType dtype = is_wide ? DType::kFloat32 : draw.setting.dtype;
  const int turn = draw.index / 3;
  if (draw.index % 3 == 1) return narrow_bounds(draw, dtype, kSteps[turn % kSteps.size()]);
  if (draw.index % 3 == 2) return arbitrary_bounds(draw);
  const Bounds listed = listed_bounds(turn, dtype, draw.setting.contract);
  return is_wide ? Bounds{as_float32(listed.low), as_float32(listed.high)} : listed;
}

Bounds draw_fine_bounds(Draw& draw) {
  if (draw.index % 2 == 0) return narrow_bounds(draw, DType::kFloat64, draw.extent(1000));
  constexpr std::array<Bounds, 4> kBounds{
      {{1e9 + 0.1, 1e9 + 0.2}, {-8e307, 8e307}, {0, 1e-200}, {0.1, 0.1 + 1e-9}}};
  return kBounds[draw.index / 2 % kBounds.size()];
}

Bounds draw_wide_bounds(Draw& draw) {
  constexpr std::array<Bounds, 3> kBounds{{{-65504, 65504}, {32768, 65504}, {-60000, 20000}}};
  return kBounds[draw.index % kBounds.size()];
}

Shape draw_shape(Stream& stream, int64_t limit) {
  Shape shape(stream.integer(0, 6), 1);
  const std::vector<int64_t> order = stream.permutation(std::ssize(shape));
  for (const int64_t axis : order) {
    shape[axis] = stream.extent(axis == order[0] ? limit : std::min<int64_t>(limit, 9));
    limit /= shape[axis];
  }
  return shape;
}

Shape draw_shape_near(Stream& stream, int64_t size, int64_t rank) {
  Shape shape;
  for (int64_t axis = 1; axis < rank; ++axis) {
    shape.push_back(1 + stream.extent(static_cast<int64_t>(std::sqrt(size))));
    size = std::max<int64_t>(size / shape.back(), 1);
  }
  shape.insert(shape.begin() + stream.integer(0, rank - 1), size);
  return shape;
}

uint64_t draw_seed(Draw& draw) {
  const uint64_t bits = draw.data.bits();
  return declared_bits(draw.data.chance(0.25) ? bits % 1000 : bits, draw.setting.contract);
}

Tensor draw_input(Stream& stream, DType dtype, const Shape& shape) {
  std::vector<double> values(element_count(shape));
  for (double& value : values) value = 100 * stream.unit() - (is_real(dtype) ? 50 : 0);
  return Tensor::of_reals(dtype, shape, values);
}

}  // namespace opconform
