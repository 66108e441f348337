// Calls for witnesses, and the paths and kernels that faults of several sets share.
#pragma once

#include "impl/variants/sets/tensor_faults/fault.hpp"

namespace opconform::impl::variants::tensor_ops {

inline Witness unary(Name op, const Array& x) { return call_of(op, {{"x", x}}); }

inline Witness binary(Name op, const Array& a, const Array& b) {
  return call_of(op, {{"a", a}, {"b", b}});
}

inline bool has_scalar_b(In call) { return call["b"].size() == 1 && call["a"].size() > 1; }

inline bool has_equal_shapes(In call) { return call["a"].shape == call["b"].shape; }

// Whether the element falls in a whole vector, and not in the loop that finishes the rest.
inline bool in_vector(const Element& element, int64_t lanes) {
  return element.at < element.count / lanes * lanes;
}

inline Witness cast(Name op, const Array& x, Type to) {
  return call_of(op, {{"x", x}}, {{"dtype", name_of(to)}});
}

template <Type kType>
inline bool casts_to(In call) {
  return call.dtype(kType) == kType;
}

inline bool are_matrices(In call) { return call["a"].rank() >= 2 && call["b"].rank() >= 2; }

inline int64_t height_of(const Array& matrices) { return matrices.shape[matrices.rank() - 2]; }

inline Witness product(Name op, const Array& a, const Array& b) {
  return call_of(op, {{"a", a}, {"b", b}});
}

inline Witness scaled(Name op, const Array& a, const Array& b,
                      const Array& scale_a = floats({1, 1}, {1}),
                      const Array& scale_b = floats({1, 1}, {1})) {
  return call_of(op, {{"a", a}, {"b", b}, {"scale_a", scale_a}, {"scale_b", scale_b}},
                 {{"dtype", "float32"}});
}

inline Request convolution(Name op, const Shape& x, const Shape& weight, int64_t padding = 0,
                           int64_t groups = 1) {
  const size_t rank = x.size() - 2;
  Request call(op);
  call.set("x", data(x)).set("weight", data(weight, 1)).set("groups", groups);
  call.set("stride", Shape(rank, 1)).set("dilation", Shape(rank, 1));
  return call.set("padding", Shape(rank, padding)).set("output_padding", Shape(rank, 0));
}

inline bool all_are(const Shape& list, int64_t value) { return list == Shape(list.size(), value); }

inline int64_t keys_of(In call) { return call["key"].shape[2]; }

inline int64_t queries_of(In call) { return call["query"].shape[2]; }

inline bool has_flags(In call) { return call.has("mask") && call["mask"].type == kBool; }

// `query` is [B, H, L, E].
inline Request attention(Name op, const Shape& query, int64_t keys) {
  const Shape shape{query[0], query[1], keys, query[3]};
  Request call(op);
  call.set("query", data(query)).set("key", data(shape, 1)).set("value", data(shape, 2));
  return call.set("causal", false);
}

inline Values attend_by(const Query& row, Values scores) {
  softmax(scores);
  return row.weighted(scores);
}

inline Witness along(Name op, const Array& x, int64_t dim) {
  Witness witness = call_of(op, {{"x", x}}, {{"dim", dim}});
  if (op == "logsumexp") witness.calls[0].set("keepdim", false);
  return witness;
}

// In float32, so that a poor shift overflows or underflows.
inline void softmax_from(double shift, Values& line) {
  for (double& x : line) x = std::exp(static_cast<float>(x - shift));
  const double sum = sum_of(line);
  for (double& x : line) x /= sum;
}

inline Witness over_last_axes(Name op, const Array& x, int64_t axes = 1, double eps = 1e-5) {
  return call_of(op, {{"x", x}}, {{"axes", axes}, {"eps", eps}});
}

inline Array with_moments(In call, Moments (*moments)(Line, bool)) {
  return normalise(call, {moments});
}

inline Request pooling(Name op, const Array& x, int64_t kernel, int64_t stride,
                       int64_t padding = 0) {
  const auto each = [&](int64_t value) { return Shape(x.rank() - 2, value); };
  Request call(op);
  call.set("x", x).set("kernel", each(kernel)).set("stride", each(stride));
  return call.set("padding", each(padding)).set("ceil_mode", false);
}

inline Array ramp(const Shape& shape, Type type = kFloat32) {
  return by_place(type, shape, [](int64_t place) -> double { return place + 1; });
}

inline Witness indexed(Name op, const Array& x, int64_t dim, const Array& index,
                       const Array& source = {}) {
  Witness witness = call_of(op, {{"x", x}, {"index", index}}, {{"dim", dim}});
  if (op.ends_with("_add")) witness.calls[0].set("source", source);
  return witness;
}

inline Witness sorting(Name op, const Array& x, bool descending) {
  return call_of(op, {{"x", x}}, {{"dim", 0}, {"descending", descending}, {"stable", true}});
}

inline Witness top(Name op, const Array& x, int64_t k, bool largest) {
  return call_of(op, {{"x", x}}, {{"k", k}, {"dim", 0}, {"largest", largest}});
}

// Orders by other keys than the values themselves, and returns the values.
inline Results ordered_by(const Array& keys, Request& call, Plain plain) {
  const Array x = call["x"];
  const Array index = plain(call.set("x", keys))[1];
  return {gathered(x, axis_of(call), index), index};
}

}  // namespace opconform::impl::variants::tensor_ops
