// The three contractions behind spline_weighting, spline_conv and their gradients.
//
// A term (e, s) joins edge e's `row`, its `other` row, a coefficient and a weight matrix. Terms are
// sorted by weight, a block of rows at a time, so that those of one weight form a matrix product.
// Terms that share both row and weight are added up first and share one row of that product.
#pragma once

#include "impl/cpu/dense.hpp"

namespace opconform::impl::cpu {

// Edges in the order of their rows.
class Edges {
 public:
  // Edge e joins row e to row e.
  explicit Edges(int64_t count) : rows_(count) {}
  Edges(std::span<const int32_t> row, std::span<const int32_t> other, int64_t rows);

  int64_t rows() const { return rows_; }
  bool is_graph() const { return !starts_.empty(); }
  // The position of a row's first edge. Takes 0 to rows().
  int64_t start(int64_t row) const { return is_graph() ? starts_[row] : row; }

  struct Edge {
    int32_t id, row, other;
  };
  Edge at(int64_t position) const {
    const auto id = static_cast<int32_t>(position);
    return is_graph() ? sorted_[position] : Edge{id, id, id};
  }

 private:
  int64_t rows_;
  std::vector<int32_t> starts_;
  std::vector<Edge> sorted_;
};

template <class T>
struct Terms {
  int64_t count() const { return edges.start(edges.rows()) * columns; }

  const Edges& edges;
  int64_t columns;       // terms for each edge
  const int32_t* index;  // [edges, columns]; null for all 0
  const T* coefficient;  // [edges, columns]; null for all 1
};

// Weight matrices in T, each row padded to a whole vector.
template <class T>
struct Weights {
  // From a view of shape [count, depth, width].
  Weights(const Machine& machine, const View& weight);

  int64_t count, depth, width, stride;
  Dense padded;
};

// Matrices are rank 2 and may be of any storage type that computes in T.
template <class T>
struct GroupedProducts {
  // out[row] = sum of coefficient * in[other] * W[index]
  void apply(const Dense& in, const Weights<T>& weights, const Dense& out) const;
  // out[k] = sum of coefficient * transpose(left[row]) * right[other], over terms with index k
  void outer(const Dense& left, const Dense& right, const View& out) const;
  // out[e, s] = left[row] * W[index] * transpose(right[other])
  void bilinear(const Dense& left, const Weights<T>& weights, const Dense& right, T* out) const;

  const Machine& machine;
  Terms<T> terms;
};

}  // namespace opconform::impl::cpu
