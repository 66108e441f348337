// Which elements of a tensor meet in which output.
#pragma once

#include <algorithm>
#include <type_traits>
#include <vector>

#include "reference/tensor.hpp"

namespace opconform::reduction {

// Outputs, and the terms of each, are numbered in row-major order.
class Grouping {
 public:
  Grouping(const Shape& shape, const std::vector<bool>& reduced);

  int64_t outputs() const { return outputs_; }
  // The terms in each output.
  int64_t length() const { return length_; }
  // The reduced axes that are longer than 1.
  int64_t reduced_axes() const { return reduced_axes_; }

  int64_t flat_of(int64_t output, int64_t term) const;
  // The output that each of these consecutive elements belongs to.
  std::vector<int32_t> outputs_of(int64_t first, int64_t count) const;

 private:
  struct Axis {
    int64_t extent;
    int64_t output_stride;  // 0 if reduced
  };
  std::vector<Axis> axes_;  // innermost first, with like neighbours merged
  int64_t outputs_ = 1;
  int64_t length_ = 1;
  int64_t reduced_axes_ = 0;
};

// Elements are visited in blocks of this many, so that a long tensor is never widened whole.
constexpr int64_t kBlock = 2048;

// Consecutive elements, as a tensor of rank 1.
Tensor block_of(const Tensor& x, int64_t first, int64_t count);

// For each output, `start` after add(state, term) for each of its terms. Number is double or, for
// bool and integer tensors, int64_t.
template <class Number, class State, class Add>
std::vector<State> fold(const Tensor& x, const Grouping& grouping, const State& start, Add add) {
  std::vector<State> states(grouping.outputs(), start);
  for (int64_t first = 0; first < x.size(); first += kBlock) {
    const Tensor block = block_of(x, first, std::min(kBlock, x.size() - first));
    const std::vector<int32_t> outputs = grouping.outputs_of(first, block.size());
    std::vector<Number> terms;
    if constexpr (std::is_integral_v<Number>) {
      terms = block.integers();
    } else {
      terms = block.reals();
    }
    for (size_t i = 0; i < terms.size(); ++i) add(states[outputs[i]], terms[i]);
  }
  return states;
}

// The same, with the Number that holds each element of `x` exactly.
template <class State, class Add>
std::vector<State> fold_exactly(const Tensor& x, const Grouping& grouping, const State& start,
                                Add add) {
  return is_real(x.dtype()) ? fold<double>(x, grouping, start, add)
                            : fold<int64_t>(x, grouping, start, add);
}

}  // namespace opconform::reduction
