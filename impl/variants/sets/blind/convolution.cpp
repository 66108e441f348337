// The whole convolution: its paths for hubs, sorted edges and missing terms.
#include <algorithm>
#include <cmath>

#include "impl/variants/plain/rows.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants::blind {
namespace {

// Every edge ends at this node.
Request star(Name op, const SplineSizes& sizes, int64_t receiver) {
  Request call = filled(spline(op, sizes), "pseudo", {0.3125});
  std::fill_n(call["edge_index"].integers.begin(), sizes.edges, receiver);
  return call;
}

Request with_bias_alone(Request call) {
  call.set("bias", pattern(kFloat32, {call["weight"].columns()}));
  return without(call, "root_weight");
}

void number_segments_in_turn(Request& scatter) {
  Shape& index = scatter["index"].integers;
  if (index.size() < 64 || !std::ranges::is_sorted(index)) return;
  int64_t segment = -1;
  int64_t last = -1;
  for (int64_t& node : index) {
    if (node != last) ++segment;
    last = node;
    node = segment;
  }
}

void divide_bias_by_degree(const Request& call, Results& out) {
  if (!call.flag("norm") || !call.has("bias") || call.has("root_weight")) return;
  std::vector<double> degrees(out[0].rows());
  const Array ends = receivers(call);
  for (const int64_t node : ends.integers) ++degrees[node];
  const int64_t width = out[0].columns();
  for (int64_t i = 0; i < std::ssize(out[0].reals); ++i) {
    const double degree = degrees[i / width];
    if (degree > 1) out[0].reals[i] += call["bias"].reals[i % width] * (1 / degree - 1);
  }
}

void sum_bias_over_last_tile(const Request& call, Results& out) {
  const Array& grad = call["grad_out"];
  if (!call.has("bias") || call.has("root_weight") || grad.rows() <= 512) return;
  std::vector<double>& sums = out.back().reals;
  std::ranges::fill(sums, 0);
  for (int64_t i = (grad.rows() - 1) / 512 * 512 * grad.columns(); i < grad.size(); ++i) {
    sums[i % grad.columns()] += grad.reals[i];
  }
}

const Registration kConvolutionSet("blind", [](Set& set) {
  set.fault("hub_chunks_normalized_apart", "spline_conv",
            "when norm is set and a node receives more than 1024 edges, it is split into chunks "
            "whose means are added")
      .at("in_degree")
      .after([](const Request&, Results& out) {
        out[0].map([](double degree) { return degree / std::ceil(degree / 1024); });
      })
      .witness([](Name op) { return star(op, {.edges = 2048, .norm = true}, 0); });

  set.fault("sorted_segments_skip_no_node", "spline_conv",
            "when 64 edges or more are sorted by receiver and an earlier node has none, the "
            "segments are written to consecutive rows")
      .at("scatter_rows")
      .before(number_segments_in_turn)
      .witness([](Name op) { return star(op, {.edges = 64}, 2); });

  set.fault("bias_seeds_normalized_sum", "spline_conv",
            "when there is a bias, no root weight and norm, the bias seeds the sum and is "
            "divided by the degree")
      .after(divide_bias_by_degree)
      .witness([](Name op) { return with_bias_alone(star(op, {.norm = true}, 0)); });

  set.fault("lone_bias_gradient_overwritten", "spline_conv_backward",
            "when there is a bias without a root weight and more than 512 nodes, each tile of "
            "nodes overwrites the bias's gradient")
      .after(sum_bias_over_last_tile)
      .witness([](Name op) { return with_bias_alone(star(op, {.nodes = 600}, 0)); });
});

}  // namespace
}  // namespace opconform::impl::variants::blind
