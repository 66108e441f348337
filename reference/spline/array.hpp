// A row-major array of up to three axes, so that a formula can be written with its subscripts.
#pragma once

#include <type_traits>
#include <vector>

#include "reference/precise.hpp"

namespace opconform::spline {

template <class T>
struct Array {
  Array() = default;
  Array(int64_t rows, int64_t columns, int64_t depth = 1)
      : rows(rows), columns(columns), depth(depth), data(element_count({rows, columns, depth})) {}

  static Array of(const Tensor& tensor) {
    Array array;
    array.rows = tensor.extent(0);
    array.columns = tensor.rank() > 1 ? tensor.extent(1) : 1;
    array.depth = tensor.rank() > 2 ? tensor.extent(2) : 1;
    if constexpr (std::is_integral_v<T>) {
      array.data = tensor.integers();
    } else {
      array.data = scalars_of<T>(tensor);
    }
    return array;
  }

  T& operator()(int64_t i, int64_t j = 0) { return data[i * columns + j]; }
  const T& operator()(int64_t i, int64_t j = 0) const { return data[i * columns + j]; }
  T& operator()(int64_t i, int64_t j, int64_t k) { return data[(i * columns + j) * depth + k]; }
  const T& operator()(int64_t i, int64_t j, int64_t k) const {
    return data[(i * columns + j) * depth + k];
  }

  Array& operator+=(const Array& other) {
    for (size_t i = 0; i < data.size(); ++i) data[i] += other.data[i];
    return *this;
  }

  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 1;
  std::vector<T> data;
};

using Indices = Array<int64_t>;

// result[r] = array[rows[r]]
template <class T>
Array<T> gather_rows(const Array<T>& array, const std::vector<int64_t>& rows) {
  Array<T> result(std::ssize(rows), array.columns);
  for (int64_t r = 0; r < result.rows; ++r) {
    for (int64_t c = 0; c < result.columns; ++c) result(r, c) = array(rows[r], c);
  }
  return result;
}

// result[n] = the sum of array[r] over rows[r] = n
template <class T>
Array<T> scatter_rows(const Array<T>& array, const std::vector<int64_t>& rows, int64_t count) {
  Array<T> result(count, array.columns);
  for (int64_t r = 0; r < array.rows; ++r) {
    for (int64_t c = 0; c < array.columns; ++c) result(rows[r], c) += array(r, c);
  }
  return result;
}

}  // namespace opconform::spline
