// Sorts a block of terms by weight, and gathers their rows into panels for the product kernel.
#pragma once

#include <algorithm>
#include <numeric>

#include "impl/cpu/grouped_products.hpp"

namespace opconform::impl::cpu {

template <class T>
struct Term {
  int32_t row, other;
  int32_t id;  // edge * columns + column
  T coefficient;
};

// The terms of rows [first, end), by weight and then by row.
template <class T>
class TermGroups {
 public:
  TermGroups(const Terms<T>& terms, int64_t num_weights, int64_t first, int64_t end)
      : ends_(num_weights + 1) {
    const auto for_each_term = [&](auto visit) {
      const int64_t last = terms.edges.start(end);
      for (int64_t position = terms.edges.start(first); position < last; ++position) {
        const Edges::Edge edge = terms.edges.at(position);
        for (int64_t id = edge.id * terms.columns; id < (edge.id + 1) * terms.columns; ++id) {
          visit(edge, static_cast<int32_t>(id), terms.index != nullptr ? terms.index[id] : 0);
        }
      }
    };
    for_each_term([&](Edges::Edge, int32_t, int32_t weight) { ++ends_[weight + 1]; });
    std::partial_sum(ends_.begin(), ends_.end(), ends_.begin());
    sorted_ = std::make_unique_for_overwrite<Term<T>[]>(ends_.back());
    for_each_term([&](Edges::Edge edge, int32_t id, int32_t weight) {
      const T coefficient = terms.coefficient != nullptr ? terms.coefficient[id] : 1;
      sorted_[ends_[weight]++] = {edge.row, edge.other, id, coefficient};
    });
  }

  int64_t size() const { return ends_.back(); }
  std::span<const Term<T>> of(int64_t weight) const {
    return {sorted_.get() + (weight == 0 ? 0 : ends_[weight - 1]), sorted_.get() + ends_[weight]};
  }

 private:
  std::vector<int32_t> ends_;
  std::unique_ptr<Term<T>[]> sorted_;
};

// Boundaries that cut the rows into blocks of about `size` terms, and of at most that many rows.
template <class T>
Shape row_blocks(const Terms<T>& terms, int64_t size) {
  Shape bounds{0};
  const int64_t rows = terms.edges.rows();
  const int64_t edges = ceil_div(size, std::max<int64_t>(terms.columns, 1));
  for (int64_t row = 1; row <= rows; ++row) {
    if (row == rows || row - bounds.back() >= size ||
        terms.edges.start(row) - terms.edges.start(bounds.back()) >= edges) {
      bounds.push_back(row);
    }
  }
  return bounds;
}

// Removes and returns the first term; if `merge`, with those after it that have its row.
template <class T>
std::span<const Term<T>> take_run(std::span<const Term<T>>& terms, bool merge) {
  size_t count = 1;
  while (merge && count < terms.size() && terms[count].row == terms[0].row) ++count;
  const auto run = terms.first(count);
  terms = terms.subspan(count);
  return run;
}

// Reads columns [first, first + width) of a matrix's rows as T.
template <class T>
class RowReader {
 public:
  RowReader(const Machine& machine, const Dense& matrix, int64_t first, int64_t width)
      : kernels_(machine.rows<T>(matrix.type)),
        data_(matrix.at(first)),
        row_bytes_(matrix.shape[1] * size_of(matrix.type)),
        prefetch_bytes_(std::min(width * size_of(matrix.type), kMaxPrefetchBytes)),
        width_(width),
        is_wide_(matrix.type == kTypeOf<T>) {}
  RowReader(const Machine& machine, const Dense& matrix)
      : RowReader(machine, matrix, 0, matrix.shape[1]) {}

  void copy(int64_t row, T* to) const { kernels_.widen(at(row), to, width_); }

  // The row where it lies, unless it must be widened. Then it becomes row `slot` of the panel.
  const T* read(int64_t row, T* panel, int64_t slot) const {
    if (is_wide_) return reinterpret_cast<const T*>(at(row));
    copy(row, panel + slot * width_);
    return panel + slot * width_;
  }

  T dot(int64_t row, const T* with) const { return kernels_.dot(at(row), with, width_); }

  // Adds coefficient * matrix[other].
  void add(const Term<T>& term, T* to) const {
    kernels_.add_scaled(at(term.other), term.coefficient, to, width_);
  }

  // The sum of coefficient * matrix[other] over a run.
  void combine(std::span<const Term<T>> run, T* to) const {
    kernels_.scale(at(run[0].other), run[0].coefficient, to, width_);
    for (const Term<T>& term : run.subspan(1)) add(term, to);
  }

  // Rows are visited in an order that the hardware cannot foresee. GCC drops a call that only
  // prefetches, unless it is inlined.
  [[gnu::always_inline]] void prefetch(int64_t row) const {
    for (int64_t i = 0; i < prefetch_bytes_; i += kLineBytes) __builtin_prefetch(at(row) + i);
    __builtin_prefetch(at(row) +
                       std::max<int64_t>(prefetch_bytes_ - 1, 0));  // rows need not start on a line
  }

 private:
  static constexpr int64_t kMaxPrefetchBytes = 4 * kLineBytes;

  const std::byte* at(int64_t row) const { return data_ + row * row_bytes_; }

  RowKernels<T> kernels_;
  const std::byte* data_;
  int64_t row_bytes_, prefetch_bytes_, width_;
  bool is_wide_;
};

}  // namespace opconform::impl::cpu
