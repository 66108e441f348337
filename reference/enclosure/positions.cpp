#include "reference/enclosure/positions.hpp"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <utility>

namespace opconform {
namespace {

template <size_t kWidth>
void copy_from(std::byte* target, const std::byte* source, const Positions& positions,
               const std::byte* outside) {
  for (const int64_t position : positions) {
    std::memcpy(target, position == kOutside ? outside : source + position * kWidth, kWidth);
    target += kWidth;
  }
}

}  // namespace

Positions first_positions(int64_t count) {
  Positions positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

Positions crossed_positions(const std::vector<Positions>& by_axis, const Shape& strides) {
  Positions all{0};
  for (size_t axis = 0; axis < by_axis.size(); ++axis) {
    Positions longer(all.size() * by_axis[axis].size());
    auto next = longer.begin();
    for (const int64_t outer : all) {
      for (const int64_t inner : by_axis[axis]) {
        *next++ = outer == kOutside || inner == kOutside ? kOutside : outer + inner * strides[axis];
      }
    }
    all = std::move(longer);
  }
  return all;
}

Tensor gathered(const Tensor& x, Shape shape, const Positions& positions, double outside) {
  Tensor result(x.dtype(), std::move(shape));
  const Tensor filler = Tensor::of_reals(x.dtype(), {}, {outside});
  const int64_t width = size_of(x.dtype());
  const auto copy = width == 1   ? copy_from<1>
                    : width == 2 ? copy_from<2>
                    : width == 4 ? copy_from<4>
                                 : copy_from<8>;
  copy(result.bytes().data(), x.bytes().data(), positions, filler.bytes().data());
  return result;
}

Tensor gathered(const Tensor& x, const std::vector<Positions>& by_axis, double outside) {
  Shape shape;
  for (const Positions& positions : by_axis) shape.push_back(std::ssize(positions));
  return gathered(x, shape, crossed_positions(by_axis, row_major_strides(x.shape())), outside);
}

std::vector<Positions> whole_axes(const Shape& shape) {
  std::vector<Positions> by_axis;
  for (const int64_t extent : shape) by_axis.push_back(first_positions(extent));
  return by_axis;
}

Tensor joined_elements(const std::vector<const Tensor*>& tensors) {
  int64_t size = 0;
  for (const Tensor* tensor : tensors) size += tensor->size();
  Tensor all(tensors[0]->dtype(), {size});
  auto next = all.bytes().begin();
  for (const Tensor* tensor : tensors) next = std::ranges::copy(tensor->bytes(), next).out;
  return all;
}

Shape broadcast_shape(Shape a, Shape b) {
  if (a.size() < b.size()) std::swap(a, b);
  std::transform(b.rbegin(), b.rend(), a.rbegin(), a.rbegin(),
                 [](int64_t one, int64_t other) { return one == 1 ? other : one; });
  return a;
}

Positions broadcast_positions(const Shape& from, const Shape& to) {
  Shape strides = row_major_strides(from);
  for (size_t axis = 0; axis < from.size(); ++axis) strides[axis] *= from[axis] == 1 ? 0 : 1;
  strides.insert(strides.begin(), to.size() - from.size(), 0);
  return crossed_positions(whole_axes(to), strides);
}

// From the last axis back, each stretched axis repeats the runs that lie inside it.
Tensor broadcast_to(const Tensor& x, const Shape& shape) {
  if (element_count(shape) == 0) return {x.dtype(), shape};
  Shape extents = x.shape();
  extents.insert(extents.begin(), shape.size() - extents.size(), 1);
  Tensor result = x.reshaped(extents);
  for (size_t axis = shape.size(), run = size_of(x.dtype()); axis-- > 0; run *= shape[axis]) {
    if (std::exchange(extents[axis], shape[axis]) == shape[axis]) continue;
    Tensor wider(x.dtype(), extents);
    const size_t whole = run * shape[axis];
    for (size_t i = 0; i < result.bytes().size() / run; ++i) {
      std::byte* target = &wider.bytes()[i * whole];
      std::memcpy(target, &result.bytes()[i * run], run);
      for (size_t done = run; done < whole; done *= 2)
        std::memcpy(target + done, target, std::min(done, whole - done));
    }
    result = std::move(wider);
  }
  return result;
}

int64_t Window::source(int64_t position, int64_t tap) const {
  int64_t at = position * stride - padding + tap * dilation;
  if (is_transposed) {
    at = position + padding - tap * dilation;
    at = at % stride == 0 ? at / stride : kOutside;
  }
  return at >= 0 && at < input ? at : kOutside;
}

Positions window_positions(const std::vector<Window>& windows) {
  Positions all{0};
  int64_t taps = 1;
  for (const Window& window : windows) {
    const int64_t outputs = std::ssize(all) / taps;
    Positions wider(element_count({outputs, window.output, taps, window.kernel}));
    auto next = wider.begin();
    for (int64_t row = 0; row < outputs * window.output; ++row) {
      const int64_t position = row % window.output;
      for (const int64_t outer : std::span(all).subspan(row / window.output * taps, taps)) {
        for (int64_t tap = 0; tap < window.kernel; ++tap) {
          const int64_t inner = window.source(position, tap);
          *next++ =
              outer == kOutside || inner == kOutside ? kOutside : outer * window.input + inner;
        }
      }
    }
    all = std::move(wider);
    taps *= window.kernel;
  }
  return all;
}

}  // namespace opconform
