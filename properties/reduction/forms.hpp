// The shapes and axes of generated reductions.
#pragma once

#include <optional>

#include "properties/generate/draw.hpp"

namespace opconform::reduction {

struct Form {
  Shape shape;
  std::optional<IntList> dims;
  bool keepdim = false;
};

// Where the reduced axes lie. Backends have a kernel for each.
enum class Placement {
  kOuter,   // [length, outputs]
  kInner,   // [outputs, length]
  kMiddle,  // [some outputs, length, the other outputs]
  kSplit,   // [some terms, outputs, the other terms]
  kWhole,   // one output
};

// Each placement in turn, by the case's index.
Placement next_placement(const Draw& draw);
// kMiddle may add outputs, and kSplit terms, to fill its axes.
Form placed(Draw& draw, Placement placement, int64_t length, int64_t outputs);
// Any placement, with up to `max_length` terms in each output and about `max_elements` in all.
Form sized(Draw& draw, int64_t max_length, int64_t max_elements);

// Small, with any set of axes, named in any way.
Form any_axes(Draw& draw, int64_t rank);
// Small, with every other axis from `first` reduced, so that no two can be merged into one loop.
Form alternating_axes(Draw& draw, int64_t rank, int64_t first);
// Small, with an empty axis. Unless `may_reduce_it`, the form keeps every empty axis.
Form with_empty_axis(Draw& draw, bool may_reduce_it);
// With a dim that is out of range, or that names an axis twice.
Form with_bad_dims(Draw& draw);

}  // namespace opconform::reduction
