#include "impl/cpu/dense.hpp"

#include <algorithm>
#include <cstring>

namespace opconform::impl::cpu {
namespace {

template <int64_t kBytes>
void copy_from_axis(const View& from, const View& to, int64_t axis, const std::byte* source,
                    std::byte* target) {
  const int64_t extent = from.shape[axis];
  const int64_t source_step = from.strides[axis] * kBytes;
  const int64_t target_step = to.strides[axis] * kBytes;
  if (axis + 1 == from.rank()) {
    for (int64_t i = 0; i < extent; ++i) {
      std::memcpy(target + i * target_step, source + i * source_step, kBytes);
    }
    return;
  }
  for (int64_t i = 0; i < extent; ++i) {
    copy_from_axis<kBytes>(from, to, axis + 1, source + i * source_step, target + i * target_step);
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

void copy_elements(const View& from, const View& to) {
  if (from.size() == 0) return;
  const int64_t bytes = size_of(from.type);
  if (from.is_row_major() && to.is_row_major()) {
    std::memcpy(to.data, from.data, from.size() * bytes);
    return;
  }
  const auto copy = bytes == 1   ? copy_from_axis<1>
                    : bytes == 2 ? copy_from_axis<2>
                    : bytes == 4 ? copy_from_axis<4>
                                 : copy_from_axis<8>;
  copy(from, to, 0, from.as<std::byte>(), to.as<std::byte>());
}

View permuted(const View& view, const Shape& order) {
  View result{view.data, view.type};
  for (const int64_t axis : order) {
    result.shape.push_back(view.shape[axis]);
    result.strides.push_back(view.strides[axis]);
  }
  return result;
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
