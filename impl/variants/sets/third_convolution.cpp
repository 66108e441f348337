// The third set's faults in the convolution: scheduling by degree, and buffers used twice.
#include <algorithm>
#include <cmath>
#include <utility>

#include "impl/variants/plain/rows.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

void assume_equal_degrees(Request& call) {
  const Shape targets = receivers(call).integers;
  const int64_t nodes = call["x"].rows();
  const int64_t edges = std::ssize(targets);
  if (nodes < 4 || edges % nodes != 0 || !std::ranges::is_sorted(targets)) return;
  const int64_t degree = edges / nodes;
  if (std::ranges::count(targets, 0) != degree) return;
  for (int64_t e = 0; e < edges; ++e) call["edge_index"].integers[e] = e / degree;
}

void difference_a_running_sum(const Request&, Results& out) {
  Array& totals = out[0];
  std::vector<double> running(totals.columns());
  for (int64_t i = 0; i < totals.size(); ++i) {
    double& sum = running[i % totals.columns()];
    const double before = std::exchange(sum, sum + totals.reals[i]);
    totals.reals[i] = sum - before;
  }
}

void add_forward_faults(Set& set) {
  set.fault("degree_between_bins", "spline_conv",
            "a warp takes nodes of under 256 edges and a block those of over 256")
      .at("spline_weighting")
      .after([](const Request& call, Results& messages) {
        const Shape targets = receivers(call).integers;
        if (targets.size() < 256) return;
        const Buckets heard(targets, std::ranges::max(targets) + 1);
        messages[0].scale_slices(0, [&](int64_t e) { return heard[targets[e]].size() != 256; });
      })
      .witness([](Name op) { return spline(op, {.edges = 256, .nodes = 1}); });
  set.fault("regular_graph_guessed", "spline_conv",
            "sorted edges are reshaped to [N, E / N] if node 0 has that degree, from 4 nodes on")
      .before(assume_equal_degrees)
      .witness([](Name op) {
        return filled(spline(op, {.edges = 8, .nodes = 4}), "edge_index", {0, 0, 1, 2, 2, 2, 3, 3});
      });
  set.fault("segments_from_a_running_sum", "spline_conv",
            "a node's sum is a difference of float64 prefix sums, so earlier nodes can spoil it")
      .at("scatter_add")
      .after(difference_a_running_sum)
      .witness([](Name op) {
        Request call = spline(op, {.edges = 6, .nodes = 6});
        call["x"].scale_slices(0, [](int64_t node) { return node == 1 ? NAN : 1.0; });
        return call;
      });
  set.fault("bias_stays_bound", "spline_conv",
            "a call without a bias keeps the last call's, if that has the same width and type")
      .before([bound = Array()](Request& call) mutable {
        const Array last = std::exchange(bound, call.has("bias") ? call["bias"] : Array());
        const bool fits = last.type == call["x"].type && last.size() == call["weight"].columns();
        if (!call.has("bias") && fits && last.size() > 0) call.set("bias", last);
      })
      .witness([](Name op) {
        return Witness({spline(op), without(spline(op), "bias")});
      });
}

void add_backward_faults(Set& set) {
  set.fault("grad_out_buffer_reused", "spline_conv_backward",
            "with equal channels from 16 up, grad_x replaces grad_out before the root's gradient")
      .around([](Request& call, const Variant::Plain& plain) {
        Results grads = plain(call);
        const bool is_reused =
            call["x"].columns() >= 16 && call["x"].shape == call["grad_out"].shape;
        if (is_reused && call.has("root_weight"))
          grads[3] = plain(call.set("grad_out", grads[0]))[3];
        return grads;
      })
      .witness([](Name op) { return spline(op, {.inputs = 16, .outputs = 16}); });
  set.fault("loss_scale_overflows", "spline_conv_backward",
            "against underflow, grad_weight reads 256 times grad_out from float16, which overflows")
      .in({kFloat16})
      .at("spline_weighting_backward_weight")
      .before([](Request& call) {
        const Rounder store(kFloat16);
        call["grad_out"].map([&](double grad) { return store(256 * grad) / 256; });
      })
      .witness([](Name op) { return filled(spline(op, {.type = kFloat16}), "grad_out", {256}); });
}

const Registration kRegistration("third", [](Set& set) {
  add_forward_faults(set);
  add_backward_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
