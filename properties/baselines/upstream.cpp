// Each test keeps its upstream's shapes, value ranges and tolerance, with values of our own stream.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "properties/baselines/baselines.hpp"
#include "properties/generate/draw.hpp"

namespace opconform {
namespace {

using enum DType;
using Outputs = std::vector<Tensor>;

class Tests {
 public:
  Tensor reals(DType dtype, const Shape& shape, double low = 0, double high = 1) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) value = std::lerp(low, high, stream_.unit());
    return Tensor::of_reals(dtype, shape, values);
  }
  // Below `end`.
  Tensor integers(const Shape& shape, int64_t end) {
    std::vector<int64_t> values(element_count(shape));
    for (int64_t& value : values) value = stream_.integer(0, end - 1);
    return Tensor::of_integers(kInt64, shape, values);
  }

  void add(Call call, const std::function<Tolerance(DType)>& tolerance = default_tolerance) {
    all.push_back({std::move(call), [tolerance](const Outputs& outputs, const Outputs& trusted) {
                     return are_close(outputs, trusted, tolerance);
                   }});
  }
  void add(Call call, Tolerance tolerance) {
    add(std::move(call), [tolerance](DType) { return tolerance; });
  }

  std::vector<UpstreamTest> all;

 private:
  Stream stream_{0};
};

Tensor vector_of(DType dtype, const std::vector<int64_t>& values) {
  return Tensor::of_integers(dtype, {std::ssize(values)}, values);
}

// The op's arguments, picked by name from a larger set. One that is not there is none.
Call call_of(const std::string& op, const std::vector<Argument>& available) {
  Call call{op};
  for (const Parameter& parameter : op_named(op).parameters) {
    const auto found = std::ranges::find(available, parameter.name, &Argument::name);
    call.args.push_back(found == available.end() ? Argument{parameter.name} : *found);
  }
  return call;
}

// PopTorch's comparison drops the basis test's own tolerances, so its defaults are what count.
Tolerance poptorch_default(DType dtype) {
  return dtype == kFloat16 ? Tolerance{5e-4, 5e-3} : default_tolerance(dtype);
}

void add_spline_ops(Tests& tests, DType dtype) {
  const auto basis = [&](int64_t edges, const IntList& sizes, const IntList& open, int64_t degree) {
    tests.add({"spline_basis",
               {{"pseudo", tests.reals(dtype, {edges, std::ssize(sizes)})},
                {"kernel_size", vector_of(kInt64, sizes)},
                {"is_open_spline", vector_of(kUInt8, open)},
                {"degree", degree}}},
              poptorch_default);
  };
  basis(6, {2, 5}, {0, 0}, 1);
  basis(64, {7, 1, 3}, {0, 0, 1}, 3);

  const auto weighting = [&](int64_t edges, int64_t in, int64_t out, int64_t weights, int64_t row) {
    tests.add({"spline_weighting",
               {{"x", tests.reals(dtype, {edges, in})},
                {"weight", tests.reals(dtype, {weights, in, out})},
                {"basis", tests.reals(dtype, {edges, row})},
                {"weight_index", tests.integers({edges, row}, weights)}}},
              dtype == kFloat16 ? Tolerance{1e-2, 1e-3} : Tolerance{1e-5, 1e-8});
  };
  weighting(6, 4, 4, 10, 8);
  weighting(24, 5, 6, 3, 10);
}

// A star of four edges whose every value is exact, compared for equality.
void add_exact_convolution(Tests& tests, DType dtype) {
  const auto halves = [&](const Shape& shape) {
    std::vector<double> values = tests.integers(shape, 26).reals();
    for (double& value : values) value = (value + 1) / 2;
    return Tensor::of_reals(dtype, shape, values);
  };
  const std::vector<double> middles{0.25, 0.125, 0.25, 0.375, 0.75, 0.625, 0.75, 0.875};
  tests.add(call_of("spline_conv",
                    {{"x", halves({5, 2})},
                     {"edge_index", Tensor::of_integers(kInt64, {2, 4}, {0, 0, 0, 0, 1, 2, 3, 4})},
                     {"pseudo", Tensor::of_reals(dtype, {4, 2}, middles)},
                     {"weight", halves({12, 2, 1})},
                     {"kernel_size", vector_of(kInt64, {3, 4})},
                     {"is_open_spline", vector_of(kUInt8, {1, 0})},
                     {"degree", int64_t{1}},
                     {"norm", true},
                     {"root_weight", halves({2, 1})},
                     {"bias", halves({1})}}),
            Tolerance{0, 0});
}

// gradcheck reaches every backward op through the convolution's.
void add_gradient_check(Tests& tests, DType dtype, int64_t degree) {
  constexpr Tolerance kGradcheck{1e-4, 1e-3};
  const int64_t row = (degree + 1) * (degree + 1) * (degree + 1);
  Call all{"",
           {{"grad_out", tests.reals(dtype, {3, 4}, -1)},
            {"x", tests.reals(dtype, {3, 2}, -1)},
            {"edge_index", Tensor::of_integers(kInt64, {2, 4}, {0, 1, 1, 2, 1, 0, 2, 1})},
            {"pseudo", tests.reals(dtype, {4, 3})},
            {"weight", tests.reals(dtype, {125, 2, 4}, -1)},
            {"kernel_size", vector_of(kInt64, {5, 5, 5})},
            {"is_open_spline", vector_of(kUInt8, {1, 0, 1})},
            {"degree", degree},
            {"norm", true},
            {"root_weight", tests.reals(dtype, {2, 4}, -1)},
            {"bias", tests.reals(dtype, {4}, -1)},
            {"grad_basis", tests.reals(dtype, {4, row}, -1)},
            {"basis", tests.reals(dtype, {4, row})},
            {"weight_index", tests.integers({4, row}, 125)},
            {"num_weights", int64_t{125}}}};
  for (const char* op : {"spline_conv", "spline_conv_backward", "spline_basis_backward"}) {
    tests.add(call_of(op, all.args), kGradcheck);
  }
  all.at("grad_out") = tests.reals(dtype, {4, 4}, -1);
  all.at("x") = tests.reals(dtype, {4, 2}, -1);
  for (const char* gradient : {"x", "weight", "basis"}) {
    tests.add(call_of(std::string("spline_weighting_backward_") + gradient, all.args), kGradcheck);
  }
}

