// The ops of the cpu backend. backend.cpp gives each its name.
#pragma once

#include "impl/cpu/common/reduction_arguments.hpp"
#include "impl/cpu/machine.hpp"

namespace opconform::impl::cpu {

void spline_basis(const Machine& machine, Call& call);
void spline_basis_backward(const Machine& machine, Call& call);
// Also its three gradients.
void spline_weighting(const Machine& machine, Call& call);
void spline_conv(const Machine& machine, Call& call);
void spline_conv_backward(const Machine& machine, Call& call);
void reduce(const Machine& machine, Call& call, Reduction reduction);
void random_uniform(const Machine& machine, Call& call);
void random_uniform_like(const Machine& machine, Call& call);

// Calls body(T{}) with the type in which `real` is computed.
template <class Body>
void with_compute_type(Type real, Body body) {
  if (real == Type::kFloat64) return body(double{});
  body(float{});
}

}  // namespace opconform::impl::cpu
