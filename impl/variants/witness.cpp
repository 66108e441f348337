#include "impl/variants/witness.hpp"

#include <cmath>

namespace opconform::impl::variants {
namespace {

// Counts down from `limit - 1`, and wraps.
Array countdown(const Shape& shape, int64_t limit) {
  Array index(kInt64, shape);
  int64_t step = 0;
  index.map_integers([&](int64_t) { return limit - 1 - step++ % limit; });
  return index;
}

Array edges_of(const SplineSizes& sizes) {
  Array edges(kInt64, {2, sizes.edges});
  for (int64_t e = 0; e < sizes.edges; ++e) {
    edges.integers[e] = sizes.nodes - 1 - e % sizes.nodes;
    edges.integers[sizes.edges + e] = sizes.nodes - 1 - (e + 1) % sizes.nodes;
  }
  return edges;
}

int64_t power(int64_t base, int64_t exponent) { return std::llround(std::pow(base, exponent)); }

void add_kernel(Request& request, const SplineSizes& sizes) {
  const Shape each{sizes.dimensions};
  request.set("pseudo", Array(sizes.type, {sizes.edges, sizes.dimensions},
                              {0.9375, 0.0625, 0.5625, 0.3125, 0.6875}));
  request.set("kernel_size", Array(kInt64, each, {static_cast<double>(sizes.kernel)}));
  request.set("is_open_spline", Array(kUInt8, each, {sizes.open ? 1.0 : 0.0}));
  request.set("degree", sizes.degree);
}

}  // namespace

Array pattern(Type type, const Shape& shape, uint64_t salt) {
  Array array(type, shape);
  uint64_t position = salt << 32;
  array.map([&](double) { return static_cast<double>(1 + mix(++position) % 3); });
  return array;
}

Request spline(Name op, const SplineSizes& sizes) {
  Request request(op);
  const auto data = [&](const char* name, const Shape& shape) {
    request.set(name, pattern(sizes.type, shape, 16 * sizes.salt + request.tensors.size()));
  };
  if (op.starts_with("spline_weighting")) {
    request.set("weight_index", countdown({sizes.edges, sizes.splines}, sizes.kernel));
    if (op != "spline_weighting") data("grad_out", {sizes.edges, sizes.outputs});
    if (!op.ends_with("_x")) data("x", {sizes.edges, sizes.inputs});
    if (!op.ends_with("_basis")) data("basis", {sizes.edges, sizes.splines});
    if (op.ends_with("_weight")) return request.set("num_weights", sizes.kernel);
    data("weight", {sizes.kernel, sizes.inputs, sizes.outputs});
    return request;
  }
  add_kernel(request, sizes);
  if (op == "spline_basis_backward") {
    data("grad_basis", {sizes.edges, power(sizes.degree + 1, sizes.dimensions)});
  }
  if (op.starts_with("spline_basis")) return request;
  if (op == "spline_conv_backward") data("grad_out", {sizes.nodes, sizes.outputs});
  data("x", {sizes.nodes, sizes.inputs});
  data("weight", {power(sizes.kernel, sizes.dimensions), sizes.inputs, sizes.outputs});
  data("root_weight", {sizes.inputs, sizes.outputs});
  data("bias", {sizes.outputs});
  return request.set("edge_index", edges_of(sizes)).set("norm", sizes.norm);
}

Request reduction(Name op, Array x, const Shape& dims) {
  Request request(op);
  request.set("x", std::move(x)).set("keepdim", false);
  return dims.empty() ? request : request.set("dims", dims);
}

Request reduction_hinging_on(Name op, int64_t length, int64_t position, Type type) {
  const bool seeks_least = op == "reduce_all" || op == "reduce_min";
  std::vector<double> values(length, seeks_least ? 1 : 0);
  values[position] = seeks_least ? 0 : 1;
  return reduction(op, Array(type, {length}, values));
}

Request uniform(Name op, Type type, int64_t count, double low, double high, uint64_t seed) {
  Request request(op);
  request.set("low", low).set("high", high).set("seed", seed);
  if (op == "random_uniform_like") return request.set("x", Array(type, {count}));
  return request.set("shape", Shape{count}).set("dtype", std::string(name_of(type)));
}

Request small_call(Name op, Type type, uint64_t salt) {
  if (op.starts_with("spline_")) return spline(op, {.type = type, .dimensions = 2, .salt = salt});
  Array x = pattern(type, {16, 2}, salt);
  x.map([](double value) { return value - 1; });
  return reduction(op, x, {1});
}

Request filled(Request request, const char* name, const std::vector<double>& values) {
  return request.set(name, Array(request[name].type, request[name].shape, values));
}

Request with(Request request, const char* name, Attribute value) {
  return request.set(name, std::move(value));
}

Request without(Request request, const char* name) { return request.erase(name); }

}  // namespace opconform::impl::variants
