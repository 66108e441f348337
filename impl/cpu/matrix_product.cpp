#include "impl/cpu/matrix_product.hpp"

#include <algorithm>
#include <cstdlib>

#include "impl/cpu/ops/ops.hpp"

namespace opconform::impl::cpu {
namespace {

// A packed block of b takes 512 KB, which stays in the second cache.
constexpr int64_t kBlockDepth = 512;
template <class T>
constexpr int64_t kBlockColumns = 1024 / sizeof(T);
// A task packs b anew, at about a fortieth of the cost of this many rows.
constexpr int64_t kTaskRows = 88 * kTileRows;
// Up to this many rows, packing b costs more than it saves.
constexpr int64_t kVectorRows = 2;
constexpr int64_t kWidenedRows = 4 * kTileRows;
// Of a vector, which may be too long to widen whole.
constexpr int64_t kWidenedBlocks = 128;

// Sums are taken in equal blocks, whose length depends on the depth alone.
int64_t block_of(int64_t depth) { return ceil_div(depth, ceil_div(depth, kBlockDepth)); }

bool has_contiguous_axis(const Matrix& m) { return m.row_stride == 1 || m.column_stride == 1; }

// Where b is the same throughout the last batch axis, that axis only adds rows to a.
void fold_batch_into_rows(ProductArguments& p) {
  for (int64_t axis = p.a.rank() - 3; axis >= 0; --axis) {
    const int64_t extent = p.a.shape[axis];
    const int64_t rows = p.a.shape[axis + 1];
    const auto joins = [&](const View& view) {
      return rows == 1 || view.strides[axis] == rows * view.strides[axis + 1];
    };
    if (extent > 1 && (p.b.strides[axis] != 0 || !joins(p.a) || (p.bias && !joins(*p.bias))))
      return;
    for (View* view : {&p.a, &p.b, p.bias ? &*p.bias : nullptr}) {
      if (view == nullptr) continue;
      if (view != &p.b) {
        view->shape[axis + 1] *= extent;
        if (rows == 1) view->strides[axis + 1] = view->strides[axis];
      }
      view->shape.erase(view->shape.begin() + axis);
      view->strides.erase(view->strides.begin() + axis);
    }
  }
}

struct TaskSize {
  int64_t rows, columns;
};

// Cuts one result into nearly equal parts of whole tiles: `least` or more, if it has as many tiles.
template <class T>
TaskSize task_size(int64_t rows, int64_t columns, int64_t panel_width, int64_t least) {
  const int64_t across = rows <= kVectorRows ? std::max(least, ceil_div(columns, kVectorColumns))
                                             : ceil_div(columns, kBlockColumns<T>);
  const int64_t down = std::max(ceil_div(least, across), ceil_div(rows, kTaskRows));
  return {ceil_div(rows, down * kTileRows) * kTileRows,
          ceil_div(columns, across * panel_width) * panel_width};
}

template <class T>
void multiply_batches(const Machine& machine, const ProductArguments& p, const View& result) {
  const int64_t rows = p.a.shape[p.a.rank() - 2];
  const int64_t depth = p.a.shape.back();
  const int64_t columns = p.b.shape.back();
  const int64_t matrices = result.size() / (rows * columns);
  const double work = static_cast<double>(result.size()) * static_cast<double>(depth + 1);
  const double nanoseconds = work * (rows <= kVectorRows ? 0.3 : 0.03);
  const TaskSize size = task_size<T>(rows, columns, machine.dense<T>().panel_width,
                                     ceil_div(machine.threads_for(nanoseconds), matrices));
  const int64_t across = ceil_div(columns, size.columns);
  const int64_t per_matrix = across * ceil_div(rows, size.rows);
  const int64_t tasks = matrices * per_matrix;
  const auto grain = static_cast<int64_t>(1e6 * tasks / work) + 1;
  machine.parallel_ranges(tasks, grain, nanoseconds, [&](int64_t first, int64_t end) {
    Multiplier<T> multiplier(machine);
    Scratch staged;
    for (int64_t task = first; task < end; ++task) {
      const int64_t batch = task / per_matrix;
      const int64_t row = task % per_matrix / across * size.rows;
      const int64_t column = task % across * size.columns;
      const int64_t m = std::min(size.rows, rows - row);
      const int64_t n = std::min(size.columns, columns - column);
      const int64_t corner = (batch * rows + row) * columns + column;
      const bool in_place = result.type == kTypeOf<T>;
      T* c = in_place ? result.as<T>() + corner : staged.take<T>(m * n);
      const int64_t stride = in_place ? columns : n;
      if (p.bias) multiplier.widen(Matrix::of(*p.bias, batch).part(row, m, column, n), c, stride);
      if (depth > 0) {
        multiplier.multiply(Matrix::of(p.a, batch).part(row, m, 0, depth),
                            Matrix::of(p.b, batch).part(0, depth, column, n), c, stride,
                            p.bias.has_value());
      } else if (!p.bias) {
        for (int64_t r = 0; r < m; ++r) std::fill_n(c + r * stride, n, 0);
      }
      if (in_place) continue;
      const auto narrow = machine.rows<T>(result.type).narrow;
      for (int64_t r = 0; r < m; ++r) {
        narrow(c + r * n, result.as<std::byte>() + (corner + r * columns) * size_of(result.type),
               n);
      }
    }
  });
}

}  // namespace

Matrix Matrix::of(const View& view, int64_t batch) {
  const int64_t axis = view.rank() - 2;
  return {view.as<std::byte>() + offset_of(view, axis, batch) * size_of(view.type),
          view.type,
          view.shape[axis],
          view.shape[axis + 1],
          view.strides[axis],
          view.strides[axis + 1]};
}

Matrix Matrix::part(int64_t row, int64_t row_count, int64_t column, int64_t column_count) const {
  const std::byte* corner = data + (row * row_stride + column * column_stride) * size_of(type);
  return {corner, type, row_count, column_count, row_stride, column_stride};
}

template <class T>
void Multiplier<T>::widen(const Matrix& from, T* to, int64_t to_stride) {
  const auto widen_run = machine_.rows<T>(from.type).widen;
  const int64_t bytes = size_of(from.type);
  if (from.column_stride != 1 && from.row_stride == 1 && from.column_stride != 0) {
    T* turned = turned_.take<T>(from.rows * from.columns);
    for (int64_t j = 0; j < from.columns; ++j) {
      widen_run(from.data + j * from.column_stride * bytes, turned + j * from.rows, from.rows);
    }
    return machine_.dense<T>().transpose(turned, from.rows, from.columns, from.rows, to, to_stride);
  }
  for (int64_t i = 0; i < from.rows; ++i) {
    const std::byte* row = from.data + i * from.row_stride * bytes;
    if (from.column_stride != 1) {
      auto* gathered = gathered_.take<std::byte>(from.columns * bytes);
      copy_run(row, from.column_stride, gathered, 1, from.columns, bytes);
      row = gathered;
    }
    widen_run(row, to + i * to_stride, from.columns);
  }
}

template <class T>
void Multiplier<T>::pack(const Matrix& b, Packed& packed) {
  const int64_t width = machine_.dense<T>().panel_width;
  packed.panel_stride = b.rows * width;
  T* panels = packed.memory.template take<T>(ceil_div(b.columns, width) * packed.panel_stride);
  packed.panels = panels;
  // Unused lanes are computed too, and stray subnormals in them would be slow.
  if (b.columns % width != 0) {
    std::fill_n(panels + b.columns / width * packed.panel_stride, packed.panel_stride, 0);
  }
  if (b.column_stride != 1) {
    for (int64_t j = 0; j < b.columns; j += width) {
      widen(b.part(0, b.rows, j, std::min(width, b.columns - j)), panels + j * b.rows, width);
    }
    return;
  }
  // The rows of a block are too short, and too far apart, for the hardware to foresee.
  constexpr int64_t kRowsAhead = 4;
  const auto widen_run = machine_.rows<T>(b.type).widen;
  const int64_t bytes = size_of(b.type);
  for (int64_t i = 0; i < b.rows; ++i) {
    const std::byte* row = b.data + i * b.row_stride * bytes;
    if (i + kRowsAhead < b.rows)
      prefetch(row + kRowsAhead * b.row_stride * bytes, b.columns * bytes);
    for (int64_t j = 0; j < b.columns; j += width) {
      widen_run(row + j * bytes, panels + j * b.rows + i * width, std::min(width, b.columns - j));
    }
  }
}

template <class T>
void Multiplier<T>::multiply(const Matrix& a, const Packed& b, int64_t columns, T* c,
                             int64_t c_stride, bool add) {
  const DenseKernels<T>& kernels = machine_.dense<T>();
  const int64_t depth = a.columns;
  for (int64_t i = std::ssize(panel_rows_); i < depth; ++i) {
    panel_rows_.push_back(i * kernels.panel_width);
  }
  const auto run = [&](const T* left, int64_t stride, int64_t row, int64_t rows) {
    kernels.multiply({left, stride, b.panels, panel_rows_.data(), b.panel_stride,
                      c + row * c_stride, c_stride, rows, depth, columns, add});
  };
  if (a.type == kTypeOf<T> && a.column_stride == 1) {
    return run(reinterpret_cast<const T*>(a.data), a.row_stride, 0, a.rows);
  }
  for (int64_t row = 0; row < a.rows; row += kWidenedRows) {
    const int64_t rows = std::min(kWidenedRows, a.rows - row);
    T* left = left_.take<T>(rows * depth);
    widen(a.part(row, rows, 0, depth), left, depth);
    run(left, depth, row, rows);
  }
}

// Reads b where it lies, along a contiguous axis.
template <class T>
void Multiplier<T>::multiply_vector(const Matrix& vector, const Matrix& b, T* c, bool add) {
  // Adding to -0 changes no sum, not even the sign of a zero.
  if (!add) std::fill_n(c, b.columns, -0.0);
  const RowKernels<T> kernels = machine_.rows<T>(b.type);
  const bool by_rows = b.column_stride == 1 && (b.row_stride != 1 || b.columns > 1);
  const auto kernel = by_rows ? kernels.multiply_by_rows : kernels.multiply_by_columns;
  const int64_t block = block_of(b.rows);
  for (int64_t i = 0; i < b.rows; i += kWidenedBlocks * block) {
    const int64_t depth = std::min(kWidenedBlocks * block, b.rows - i);
    T* factors = left_.take<T>(depth);
    widen(vector.part(0, 1, i, depth), factors, 0);
    kernel({factors, b.part(i, depth, 0, b.columns).data, by_rows ? b.row_stride : b.column_stride,
            c, depth, block, b.columns});
  }
}

template <class T>
void Multiplier<T>::multiply(const Matrix& a, const Matrix& b, T* c, int64_t c_stride, bool add) {
  if (a.rows <= kVectorRows && has_contiguous_axis(b)) {
    for (int64_t r = 0; r < a.rows; ++r) {
      multiply_vector(a.part(r, 1, 0, a.columns), b, c + r * c_stride, add);
    }
    return;
  }
  if (b.columns == 1 && c_stride == 1 && has_contiguous_axis(a)) {
    return multiply_vector(b.transposed(), a.transposed(), c, add);
  }
  const int64_t block = block_of(b.rows);
  for (int64_t i = 0; i < b.rows; i += block) {
    const int64_t depth = std::min(block, b.rows - i);
    pack(b.part(i, depth, 0, b.columns), right_);
    multiply(a.part(0, a.rows, i, depth), right_, b.columns, c, c_stride, add || i > 0);
  }
}

template class Multiplier<float>;
template class Multiplier<double>;

void multiply(const Machine& machine, ProductArguments product, const View& result) {
  if (result.size() == 0) return;
  fold_batch_into_rows(product);
  with_compute_type(product.a.type,
                    [&]<class T>(T) { multiply_batches<T>(machine, product, result); });
}

}  // namespace opconform::impl::cpu
