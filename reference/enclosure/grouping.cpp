#include "reference/enclosure/grouping.hpp"

#include <array>

namespace opconform {

Grouping::Grouping(const Shape& shape, const std::vector<bool>& reduced, bool keepdim) {
  for (size_t axis = 0; axis < shape.size(); ++axis) {
    if (!reduced[axis] || keepdim) shape_.push_back(reduced[axis] ? 1 : shape[axis]);
  }
  bool last_reduced = false;
  for (size_t axis = shape.size(); axis-- > 0;) {
    if (shape[axis] == 1) continue;
    if (axes_.empty() || reduced[axis] != last_reduced) {
      axes_.push_back({1, reduced[axis] ? 0 : outputs_});
    }
    last_reduced = reduced[axis];
    axes_.back().extent *= shape[axis];
    (reduced[axis] ? length_ : outputs_) *= shape[axis];
    reduced_axes_ += reduced[axis] ? 1 : 0;
  }
  if (axes_.empty()) axes_.push_back({1, 0});
}

int64_t Grouping::flat_of(int64_t output, int64_t term) const {
  int64_t flat = 0;
  int64_t stride = 1;
  for (const auto& [extent, output_stride] : axes_) {
    int64_t& rest = output_stride == 0 ? term : output;
    if (rest < extent) {
      flat += rest * stride;
      rest = 0;
    } else {
      flat += rest % extent * stride;
      rest /= extent;
    }
    stride *= extent;
  }
  return flat;
}

std::vector<int32_t> Grouping::outputs_of(int64_t first, int64_t count) const {
  std::array<int64_t, kMaxRank> position{};
  int64_t output = 0;
  for (size_t axis = 0; axis < axes_.size(); ++axis) {
    position[axis] = first % axes_[axis].extent;
    first /= axes_[axis].extent;
    output += position[axis] * axes_[axis].output_stride;
  }
  const Axis inner = axes_[0];
  std::vector<int32_t> outputs(count);
  for (int64_t done = 0; done < count; position[0] = 0) {
    const int64_t end = std::min(count, done + inner.extent - position[0]);
    for (; done < end; output += inner.output_stride) outputs[done++] = output;
    output -= inner.extent * inner.output_stride;
    for (size_t axis = 1; axis < axes_.size(); ++axis) {
      output += axes_[axis].output_stride;
      if (++position[axis] < axes_[axis].extent) break;
      output -= axes_[axis].output_stride * position[axis];
      position[axis] = 0;
    }
  }
  return outputs;
}

}  // namespace opconform
