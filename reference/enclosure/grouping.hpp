// Which elements of a tensor meet in which output of a reduction.
#pragma once

#include <algorithm>
#include <vector>

#include "reference/enclosure/enclosure.hpp"

namespace opconform {

// Outputs, and the terms of each, are numbered in row-major order.
class Grouping {
 public:
  Grouping(const Shape& shape, const std::vector<bool>& reduced, bool keepdim = false);

  // Of the result.
  const Shape& shape() const { return shape_; }
  int64_t outputs() const { return outputs_; }
  // The terms in each output.
  int64_t length() const { return length_; }
  // The reduced axes that are longer than 1.
  int64_t reduced_axes() const { return reduced_axes_; }
  // Whether each output's terms are consecutive elements.
  bool is_innermost() const { return axes_[0].output_stride == 0 && axes_[0].extent == length_; }

  int64_t flat_of(int64_t output, int64_t term) const;
  // The output that each of these consecutive elements belongs to.
  std::vector<int32_t> outputs_of(int64_t first, int64_t count) const;

 private:
  struct Axis {
    int64_t extent;
    int64_t output_stride;  // 0 if reduced
  };
  std::vector<Axis> axes_;  // innermost first, with like neighbours merged
  Shape shape_;
  int64_t outputs_ = 1;
  int64_t length_ = 1;
  int64_t reduced_axes_ = 0;
};

// For each output, `start` after add(state, centre) for each of its terms. Elements are visited in
// row-major order.
template <class Number, class State, class Add>
std::vector<State> fold(const Enclosure& x, const Grouping& grouping, const State& start, Add add) {
  std::vector<State> states(grouping.outputs(), start);
  for (int64_t first = 0, size = x.size(); first < size; first += kBlock) {
    const int64_t count = std::min(kBlock, size - first);
    const std::vector<Number> terms = x.centres<Number>(first, count);
    const int64_t length = grouping.length();
    if (grouping.is_innermost()) {
      for (int64_t i = 0, output = first / length; i < count; ++output) {
        // A local state stays in registers.
        State state = states[output];
        for (const int64_t end = std::min(count, (output + 1) * length - first); i < end; ++i)
          add(state, terms[i]);
        states[output] = state;
      }
      continue;
    }
    const std::vector<int32_t> outputs = grouping.outputs_of(first, count);
    for (int64_t i = 0; i < count; ++i) add(states[outputs[i]], terms[i]);
  }
  return states;
}

// The same for a tensor, with the Number that holds each of its elements exactly.
template <class State, class Add>
std::vector<State> fold_exactly(const Enclosure& x, const Grouping& grouping, const State& start,
                                Add add) {
  return is_real(x.dtype()) ? fold<double>(x, grouping, start, add)
                            : fold<int64_t>(x, grouping, start, add);
}

}  // namespace opconform
