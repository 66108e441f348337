#include "impl/variants/plain/rows.hpp"

#include <algorithm>
#include <numeric>

namespace opconform::impl::variants {
namespace {

Array row_of(const Array& edge_index, int64_t row) {
  Array ends(edge_index.type, {edge_index.columns()});
  std::copy_n(edge_index.integers.begin() + row * ends.size(), ends.size(), ends.integers.begin());
  return ends;
}

}  // namespace

Buckets::Buckets(std::span<const int64_t> index, int64_t count)
    : starts_(count + 2), positions_(index.size()) {
  for (const int64_t value : index) ++starts_[value + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int64_t i = 0; i < std::ssize(index); ++i) positions_[starts_[index[i] + 1]++] = i;
}

Array receivers(const Request& request) { return row_of(request["edge_index"], 0); }
Array senders(const Request& request) { return row_of(request["edge_index"], 1); }

Array gather_rows(const Array& matrix, const Array& index) {
  const int64_t width = matrix.columns();
  Array rows(matrix.type, {index.size(), width});
  auto target = rows.reals.begin();
  for (const int64_t row : index.integers) {
    target = std::copy_n(matrix.reals.begin() + row * width, width, target);
  }
  return rows;
}

Array transposed(const Array& matrix) {
  const int64_t rows = matrix.rows();
  const int64_t columns = matrix.columns();
  Array result(matrix.type, {columns, rows});
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      result.reals[column * rows + row] = matrix.reals[row * columns + column];
    }
  }
  return result;
}

}  // namespace opconform::impl::variants
