// The basis and its gradient, which spline_conv needs too.
#pragma once

#include "impl/cpu/dense.hpp"

namespace opconform::impl::cpu {

template <class T>
class Basis {
 public:
  // Refuses pseudo outside [0, 1].
  Basis(const Machine& machine, const BasisArguments& spline);

  // Results, and grad_basis, may be of any storage type that computes in T.
  void evaluate(const Dense& basis, const Dense& weight_index) const;
  void backward(const Dense& grad_basis, const View& grad_pseudo) const;

 private:
  // With no weight_index, and no place for the basis yet.
  BasisRows<T> rows(int64_t first, int64_t end, int slope_axis) const;
  void for_each_range(const std::function<void(int64_t, int64_t)>& task) const;

  const Machine& machine_;
  const BasisArguments& spline_;
  Dense pseudo_;
};

}  // namespace opconform::impl::cpu
