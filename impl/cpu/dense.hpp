// Row-major tensors, and the copies that make them from any view.
#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <span>

#include "impl/cpu/machine.hpp"
#include "impl/support/local_call.hpp"

namespace opconform::impl::cpu {

template <class T>
inline constexpr Type kTypeOf = std::is_same_v<T, double> ? Type::kFloat64 : Type::kFloat32;

// Row-major. It borrows the elements of a view that already is, and otherwise owns a copy.
class Dense : public View {
 public:
  explicit Dense(const View& view);
  // Not initialized.
  Dense(Type element_type, const Shape& extents);

  template <class T>
  std::span<T> elements() const {
    return {as<T>(), static_cast<size_t>(size())};
  }
  std::byte* at(int64_t offset) const { return as<std::byte>() + offset * size_of(type); }

 private:
  std::shared_ptr<void> storage_;
};

template <class T>
Dense zeros(const Shape& shape) {
  Dense result(kTypeOf<T>, shape);
  std::ranges::fill(result.elements<T>(), T{0});
  return result;
}

// Copies `count` elements of `bytes` each. Steps count elements.
void copy_run(const void* from, int64_t from_step, void* to, int64_t to_step, int64_t count,
              int64_t bytes);

// to[i] = from[offsets[i]], for elements of any number of bytes.
void pick_elements(const void* from, std::span<const int64_t> offsets, void* to, int64_t bytes);

// Drops axes of extent 1, and joins those that both views step through as one. One axis is left.
void merge_axes(View& a, View& b);

// Shapes and types must be equal.
void copy_elements(const View& from, const View& to);

// Axis i of the result is axis order[i] of the view.
View permuted(const View& view, const Shape& order);

// `count` positions along one axis, `step` apart.
View sliced(const View& view, int64_t axis, int64_t first, int64_t count, int64_t step = 1);

// Row-major elements under another shape.
View reshaped(const View& row_major, const Shape& shape);

// The other axes keep their order. A 0-d view becomes one row of one element.
View with_axis_last(const View& view, int64_t axis);

// The product of the extents from axis `first` up to `end`.
int64_t size_between(const Shape& shape, int64_t first, int64_t end);

// Where element `position` of the first `axes` axes lies, counted in row-major order.
int64_t offset_of(const View& view, int64_t axes, int64_t position);

// Calls fill(rows) with a row-major tensor that stands for `result` with one axis moved last.
void fill_with_axis_last(const View& result, int64_t axis,
                         const std::function<void(const View&)>& fill);

// A floating-point view in its compute type T.
template <class T>
Dense widened(const Machine& machine, const View& view);

// Where to compute a floating-point result in T: the result itself, unless it is 16-bit.
template <class T>
Dense staging_for(const View& result) {
  return result.type == kTypeOf<T> ? Dense(result) : Dense(kTypeOf<T>, result.shape);
}

// Rounds what was computed into the row-major result, unless it is there already.
template <class T>
void round_into(const Machine& machine, const Dense& staged, const View& result) {
  if (staged.data == result.data) return;
  machine.rows<T>(result.type).narrow(staged.as<T>(), result.data, result.size());
}

// A copy in int32, after checking that every index is in [0, limit).
Dense checked_indices(const char* name, const View& indices, int64_t limit);

}  // namespace opconform::impl::cpu
