#include "impl/cpu/dense.hpp"

#include <algorithm>
#include <cstring>

namespace opconform::impl::cpu {
namespace {

template <int64_t kBytes>
void copy_each(const std::byte* from, int64_t from_step, std::byte* to, int64_t to_step,
               int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    std::memcpy(to + i * to_step * kBytes, from + i * from_step * kBytes, kBytes);
  }
}

void copy_from_axis(const View& from, const View& to, int64_t axis, const std::byte* source,
                    std::byte* target, int64_t bytes) {
  if (axis + 1 == from.rank()) {
    return copy_run(source, from.strides[axis], target, to.strides[axis], from.shape[axis], bytes);
  }
  for (int64_t i = 0; i < from.shape[axis]; ++i) {
    copy_from_axis(from, to, axis + 1, source + i * from.strides[axis] * bytes,
                   target + i * to.strides[axis] * bytes, bytes);
  }
}

}  // namespace

Dense::Dense(Type element_type, const Shape& extents) {
  Buffer buffer(element_type, extents);
  storage_ = buffer.storage;
  View::operator=(std::move(buffer));
}

Dense::Dense(const View& view)
    : View{view.data, view.type, view.shape, row_major_strides(view.shape)} {
  if (view.is_row_major()) return;
  *this = Dense(view.type, view.shape);
  copy_elements(view, *this);
}

void copy_run(const void* from, int64_t from_step, void* to, int64_t to_step, int64_t count,
              int64_t bytes) {
  if (from_step == 1 && to_step == 1 && count > 0) {
    std::memcpy(to, from, count * bytes);
    return;
  }
  const auto copy = bytes == 1   ? copy_each<1>
                    : bytes == 2 ? copy_each<2>
                    : bytes == 4 ? copy_each<4>
                                 : copy_each<8>;
  copy(static_cast<const std::byte*>(from), from_step, static_cast<std::byte*>(to), to_step, count);
}

void pick_elements(const void* from, std::span<const int64_t> offsets, void* to, int64_t bytes) {
  const auto* source = static_cast<const std::byte*>(from);
  auto* target = static_cast<std::byte*>(to);
  // With a constant width, each copy is one instruction.
  const auto pick = [&](auto width) {
    for (const int64_t offset : offsets) {
      std::memcpy(target, source + offset * width, width);
      target += width;
    }
  };
  if (bytes == 2) return pick(std::integral_constant<int64_t, 2>{});
  if (bytes == 4) return pick(std::integral_constant<int64_t, 4>{});
  if (bytes == 8) return pick(std::integral_constant<int64_t, 8>{});
  pick(bytes);
}

void merge_axes(View& a, View& b) {
  size_t kept = 0;
  for (size_t axis = 0; axis < a.shape.size(); ++axis) {
    const int64_t extent = a.shape[axis];
    if (extent == 1) continue;
    const bool joins = kept > 0 && a.strides[kept - 1] == extent * a.strides[axis] &&
                       b.strides[kept - 1] == extent * b.strides[axis];
    if (!joins) a.shape[kept++] = 1;
    a.shape[kept - 1] *= extent;
    a.strides[kept - 1] = a.strides[axis];
    b.strides[kept - 1] = b.strides[axis];
  }
  for (Shape* list : {&a.shape, &a.strides, &b.strides}) {
    list->resize(kept);
    if (kept == 0) list->push_back(1);
  }
  b.shape = a.shape;
}

void copy_elements(const View& from, const View& to) {
  if (from.size() == 0) return;
  View source = from;
  View target = to;
  merge_axes(source, target);
  copy_from_axis(source, target, 0, from.as<std::byte>(), to.as<std::byte>(), size_of(from.type));
}

View permuted(const View& view, const Shape& order) {
  View result{view.data, view.type};
  for (const int64_t axis : order) {
    result.shape.push_back(view.shape[axis]);
    result.strides.push_back(view.strides[axis]);
  }
  return result;
}

View sliced(const View& view, int64_t axis, int64_t first, int64_t count, int64_t step) {
  View result = view;
  result.shape[axis] = count;
  if (result.size() == 0) return result;
  result.data = view.as<std::byte>() + first * view.strides[axis] * size_of(view.type);
  if (count > 1) result.strides[axis] *= step;
  return result;
}

View reshaped(const View& row_major, const Shape& shape) {
  return {row_major.data, row_major.type, shape, row_major_strides(shape)};
}

View with_axis_last(const View& view, int64_t axis) {
  if (view.rank() == 0) return reshaped(view, {1});
  View result = view;
  for (int64_t i = axis; i + 1 < view.rank(); ++i) {
    std::swap(result.shape[i], result.shape[i + 1]);
    std::swap(result.strides[i], result.strides[i + 1]);
  }
  return result;
}

int64_t size_between(const Shape& shape, int64_t first, int64_t end) {
  int64_t size = 1;
  for (int64_t axis = first; axis < end; ++axis) size *= shape[axis];
  return size;
}

int64_t offset_of(const View& view, int64_t axes, int64_t position) {
  int64_t offset = 0;
  for (int64_t axis = axes - 1; axis > 0; --axis) {
    offset += position % view.shape[axis] * view.strides[axis];
    position /= view.shape[axis];
  }
  return axes == 0 ? 0 : offset + position * view.strides[0];
}

void fill_with_axis_last(const View& result, int64_t axis,
                         const std::function<void(const View&)>& fill) {
  if (result.size() == 0) return;
  const View moved = with_axis_last(result, axis);
  if (moved.is_row_major()) return fill(reshaped(moved, moved.shape));
  const Dense rows(moved.type, moved.shape);
  fill(rows);
  copy_elements(rows, moved);
}

template <class T>
Dense widened(const Machine& machine, const View& view) {
  Dense stored(view);
  if (view.type == kTypeOf<T>) return stored;
  Dense wide(kTypeOf<T>, view.shape);
  machine.rows<T>(view.type).widen(stored.data, wide.as<T>(), wide.size());
  return wide;
}

template Dense widened<float>(const Machine&, const View&);
template Dense widened<double>(const Machine&, const View&);

Dense checked_indices(const char* name, const View& indices, int64_t limit) {
  Dense stored(indices);
  if (stored.type == Type::kInt32) {
    require_indices_below(name, stored.elements<const int32_t>(), limit);
    return stored;
  }
  require_indices_below(name, stored.elements<const int64_t>(), limit);
  Dense narrow(Type::kInt32, indices.shape);
  std::copy_n(stored.as<int64_t>(), stored.size(), narrow.as<int32_t>());
  return narrow;
}

}  // namespace opconform::impl::cpu
