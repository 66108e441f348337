// The B-spline basis, a block of edges at a time so that the compiler vectorizes across edges.
#pragma once

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

#include "impl/cpu/simd/kernels.hpp"

namespace opconform::impl::cpu {

// The kOrder = degree + 1 pieces that overlap a cell, at fraction f of it.
template <int kOrder, class T>
std::array<T, kOrder> pieces(T f) {
  const T g = 1 - f;
  if constexpr (kOrder == 2) {
    return {g, f};
  } else if constexpr (kOrder == 3) {
    return {g * g / 2, T{0.5} + f * g, f * f / 2};
  } else {
    return {g * g * g / 6, (4 - 3 * f * f * (2 - f)) / 6, (1 + 3 * f * (1 + f * g)) / 6,
            f * f * f / 6};
  }
}

template <int kOrder, class T>
std::array<T, kOrder> slopes(T f) {
  const T g = 1 - f;
  if constexpr (kOrder == 2) {
    return {-1, 1};
  } else if constexpr (kOrder == 3) {
    return {-g, 1 - 2 * f, f};
  } else {
    return {-g * g / 2, f * (3 * f - 4) / 2, g * (1 + 3 * f) / 2, f * f / 2};
  }
}

// A vector that holds kOrder elements. Eigen has none this short, nor any of int64.
template <class V, int kOrder>
struct Run {
  using Lanes[[gnu::vector_size((kOrder == 2 ? 2 : 4) * sizeof(V))]] = V;
};

template <class T, class Index, int kOrder>
class BasisBlocks {
 public:
  explicit BasisBlocks(const BasisRows<T>& rows) : rows_(rows) {
    int64_t outer_columns = 1;
    for (int axis = 1; axis < rows.dimensions; ++axis) outer_columns *= kOrder;
    outer_.resize(outer_columns);
    std::ranges::fill(outer_[0].value, T{1});
  }

  void run() {
    for (int64_t first = 0; first < rows_.edges; first += kEdges) {
      const int count = static_cast<int>(std::min<int64_t>(kEdges, rows_.edges - first));
      if (rows_.dimensions > 1) evaluate(1, first, count, outer_.data());
      for (int axis = 2, columns = kOrder; axis < rows_.dimensions; ++axis, columns *= kOrder) {
        evaluate(axis, first, count, axis_.data());
        extend_outer(columns);
      }
      evaluate(0, first, count, axis_.data());
      const int64_t start = first * std::ssize(outer_) * kOrder;
      write(
          &Column::value, [](auto& run, T value) { run *= value; }, rows_.basis + start, count);
      if (rows_.index == nullptr) continue;
      write(
          &Column::offset, [](auto& run, Index offset) { run += offset; },
          static_cast<Index*>(rows_.index) + start, count);
    }
  }

 private:
  static constexpr int kEdges = 32;

  struct Column {
    T value[kEdges];
    Index offset[kEdges];
  };

  // Fills kOrder columns with the pieces of one axis.
  void evaluate(int axis, int64_t first, int count, Column* columns) const {
    const SplineAxis spline = rows_.axes[axis];
    const auto size = static_cast<int32_t>(spline.size);
    const T* pseudo = rows_.pseudo + first * rows_.dimensions + axis;
    const auto stride = static_cast<Index>(spline.stride);
    const Index period = size * stride;
    T fraction[kEdges];
#pragma GCC unroll 4
    for (int e = 0; e < count; ++e) fraction[e] = pseudo[int64_t{e} * rows_.dimensions];
    for (int e = count; e < kEdges; ++e) fraction[e] = 0;
    for (int e = 0; e < kEdges; ++e) {
      const T position = fraction[e] * static_cast<T>(spline.scale);
      const auto cell = static_cast<int32_t>(position);
      fraction[e] = position - static_cast<T>(cell);
      Index offset = (cell - (cell >= size ? size : 0)) * stride;
      for (int k = 0; k < kOrder; ++k) {
        columns[k].offset[e] = offset;
        offset = offset + stride == period ? 0 : offset + stride;
      }
    }
    const auto set_values = [&](auto polynomials) {
      for (int e = 0; e < kEdges; ++e) {
        const std::array<T, kOrder> values = polynomials(fraction[e]);
        for (int k = 0; k < kOrder; ++k) columns[k].value[e] = values[k];
      }
    };
    if (axis == rows_.slope_axis) {
      set_values([](T f) { return slopes<kOrder>(f); });
    } else {
      set_values([](T f) { return pieces<kOrder>(f); });
    }
  }

  // Piece 0 goes last, because it overwrites the columns that the others read.
  void extend_outer(int columns) {
    for (int k = kOrder - 1; k >= 0; --k) {
      for (int j = 0; j < columns; ++j) {
        const Column& from = outer_[j];
        Column product;
        for (int e = 0; e < kEdges; ++e) {
          product.value[e] = from.value[e] * axis_[k].value[e];
          product.offset[e] = from.offset[e] + axis_[k].offset[e];
        }
        outer_[k * columns + j] = product;
      }
    }
  }

  // Turns columns over edges into rows. Each entry of `outer_` gives kOrder adjacent elements.
  template <class V, class Join>
  void write(V (Column::*field)[kEdges], Join join, V* out, int count) const {
    const auto write_rows = [&, outer = outer_.data()](auto runs) {
      for (int e = 0; e < count; ++e) {
        typename Run<V, kOrder>::Lanes inner{};
        for (int k = 0; k < kOrder; ++k) inner[k] = (axis_[k].*field)[e];
        for (size_t j = 0; j < runs; ++j, out += kOrder) {
          auto run = inner;
          join(run, (outer[j].*field)[e]);
          std::memcpy(out, &run, kOrder * sizeof(V));
        }
      }
    };
    // With two dimensions a row is so short that a loop's overhead would be most of its cost.
    if (outer_.size() == kOrder) return write_rows(std::integral_constant<size_t, kOrder>());
    write_rows(outer_.size());
  }

  const BasisRows<T> rows_;
  std::array<Column, kOrder> axis_;  // the pieces of one axis
  std::vector<Column> outer_;        // the tensor product of all axes but the first
};

template <class T, class Index>
void basis_with_index(const BasisRows<T>& rows) {
  if (rows.degree == 1) return BasisBlocks<T, Index, 2>(rows).run();
  if (rows.degree == 2) return BasisBlocks<T, Index, 3>(rows).run();
  BasisBlocks<T, Index, 4>(rows).run();
}

template <class T>
void basis(const BasisRows<T>& rows) {
  if (rows.index_type == Type::kInt32) return basis_with_index<T, int32_t>(rows);
  basis_with_index<T, int64_t>(rows);
}

}  // namespace opconform::impl::cpu
