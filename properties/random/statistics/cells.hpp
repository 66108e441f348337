// Counts points of one or more coordinates in the cells of a grid.
#pragma once

#include <span>
#include <string>

#include "properties/random/statistics/sample.hpp"
#include "properties/random/statistics/statistic.hpp"

namespace opconform {

// Point i takes this coordinate from element first + i * step.
struct Coordinate {
  const Sample* sample;
  int64_t first = 0;
  int64_t step = 1;
};

// The fullest or emptiest cell of a fine and of a coarse grid, if there are points enough. No two
// points may share an element.
Statistics cell_statistics(const std::string& name, const std::string& meaning,
                           const std::string& points_text, std::span<const Coordinate> coordinates,
                           int64_t points);

}  // namespace opconform
