// Results written short, long or out of place, and buffers that are misused.
#include <algorithm>
#include <csignal>
#include <utility>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kAFewOps =
    "spline_basis spline_weighting_backward_weight spline_conv reduce_sum reduce_max";

void add_buffer_faults(Set& set) {
  set.fault("stores_a_whole_vector", kAFewOps, "the last store of 4 elements runs past the result")
      .after([](const Request&, Results& out) {
        std::vector<double>& reals = out[0].reals;
        if (reals.size() > 64) reals.resize((reals.size() + 3) / 4 * 4);
      })
      .witness([](Name op) {
        if (op.starts_with("reduce_")) return reduction(op, pattern(kFloat32, {65, 2}), {1});
        return spline(op, {.edges = 33, .nodes = 33, .outputs = 7});
      });
  set.fault("odd_half_not_stored", "spline_weighting spline_conv_backward reduce_mean",
            "float16 is stored in pairs, and past 128 an odd last element is not")
      .in({kFloat16})
      .after([](const Request&, Results& out) {
        std::vector<double>& reals = out[0].reals;
        if (reals.size() > 128) reals.resize(reals.size() / 2 * 2);
      })
      .witness([](Name op) {
        if (op.starts_with("reduce_")) return reduction(op, pattern(kFloat16, {129, 2}), {1});
        return spline(op, {.type = kFloat16, .edges = 43, .nodes = 43, .inputs = 3});
      });
  set.fault("scales_pseudo_in_place", "spline_basis spline_conv", "pseudo is used as scratch space")
      .around([](Request& call, const Variant::Plain& plain) {
        Results out = plain(call);
        call["pseudo"].scale_slices(1, [&](int64_t d) { return call["kernel_size"].value(d); });
        call.overwritten = "pseudo";
        return out;
      })
      .witness([](Name op) { return small_call(op); });
  set.fault("empty_launch_traps", "spline_basis* spline_weighting*",
            "no edges means a grid of no blocks")
      .before([](Request& call) {
        if (call[call.has("pseudo") ? "pseudo" : "weight_index"].rows() == 0) throw Crash{SIGFPE};
      })
      .witness([](Name op) { return spline(op, {.edges = 0}); });
  set.fault("refuses_wide_rows", "spline_weighting spline_conv", "a row of x must fit 16 KiB")
      .before([](Request& call) {
        require(call["x"].columns() * size_of(call["x"].type) <= 16384, "out of shared memory");
      })
      .witness([](Name op) { return spline(op, {.inputs = 4097}); });
}

// Rounding an odd address down moves the whole matrix back by one element.
void align_pairs_down(const Request&, Results& out) {
  const int64_t area = out[0].shape[1] * out[0].shape[2];
  if (area < 32 || area % 2 == 0) return;
  std::vector<double>& grad = out[0].reals;
  for (int64_t k = 1; k < out[0].rows(); k += 2) {
    for (int64_t i = k * area; i < (k + 1) * area; ++i) grad[i - 1] += std::exchange(grad[i], 0);
  }
}

void add_placement_faults(Set& set) {
  set.fault("horizontal_add_lane_order", "reduce_sum",
            "32 or more rows of two use a horizontal add, whose middle quarters come out swapped")
      .in({kFloat32})
      .plan([](const Request&, Plan& plan) {
        if (plan.offsets != Shape{0, 1} || plan.starts.size() < 32) return;
        for (auto vector = plan.starts.begin(); plan.starts.end() - vector >= 8; vector += 8) {
          std::swap_ranges(vector + 2, vector + 4, vector + 4);
        }
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {32, 2}), {1});
      });
  set.fault(
         "paired_atomics_misaligned", "spline_weighting_backward_weight",
         "float16 is added in aligned pairs, which shifts every other matrix of odd size over 32")
      .in({kFloat16})
      .after(align_pairs_down)
      .witness([](Name op) { return spline(op, {.type = kFloat16, .inputs = 5, .outputs = 7}); });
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
}

const Registration kBuffersSet("output", [](Set& set) {
  add_buffer_faults(set);
  add_placement_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
