#include "properties/probe/probing.hpp"

#include <map>
#include <numeric>

namespace opconform {
namespace {

Tensor ones(const Tensor& like, const Shape& shape) {
  return Tensor::of_reals(like.dtype(), shape, std::vector<double>(element_count(shape), 1));
}

Tensor zero_indices(int64_t edges, int64_t columns) { return {DType::kInt64, {edges, columns}}; }

Call weighting_by_channel(const std::string& op, const Tensor& terms) {
  const int64_t edges = terms.extent(0);
  return {op,
          {{"x", terms},
           {"weight", ones(terms, {1, terms.extent(1), 1})},
           {"basis", ones(terms, {edges, 1})},
           {"weight_index", zero_indices(edges, 1)}}};
}

Call weighting_by_column(const std::string& op, const Tensor& terms) {
  return {op,
          {{"x", ones(terms, {terms.extent(0), 1})},
           {"weight", ones(terms, {1, 1, 1})},
           {"basis", terms},
           {"weight_index", zero_indices(terms.extent(0), terms.extent(1))}}};
}

Call backward_x(const std::string& op, const Tensor& terms) {
  const int64_t edges = terms.extent(0);
  return {op,
          {{"grad_out", terms},
           {"weight", ones(terms, {1, 1, terms.extent(1)})},
           {"basis", ones(terms, {edges, 1})},
           {"weight_index", zero_indices(edges, 1)}}};
}

Call backward_weight(const std::string& op, const Tensor& terms) {
  const int64_t edges = terms.extent(1);
  return {op,
          {{"grad_out", transposed(terms)},
           {"x", ones(terms, {edges, 1})},
           {"basis", ones(terms, {edges, 1})},
           {"weight_index", zero_indices(edges, 1)},
           {"num_weights", int64_t{1}}}};
}

Call backward_basis(const std::string& op, const Tensor& terms) {
  const int64_t edges = terms.extent(0);
  return {op,
          {{"grad_out", terms},
           {"x", ones(terms, {edges, 1})},
           {"weight", ones(terms, {1, 1, terms.extent(1)})},
           {"weight_index", zero_indices(edges, 1)}}};
}

// Node i sends to node i / fan_in. At pseudo = 0 the first weight alone counts, and the second is
// zero so that no overflow is ever multiplied by zero.
Call convolution(const std::string& op, const Tensor& x, int64_t fan_in) {
  const int64_t edges = x.extent(0);
  std::vector<int64_t> ends(2 * edges);
  std::iota(ends.begin() + edges, ends.end(), 0);
  for (int64_t edge = 0; edge < edges; ++edge) ends[edge] = edge / fan_in;
  Tensor weight(x.dtype(), {2, x.extent(1), 1});
  for (int64_t channel = 0; channel < x.extent(1); ++channel) weight.set_real(channel, 1);
  return {op,
          {{"x", x},
           {"edge_index", Tensor::of_integers(DType::kInt64, {2, edges}, ends)},
           {"pseudo", Tensor(x.dtype(), {edges, 1})},
           {"weight", weight},
           {"kernel_size", Tensor::of_integers(DType::kInt64, {1}, {2})},
           {"is_open_spline", Tensor::of_integers(DType::kUInt8, {1}, {1})},
           {"degree", int64_t{1}},
           {"norm", false},
           {"root_weight"},
           {"bias"}}};
}

Call convolution_by_channel(const std::string& op, const Tensor& terms) {
  return convolution(op, terms, 1);
}

Call convolution_by_edge(const std::string& op, const Tensor& terms) {
  const Tensor x = Tensor::of_reals(terms.dtype(), {terms.size(), 1}, terms.reals());
  return convolution(op, x, terms.extent(1));
}

}  // namespace

std::shared_ptr<const Probing> spline_probing(const std::string& op) {
  std::map<std::string, std::vector<Adder>> adders{
      {"spline_weighting",
       {{"input channels", weighting_by_channel}, {"basis columns", weighting_by_column}}},
      {"spline_weighting_backward_x", {{"output channels", backward_x}}},
      {"spline_weighting_backward_weight", {{"edges", backward_weight}}},
      {"spline_weighting_backward_basis", {{"output channels", backward_basis}}},
      {"spline_conv",
       {{"input channels", convolution_by_channel}, {"edges", convolution_by_edge}}}};
  return std::make_shared<Probing>(Probing{
      .adders = adders[op], .multiplies = true, .stores_midway = op.starts_with("spline_conv")});
}

}  // namespace opconform
