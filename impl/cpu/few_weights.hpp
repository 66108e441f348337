// Two faster forms of GroupedProducts::apply. Where there are no more weights than terms for each
// row, one dense product with all the weights is no more arithmetic than the terms' own, and it
// passes over the wide matrix only once. The terms are then handled on the narrow side.
#pragma once

#include <cmath>

#include "impl/cpu/matrix_product.hpp"
#include "impl/cpu/term_groups.hpp"

namespace opconform::impl::cpu {

// Reading fewer elements than this, term by term, takes less than setting up a table.
inline constexpr int64_t kMinTableElements = 2048;

// The stack is smaller than the result, and the table is smaller than `in`.
template <class T>
bool suits_stack(const Terms<T>& terms, const Weights<T>& weights) {
  const int64_t depth = weights.count * weights.depth;
  return terms.edges.rows() * weights.count <= terms.count() && 0 < depth && depth < weights.width;
}

template <class T>
bool suits_table(const Terms<T>& terms, const Dense& in, const Weights<T>& weights) {
  return in.shape[0] * weights.count <= terms.count() &&
         weights.count * weights.width < weights.depth &&
         terms.count() * weights.depth >= kMinTableElements;
}

// Each row's terms are added up by weight, side by side, and that stack meets all the weights.
// `sums` starts at row `first`. Returns false, and leaves it alone, if a sum might not be finite:
// an infinite weight must not meet the zeros of a row that has no term with it.
template <class T>
bool apply_stacked(const Machine& machine, const TermGroups<T>& groups, const Dense& in,
                   const Weights<T>& weights, int64_t first, const Dense& sums) {
  const int64_t depth = weights.count * weights.depth;
  const Dense stack = zeros<T>({sums.shape[0], depth});
  const RowReader<T> reader(machine, in);
  for (int64_t weight = 0; weight < weights.count; ++weight) {
    for (const Term<T>& term : groups.of(weight)) {
      reader.add(term, stack.as<T>() + (term.row - first) * depth + weight * weights.depth);
    }
  }
  // No sum of products exceeds half the sum of the factors' squares.
  const auto squares = [&](const Dense& matrix) {
    return machine.dense<T>().squared_distance(matrix.as<T>(), 0, matrix.size());
  };
  if (!std::isfinite(squares(stack) + squares(weights.padded))) return false;
  const Matrix all_weights{weights.padded.at(0), kTypeOf<T>,     depth,
                           weights.width,        weights.stride, 1};
  Multiplier<T>(machine).multiply(Matrix::of(stack, 0), all_weights, sums.as<T>(), weights.width,
                                  false);
  return true;
}

// Each row of `in` times all the weights, side by side.
template <class T>
Dense product_table(const Machine& machine, const Dense& in, const Weights<T>& weights) {
  const int64_t width = weights.count * weights.width;
  const Dense side_by_side(permuted(sliced(weights.padded, 2, 0, weights.width), {1, 0, 2}));
  Dense table(kTypeOf<T>, {in.shape[0], width});
  multiply(machine, {in, reshaped(side_by_side, {weights.depth, width})}, table);
  return table;
}

// Each term looks its product up. `sums` starts at row `first`.
template <class T>
void apply_table(const Machine& machine, const TermGroups<T>& groups, const Dense& table,
                 const Weights<T>& weights, int64_t first, T* sums) {
  for (int64_t weight = 0; weight < weights.count; ++weight) {
    const RowReader<T> reader(machine, table, weight * weights.width, weights.width);
    for (const Term<T>& term : groups.of(weight)) {
      reader.add(term, sums + (term.row - first) * weights.width);
    }
  }
}

}  // namespace opconform::impl::cpu
