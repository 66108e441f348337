#include "properties/generate/builder/calls/layouts.hpp"

#include <algorithm>
#include <numeric>

namespace opconform::builder {
namespace {

// A view, as the steps that lead to it from a dense tensor.
struct Steps {
  explicit Steps(const Shape& shape) : order(shape.size()), padding(shape.size()) {
    std::iota(order.begin(), order.end(), 0);
    for (const int64_t axis : order) {
      if (shape[axis] > 1) long_axes.push_back(axis);
    }
  }

  Layout applied_to(const Shape& shape) const {
    Layout layout{Shape(shape.size()), offset};
    int64_t stride = step;
    for (auto axis = order.rbegin(); axis != order.rend(); ++axis) {
      if (std::ranges::count(broadcast, *axis) > 0) continue;
      layout.strides[*axis] = stride;
      stride *= std::max<int64_t>(shape[*axis], 1) + padding[*axis];
    }
    return layout;
  }

  std::vector<int64_t> long_axes;
  std::vector<int64_t> order;  // outermost in memory first
  Shape padding;
  std::vector<int64_t> broadcast;
  int64_t step = 1;
  int64_t offset = 0;
};

// One of these axes, and sometimes more.
std::vector<int64_t> some_of(Stream& stream, const std::vector<int64_t>& axes) {
  std::vector<int64_t> some;
  const double share = stream.pick({0.0, 0.0, 0.6});
  for (const int64_t i : stream.permutation(std::ssize(axes))) {
    if (some.empty() || stream.chance(share)) some.push_back(axes[i]);
  }
  return some;
}

void transpose(Stream& stream, Steps& steps) {
  const std::vector<int64_t>& axes = steps.long_axes;
  if (axes.size() < 2 || stream.chance(0.5)) return std::ranges::reverse(steps.order), void();
  std::swap(steps.order[axes.back()], steps.order[axes[axes.size() - 2]]);
}

// Rows keep their alignment in some slices, since only then do the fastest kernels take them.
void slice(Stream& stream, const Shape& shape, Steps& steps) {
  std::vector<int64_t> inner = steps.order;
  std::erase_if(inner, [&](int64_t axis) { return shape[axis] == 1 && inner.size() > 2; });
  if (inner.size() < 2) return;
  const int64_t axis =
      stream.chance(0.6) ? inner.back() : inner[stream.integer(1, std::ssize(inner) - 1)];
  const bool is_aligned = axis == inner.back() && stream.chance(0.5);
  steps.padding[axis] = is_aligned ? 16 - shape[axis] % 16 : stream.integer(1, 5);
  if (!is_aligned && stream.chance(0.5)) steps.offset += stream.integer(1, steps.padding[axis]);
  // A stride past 16 bits.
  if (axis == inner.back() && element_count(shape) <= 4 * shape[axis] && stream.chance(0.2)) {
    steps.padding[axis] += 1 << 16;
  }
}

void compound(Stream& stream, const Shape& shape, Steps& steps) {
  steps.order = stream.permutation(std::ssize(shape));
  if (stream.chance(0.6)) slice(stream, shape, steps);
  if (stream.chance(0.25)) steps.step = 2;
  if (stream.chance(0.25)) steps.broadcast = some_of(stream, steps.long_axes);
  steps.offset += stream.integer(1, 17);
}

// Sliding windows: an outer axis moves on by less than the inner one spans.
bool overlap(Stream& stream, const Shape& shape, const Steps& steps, Layout& layout) {
  if (steps.long_axes.size() < 2) return false;
  const int64_t i = stream.integer(1, std::ssize(steps.long_axes) - 1);
  const int64_t inner = steps.long_axes[i];
  const int64_t window = shape[inner];
  const int64_t hop = stream.pick({int64_t{1}, window / 2, window - 1});
  const int64_t outer = steps.long_axes[i - 1];
  layout.strides[outer] = layout.strides[inner] * hop;
  // The axes further out follow on from where the windows end.
  int64_t stride = layout.strides[inner] * (hop * (shape[outer] - 1) + window);
  for (int64_t axis = outer - 1; axis >= 0; --axis) {
    layout.strides[axis] = stride;
    stride *= shape[axis];
  }
  if (stream.chance(0.2) && window == shape[outer])
    std::swap(layout.strides[outer], layout.strides[inner]);
  return true;
}

}  // namespace

int64_t axes_needed(View view) {
  if (view == View::kPermuted || view == View::kChannelsLast) return 3;
  return view == View::kTransposed || view == View::kSliced || view == View::kOverlapping ? 2 : 1;
}

std::optional<Layout> draw_view(Stream& stream, View view, const Shape& shape) {
  using enum View;
  if (std::ssize(shape) < axes_needed(view)) return std::nullopt;
  Steps steps(shape);
  const bool reverses = view == kReversedOutside || view == kReversedInside;
  if (view == kTransposed) transpose(stream, steps);
  while (view == kPermuted && std::ranges::is_sorted(steps.order)) {
    steps.order = stream.permutation(std::ssize(shape));
  }
  if (view == kChannelsLast)
    std::rotate(steps.order.begin() + 1, steps.order.begin() + 2, steps.order.end());
  if (view == kSliced) slice(stream, shape, steps);
  if (view == kStepped) steps.step = stream.pick({2, 2, 3});
  // An odd offset is aligned to no vector, and the others to a narrow one.
  if (view == kOffset)
    steps.offset = stream.chance(0.7) ? 2 * stream.integer(0, 8) + 1 : stream.pick({2, 4});
  if (view == kBroadcast) steps.broadcast = some_of(stream, steps.long_axes);
  if (view == kCompound || (reverses && stream.chance(0.2))) compound(stream, shape, steps);

  Layout layout = steps.applied_to(shape);
  for (size_t axis = 0; axis < shape.size() && view == kUnitStrides; ++axis) {
    if (shape[axis] != 1) continue;
    const int64_t dense = layout.strides[axis];
    layout.strides[axis] = stream.pick<int64_t>({0, dense == 1 ? 3 : 1, 2 * dense + 1, 100'003});
  }
  if (view == kOverlapping && !overlap(stream, shape, steps, layout)) return std::nullopt;
  if (reverses) {
    const std::vector<int64_t>& axes = steps.long_axes.empty() ? steps.order : steps.long_axes;
    const double others = stream.pick({0.0, 0.0, 0.0, 0.7});
    for (const int64_t axis : axes) {
      if (axis != (view == kReversedOutside ? axes.front() : axes.back()) && !stream.chance(others))
        continue;
      layout.offset += layout.strides[axis] * std::max<int64_t>(shape[axis] - 1, 0);
      layout.strides[axis] = -layout.strides[axis];
    }
  }
  if (layout == Layout{row_major_strides(shape)}) return std::nullopt;
  return layout;
}

}  // namespace opconform::builder
