// The axes of a call, as its op's parameters name them.
#pragma once

#include <string>
#include <vector>

#include "reference/call.hpp"
#include "reference/parameter.hpp"

namespace opconform {

struct Axis {
  // The parameters' letter for it, or "x[2]" for an axis of one tensor alone.
  std::string name;
  int64_t extent;
  bool operator==(const Axis&) const = default;
};

// Leaves out an axis whose tensors disagree on its extent.
std::vector<Axis> axes_of(const Call& call);

Axis axis_at(const Call& call, const Parameter& parameter, int64_t axis);
// For an op of set 2, whose own rule may tie axes that no letter does: all axes of one extent, as
// one axis.
std::vector<Axis> equal_axes_of(const Call& call);

// The call without `count` positions of the axis from `first` on. Layouts keep their form, and an
// index that pointed at a removed position moves to a neighbour.
Call cut(Call call, const Axis& axis, int64_t first, int64_t count);

}  // namespace opconform
