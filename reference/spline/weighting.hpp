// spline_weighting and its three gradients. A term with a zero factor is not skipped.
#pragma once

#include "reference/spline/array.hpp"

namespace opconform::spline {

// out[e,o] = sum_s sum_i B[e,s] * x[e,i] * W[I[e,s],i,o]
template <class S>
Array<S> weighting(const Array<S>& x, const Array<S>& weight, const Array<S>& basis,
                   const Indices& index) {
  Array<S> out(x.rows, weight.depth);
  for (int64_t e = 0; e < x.rows; ++e) {
    for (int64_t s = 0; s < basis.columns; ++s) {
      for (int64_t i = 0; i < x.columns; ++i) {
        const S scaled = basis(e, s) * x(e, i);
        for (int64_t o = 0; o < out.columns; ++o) out(e, o) += scaled * weight(index(e, s), i, o);
      }
    }
  }
  return out;
}

// grad_x[e,i] = sum_s sum_o B[e,s] * g[e,o] * W[I[e,s],i,o]
template <class S>
Array<S> weighting_backward_x(const Array<S>& grad_out, const Array<S>& weight,
                              const Array<S>& basis, const Indices& index) {
  Array<S> grad_x(grad_out.rows, weight.columns);
  for (int64_t e = 0; e < grad_out.rows; ++e) {
    for (int64_t s = 0; s < basis.columns; ++s) {
      for (int64_t o = 0; o < grad_out.columns; ++o) {
        const S scaled = basis(e, s) * grad_out(e, o);
        for (int64_t i = 0; i < grad_x.columns; ++i) {
          grad_x(e, i) += scaled * weight(index(e, s), i, o);
        }
      }
    }
  }
  return grad_x;
}

// grad_weight[k,i,o] = sum over (e,s) with I[e,s] = k of B[e,s] * x[e,i] * g[e,o]
template <class S>
Array<S> weighting_backward_weight(const Array<S>& grad_out, const Array<S>& x,
                                   const Array<S>& basis, const Indices& index,
                                   int64_t num_weights) {
  Array<S> grad_weight(num_weights, x.columns, grad_out.columns);
  for (int64_t e = 0; e < x.rows; ++e) {
    for (int64_t s = 0; s < basis.columns; ++s) {
      for (int64_t i = 0; i < x.columns; ++i) {
        const S scaled = basis(e, s) * x(e, i);
        for (int64_t o = 0; o < grad_out.columns; ++o) {
          grad_weight(index(e, s), i, o) += scaled * grad_out(e, o);
        }
      }
    }
  }
  return grad_weight;
}

// grad_basis[e,s] = sum_o sum_i g[e,o] * x[e,i] * W[I[e,s],i,o]
template <class S>
Array<S> weighting_backward_basis(const Array<S>& grad_out, const Array<S>& x,
                                  const Array<S>& weight, const Indices& index) {
  Array<S> grad_basis(index.rows, index.columns);
  for (int64_t e = 0; e < index.rows; ++e) {
    for (int64_t s = 0; s < index.columns; ++s) {
      S sum = 0;
      for (int64_t i = 0; i < x.columns; ++i) {
        for (int64_t o = 0; o < grad_out.columns; ++o) {
          sum += grad_out(e, o) * x(e, i) * weight(index(e, s), i, o);
        }
      }
      grad_basis(e, s) = sum;
    }
  }
  return grad_basis;
}

}  // namespace opconform::spline
