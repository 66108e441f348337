// Draws extents, and spreads one over several axes.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/draw.hpp"

namespace opconform::builder {

// Spread over every scale of the span, and then moved a little to fit.
int64_t draw_extent(Stream& stream, Span span, Fit fit);

// Two extents whose product is `count`, or a little more where it has no small divisor. Neither is
// 1 unless the count is below 2.
std::pair<int64_t, int64_t> split_extent(Stream& stream, int64_t count);

// The '*' axes of a call.
struct Group {
  Shape shape;
  std::vector<bool> named;
};

// At least `rank` axes in this placement, over which the extents of '*' and '#' are spread. With
// `keeps_extents`, a small tensor gains short outer axes, and the longest axis is the last to be
// split.
Group draw_group(Stream& stream, const Placement& placement, const Extents& extents, int64_t rank,
                 int64_t unit_axes, bool names_one, bool keeps_extents);

}  // namespace opconform::builder
