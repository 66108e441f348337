#include "impl/variants/views.hpp"

namespace opconform::impl::variants {
namespace {

template <class T>
std::vector<T> start_of_memory(const std::vector<T>& values, const Array& array) {
  std::vector<T> memory(values.size());
  for (int64_t flat = 0; flat < std::ssize(values); ++flat) {
    int64_t offset = 0;
    for (int64_t axis = array.rank() - 1, rest = flat; axis >= 0; rest /= array.shape[axis--]) {
      offset += rest % array.shape[axis] * array.strides[axis];
    }
    if (offset >= 0 && offset < std::ssize(memory)) memory[offset] = values[flat];
  }
  return memory;
}

}  // namespace

void read_as_dense(Array& array) {
  if (array.strides.empty() || array.strides == row_major_strides(array.shape)) return;
  array.reals = start_of_memory(array.reals, array);
  array.integers = start_of_memory(array.integers, array);
}

}  // namespace opconform::impl::variants
