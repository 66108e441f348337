// spline_conv and its gradients:
//
//   out[n] = share[n] * (sum over edges e into n of weighting(x[sender e], W, basis(pseudo e)))
//            + x[n] * root + bias
//
// where share[n] is 1 / max(1, degree of n) under `norm`, and 1 otherwise.
#pragma once

#include <algorithm>
#include <optional>

#include "reference/spline/basis.hpp"
#include "reference/spline/weighting.hpp"

namespace opconform::spline {

struct Graph {
  explicit Graph(const Call& call) : divisors(call.tensor("x").extent(0)) {
    const std::vector<int64_t> ends = call.tensor("edge_index").integers();
    const auto middle = ends.begin() + std::ssize(ends) / 2;
    receivers.assign(ends.begin(), middle);
    senders.assign(middle, ends.end());
    if (call.get<bool>("norm")) {
      for (const int64_t node : receivers) ++divisors[node];
    }
    for (int64_t& divisor : divisors) divisor = std::max<int64_t>(divisor, 1);
  }

  int64_t nodes() const { return std::ssize(divisors); }

  template <class S>
  Array<S> shares() const {
    Array<S> result(nodes(), 1);
    for (int64_t n = 0; n < nodes(); ++n) result(n) = 1 / S(divisors[n]);
    return result;
  }

  std::vector<int64_t> receivers;  // row 0 of edge_index
  std::vector<int64_t> senders;
  std::vector<int64_t> divisors;
};

template <class S>
Array<S> scale_rows(Array<S> array, const Array<S>& shares) {
  for (int64_t n = 0; n < array.rows; ++n) {
    for (int64_t c = 0; c < array.columns; ++c) array(n, c) *= shares(n);
  }
  return array;
}

template <class S>
Array<S> transposed(const Array<S>& matrix) {
  Array<S> result(matrix.columns, matrix.rows);
  for (int64_t r = 0; r < matrix.rows; ++r) {
    for (int64_t c = 0; c < matrix.columns; ++c) result(c, r) = matrix(r, c);
  }
  return result;
}

template <class S>
Array<S> matrix_product(const Array<S>& left, const Array<S>& right) {
  Array<S> result(left.rows, right.columns);
  for (int64_t r = 0; r < left.rows; ++r) {
    for (int64_t k = 0; k < left.columns; ++k) {
      for (int64_t c = 0; c < right.columns; ++c) result(r, c) += left(r, k) * right(k, c);
    }
  }
  return result;
}

template <class S>
Array<S> bias_rows(const Array<S>& bias, int64_t nodes) {
  return gather_rows(transposed(bias), std::vector<int64_t>(nodes));
}

template <class S>
Array<S> column_sums(const Array<S>& array) {
  return scatter_rows(array, std::vector<int64_t>(array.rows), 1);
}

template <class S>
Array<S> messages(const Array<S>& x, const Array<S>& weight, const Array<S>& basis,
                  const Array<S>& shares, const Indices& index, const Graph& graph) {
  const Array<S> per_edge = weighting(gather_rows(x, graph.senders), weight, basis, index);
  return scale_rows(scatter_rows(per_edge, graph.receivers, graph.nodes()), shares);
}

// The gradient of each edge's message.
template <class S>
Array<S> edge_gradients(const Array<S>& grad_out, const Array<S>& shares,
                        const std::vector<int64_t>& receivers) {
  return gather_rows(scale_rows(grad_out, shares), receivers);
}

template <class S>
Array<S> messages_backward_x(const Array<S>& grad_out, const Array<S>& weight,
                             const Array<S>& basis, const Array<S>& shares, const Indices& index,
                             const Graph& graph) {
  const Array<S> grad_messages = edge_gradients(grad_out, shares, graph.receivers);
  return scatter_rows(weighting_backward_x(grad_messages, weight, basis, index), graph.senders,
                      graph.nodes());
}

template <class S>
Array<S> messages_backward_weight(const Array<S>& grad_out, const Array<S>& x,
                                  const Array<S>& basis, const Array<S>& shares,
                                  const Indices& index, const Graph& graph, int64_t num_weights) {
  return weighting_backward_weight(edge_gradients(grad_out, shares, graph.receivers),
                                   gather_rows(x, graph.senders), basis, index, num_weights);
}

template <class S>
Array<S> messages_backward_basis(const Array<S>& grad_out, const Array<S>& x,
                                 const Array<S>& weight, const Array<S>& shares,
                                 const Indices& index, const Graph& graph) {
  return weighting_backward_basis(edge_gradients(grad_out, shares, graph.receivers),
                                  gather_rows(x, graph.senders), weight, index);
}

// The five differentiable inputs, or their gradients.
template <class S>
struct ConvInputs {
  Array<S> x;
  Array<S> pseudo;
  Array<S> weight;
  std::optional<Array<S>> root;
  std::optional<Array<S>> bias;

  static ConvInputs of(const Call& call) {
    const auto array = [&](const char* name) -> std::optional<Array<S>> {
      if (!call.has(name)) return std::nullopt;
      return Array<S>::of(call.tensor(name));
    };
    return {*array("x"), *array("pseudo"), *array("weight"), array("root_weight"), array("bias")};
  }
};

template <class S>
Array<S> conv(const ConvInputs<S>& in, const Graph& graph, const Grid& grid) {
  const auto [values, index] = basis(in.pseudo, grid);
  Array<S> out = messages(in.x, in.weight, values, graph.shares<S>(), index, graph);
  if (in.root) out += matrix_product(in.x, *in.root);
  if (in.bias) out += bias_rows(*in.bias, graph.nodes());
  return out;
}

template <class S>
ConvInputs<S> conv_backward(const Array<S>& grad_out, const ConvInputs<S>& in, const Graph& graph,
                            const Grid& grid) {
  const auto [values, index] = basis(in.pseudo, grid);
  const Array<S> shares = graph.shares<S>();
  const Array<S> grad_basis =
      messages_backward_basis(grad_out, in.x, in.weight, shares, index, graph);
  ConvInputs<S> grad{
      messages_backward_x(grad_out, in.weight, values, shares, index, graph),
      basis_backward(grad_basis, basis_slopes(in.pseudo, grid), cell_counts<S>(grid)),
      messages_backward_weight(grad_out, in.x, values, shares, index, graph, in.weight.rows)};
  if (in.root) {
    grad.x += matrix_product(grad_out, transposed(*in.root));
    grad.root = matrix_product(transposed(in.x), grad_out);
  }
  if (in.bias) grad.bias = column_sums(grad_out);
  return grad;
}

}  // namespace opconform::spline
