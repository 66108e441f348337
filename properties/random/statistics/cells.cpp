#include "properties/random/statistics/cells.hpp"

#include <fmt/core.h>

#include <cmath>

namespace opconform {
namespace {

constexpr int kFinestBits = 12;
// An empty cell then has the probability e^-48, which fails even among 2^12 cells.
constexpr int64_t kPointsPerCell = 48;

// The bits of each coordinate that name a cell of the fine grid.
int finest_bits(std::span<const Coordinate> coordinates, int64_t points) {
  const auto dimensions = static_cast<int>(coordinates.size());
  int bits = kFinestBits / dimensions;
  while (bits > 0 && points < kPointsPerCell << (bits * dimensions)) --bits;
  for (const Coordinate& coordinate : coordinates) {
    while (bits > 1 && std::ldexp(coordinate.sample->envelope.slack, bits + 2) > 1) --bits;
  }
  return bits;
}

std::vector<int64_t> count_cells(std::span<const Coordinate> coordinates, int64_t points,
                                 int bits) {
  std::vector<int64_t> counts(int64_t{1} << (bits * coordinates.size()));
  for (int64_t point = 0; point < points; ++point) {
    int64_t cell = 0;
    for (const auto& [sample, first, step] : coordinates) {
      cell = cell << bits | sample->part(first + point * step, int64_t{1} << bits);
    }
    ++counts[cell];
  }
  return counts;
}

std::string cell_text(int64_t cell, size_t dimensions, int64_t side) {
  std::string text;
  for (const int64_t part : unravel(cell, Shape(dimensions, side))) {
    text += fmt::format("{}{}", text.empty() ? "" : ", ", part + 1);
  }
  return fmt::format("part{} {} of {}", dimensions > 1 ? "s" : "", text, side);
}

}  // namespace

Statistics cell_statistics(const std::string& name, const std::string& meaning,
                           const std::string& points_text, std::span<const Coordinate> coordinates,
                           int64_t points) {
  Statistics statistics;
  const int finest = finest_bits(coordinates, points);
  for (const int bits : {finest, finest / 2}) {
    if (bits == 0) continue;
    const int64_t side = int64_t{1} << bits;
    Odds odds{1, 1};
    for (const Coordinate& coordinate : coordinates) {
      const Odds part = coordinate.sample->envelope.in_part(side);
      odds = {odds.least * part.least, odds.most * part.most};
    }
    statistics.push_back(worst_count(
        name, meaning, count_cells(coordinates, points, bits), points,
        [&](int64_t) { return odds; },
        [&](int64_t cell) {
          return fmt::format("{} lie in {} of the range", points_text,
                             cell_text(cell, coordinates.size(), side));
        }));
  }
  return statistics;
}

}  // namespace opconform
