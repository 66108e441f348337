// The ops of the cpu backend. backend.cpp gives each its name.
#pragma once

#include <span>
#include <type_traits>
#include <utility>

#include "impl/cpu/common/elementwise_arguments.hpp"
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
void attention(const Machine& machine, Call& call);

void elementwise(const Machine& machine, Call& call, const ElementwiseOp& op);
// Each family's ops, by name.
using NamedOp = std::pair<const char*, void (*)(const Machine&, Call&)>;
std::span<const NamedOp> conversion_ops();
std::span<const NamedOp> product_ops();
std::span<const NamedOp> convolution_ops();
std::span<const NamedOp> pool_ops();
std::span<const NamedOp> normalisation_ops();
std::span<const NamedOp> indexing_ops();
std::span<const NamedOp> order_ops();

// Calls body(T{}) with the type in which `real` is computed.
template <class Body>
void with_compute_type(Type real, Body body) {
  if (real == Type::kFloat64) return body(double{});
  body(float{});
}

// Likewise, with int64_t for an integer or bool.
template <class Body>
void with_wide_type(Type type, Body body) {
  if (is_real(type)) return with_compute_type(type, body);
  body(int64_t{});
}

template <class T>
T wrapping_sum(T a, T b) {
  if constexpr (std::is_integral_v<T>) {
    return static_cast<T>(static_cast<uint64_t>(a) + static_cast<uint64_t>(b));
  } else {
    return a + b;
  }
}

// How many rows of `length` elements make a task that is worth its set-up.
inline int64_t rows_per_task(int64_t length) { return (1 << 16) / (length + 1) + 1; }

}  // namespace opconform::impl::cpu
