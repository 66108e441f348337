// The B-spline basis, a block of edges at a time so that the compiler vectorizes across edges.
#pragma once

#include <algorithm>
#include <array>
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

template <class T, class Index, int kOrder>
class BasisBlocks {
 public:
  explicit BasisBlocks(const BasisRows<T>& rows) : rows_(rows) {
    int64_t outer_columns = 1;
    for (int axis = 1; axis < rows.dimensions; ++axis) outer_columns *= kOrder;
    outer_.resize(outer_columns);
  }

  void run() {
    for (int64_t first = 0; first < rows_.edges; first += kEdges) {
      const int count = static_cast<int>(std::min<int64_t>(kEdges, rows_.edges - first));
      std::ranges::fill(outer_[0].value, T{1});
      std::ranges::fill(outer_[0].offset, Index{0});
      for (int axis = 1, columns = 1; axis < rows_.dimensions; ++axis, columns *= kOrder) {
        evaluate(axis, first, count);
        extend_outer(columns);
      }
      evaluate(0, first, count);
      write(first, count);
    }
  }

 private:
  static constexpr int kEdges = 32;

  struct Column {
    T value[kEdges];
    Index offset[kEdges];
  };

  void evaluate(int axis, int64_t first, int count) {
    const SplineAxis spline = rows_.axes[axis];
    const auto size = static_cast<int32_t>(spline.size);
    const T* pseudo = rows_.pseudo + first * rows_.dimensions + axis;
    T fraction[kEdges] = {};
    int32_t knot[kEdges];
    for (int e = 0; e < count; ++e) fraction[e] = pseudo[int64_t{e} * rows_.dimensions];
    for (int e = 0; e < kEdges; ++e) {
      const T position = fraction[e] * static_cast<T>(spline.scale);
      knot[e] = static_cast<int32_t>(position);
      fraction[e] = position - static_cast<T>(knot[e]);
    }
    for (Column& column : axis_) {
      for (int e = 0; e < kEdges; ++e) {
        const int32_t wrapped = knot[e] - (knot[e] >= size ? size : 0);
        column.offset[e] = wrapped * static_cast<Index>(spline.stride);
        knot[e] = wrapped + 1;
      }
    }
    const auto set_values = [&](auto polynomials) {
      for (int e = 0; e < kEdges; ++e) {
        const std::array<T, kOrder> values = polynomials(fraction[e]);
        for (int k = 0; k < kOrder; ++k) axis_[k].value[e] = values[k];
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
        Column& to = outer_[k * columns + j];
#pragma GCC ivdep
        for (int e = 0; e < kEdges; ++e) {
          to.value[e] = from.value[e] * axis_[k].value[e];
          to.offset[e] = from.offset[e] + axis_[k].offset[e];
        }
      }
    }
  }

  void write(int64_t first, int count) const {
    const int64_t start = first * std::ssize(outer_) * kOrder;
    T* basis = rows_.basis + start;
    Index* index = rows_.index != nullptr ? static_cast<Index*>(rows_.index) + start : nullptr;
    for (int e = 0; e < count; ++e) {
      T values[kOrder];
      Index offsets[kOrder];
      for (int k = 0; k < kOrder; ++k) values[k] = axis_[k].value[e];
      for (int k = 0; k < kOrder; ++k) offsets[k] = axis_[k].offset[e];
      for (const Column& outer : outer_) {
        const T value = outer.value[e];
        const Index offset = outer.offset[e];
        for (int k = 0; k < kOrder; ++k) *basis++ = values[k] * value;
        if (index == nullptr) continue;
        for (int k = 0; k < kOrder; ++k) *index++ = offsets[k] + offset;
      }
    }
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