Call reduction(const char* op, Tensor x, Value dims, bool keepdim = false, Value dtype = {}) {
  return {op, {{"x", std::move(x)}, {"dims", dims}, {"keepdim", keepdim}, {"dtype", dtype}}};
}

void add_reductions(Tests& tests) {
  std::vector<Value> dims{None{}, IntList{0}, IntList{-1}};
  for (const Value& dim : dims) {
    tests.add(reduction("reduce_any", tests.integers({32, 128}, 3), dim));
    tests.add(reduction("reduce_all", tests.integers({32, 128}, 3), dim));
    tests.add(reduction("reduce_sum", tests.reals(kFloat32, {32, 128}), dim));
    tests.add(reduction("reduce_mean", tests.reals(kFloat32, {32, 128}), dim));
  }
  dims.emplace_back(IntList{1, 2});
  for (const Value& dim : dims) {
    tests.add(reduction("reduce_count_nonzero", tests.integers({2, 3, 4, 5}, 10), dim));
  }
  dims.back() = IntList{0, 1};
  Tensor half_nan = tests.reals(kFloat32, {10, 10}, -1);
  for (int64_t i = 0; i < half_nan.size(); ++i) {
    if (half_nan.real(i) < 0) half_nan.set_real(i, NAN);
  }
  for (const Value& dim : dims) {
    for (const bool keepdim : {false, true}) {
      for (const std::string dtype : {"float32", "float16"}) {
        tests.add(reduction("reduce_nansum", half_nan, dim, keepdim, dtype), poptorch_default);
      }
    }
  }
}

// The least, the greatest and the mean of 10,000 draws from [-1, 1], each within 0.01. That is the
// only test that min and max have.
void add_uniform(Tests& tests, DType dtype) {
  const auto has_statistics = [](const Outputs& outputs, const Outputs& trusted) {
    if (!have_same_form(outputs, trusted)) return false;
    const std::vector<double> draws = outputs[0].reals();
    const auto [least, greatest] = std::ranges::minmax(draws);
    const double mean = std::accumulate(draws.begin(), draws.end(), 0.0) / 10000;
    return std::abs(least + 1) <= 0.01 && std::abs(greatest - 1) <= 0.01 && std::abs(mean) <= 0.01;
  };
  const Shape shape{10000, 1};
  const std::vector<Argument> arguments{{"x", Tensor(dtype, shape)},
                                        {"shape", shape},
                                        {"dtype", std::string(name_of(dtype))},
                                        {"low", -1.0},
                                        {"high", 1.0},
                                        {"seed", uint64_t{8}}};
  for (const char* op : {"random_uniform", "random_uniform_like"}) {
    tests.all.push_back({call_of(op, arguments), has_statistics});
  }
  for (const char* op : {"reduce_min", "reduce_max", "reduce_mean"}) {
    tests.add(reduction(op, tests.reals(dtype, shape, -1), {}), Tolerance{1e-2, 0});
  }
}

// 110 nodes and 638 edges in 8 clusters. Only the batches' shapes are compared.
void add_cluster_loader(Tests& tests, int64_t batch_size, const char* label) {
  constexpr int64_t kNodes = 110;
  constexpr int64_t kEdges = 638;
  constexpr int64_t kParts = 8;
  const int64_t slots = kNodes / kParts * batch_size + 10;
  const Call call = call_of(
      "cluster_epoch", {{"x", tests.reals(kFloat32, {kNodes, 4})},
                        {"edge_index", tests.integers({2, kEdges}, kNodes)},
                        {"edge_attr", tests.reals(kFloat32, {kEdges, 1})},
                        {label, tests.integers({label == std::string("node_y") ? kNodes : 1}, 10)},
                        {"part", tests.integers({kNodes}, kParts)},
                        {"num_parts", kParts},
                        {"batch_size", batch_size},
                        {"drop_last", false},
                        {"num_nodes", slots},
                        {"num_edges", 8 * slots},
                        {"node_pad_value", 0.0},
                        {"edge_pad_value", 0.0},
                        {"graph_pad_value", 0.0},
                        {"oversize", std::string("trim_nodes_and_edges")}});
  tests.all.push_back({call, [](const Outputs& outputs, const Outputs& trusted) {
                         return std::ranges::equal(outputs, trusted, {}, &Tensor::shape,
                                                   &Tensor::shape);
                       }});
}

}  // namespace

std::vector<UpstreamTest> upstream_tests() {
  Tests tests;
  for (const DType dtype : {kFloat32, kFloat16}) {
    add_spline_ops(tests, dtype);
    add_uniform(tests, dtype);
  }
  for (const DType dtype : {kFloat32, kFloat64}) {
    add_exact_convolution(tests, dtype);
    for (const int64_t degree : {1, 2, 3}) add_gradient_check(tests, dtype, degree);
  }
  add_reductions(tests);
  for (const int64_t batch_size : {1, 2, 4}) {
    for (const char* label : {"node_y", "graph_y"}) add_cluster_loader(tests, batch_size, label);
  }
  return tests.all;
}

}  // namespace opconform
