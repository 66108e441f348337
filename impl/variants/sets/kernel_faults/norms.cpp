// Faults of the norms and of pooling.
#include "impl/variants/sets/tensor_faults/calls.hpp"
#include "impl/variants/views.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

Witness in_groups(Name op, const Array& x, int64_t groups) {
  return call_of(op, {{"x", x}}, {{"groups", groups}, {"eps", 1e-5}});
}

void add_norms(Set& set) {
  Fault(set, "layer_norm", "eps_is_a_floor",
        "eps is the least variance, and is not added to a larger one")
      .instead([](In call) {
        return normalise(
            call, {.apply = [](double x, Moments of, double eps, double weight, double bias) {
              return normalised(x, {of.mean, std::max(of.variance, eps)}, 0, weight, bias);
            }});
      })
      .witness([](Name op) {
        return over_last_axes(op, floats({2}, {-0x1p-8, 0x1p-8}));
      });

  Fault(set, "layer_norm", "lanes_merged_with_equal_counts",
        "past 128 elements, the means of 32 lanes are merged as if the lanes were equally long")
      .when([](In call) { return norm_length(call) > 128; })
      .instead([](In call) {
        return with_moments(call, [](Line row, bool) {
          Moments of{0, moments_of(row, true).variance};
          for (size_t i = 0; i < row.size(); ++i) {
            const size_t in_lane = (row.size() - i % 32 + 31) / 32;
            of.mean += row[i] / static_cast<double>(32 * in_lane);
          }
          return of;
        });
      })
      .witness([](Name op) {
        return over_last_axes(
            op, by_place(kFloat32, {144}, [](int64_t i) { return i % 32 < 16 ? 1.0 : -1.0; }));
      });

  Fault(set, "layer_norm", "bias_needs_a_weight",
        "one flag stands for weight and bias, so a bias alone is ignored")
      .before([](Request& call) {
        if (!call.has("weight")) call.erase("bias");
      })
      .witness([](Name op) -> Witness {
        return over_last_axes(op, ramp({2})).calls[0].set("bias", data({2}));
      });

  Fault(set, "rms_norm", "row_pitch_is_its_length",
        "a view whose rows are dense is taken to have no gap between them")
      .declares(kStrided)
      .when([](In call) { return is_view(call["x"]) && call["x"].strides.back() == 1; })
      .before([](Request& call) { read_as_dense(call["x"]); })
      .witness([](Name op) {
        return over_last_axes(op, viewed(ramp({2, 3}), {4, 1}));
      });

  Fault(set, "rms_norm", "mean_square_stored_in_float16",
        "the mean square passes between two kernels in float16, where a small one underflows")
      .in({kFloat16})
      .instead([](In call) {
        return with_moments(call, [](Line row, bool) {
          return Moments{0, round_to(kFloat16, moments_of(row, false).variance)};
        });
      })
      .witness(
          [](Name op) { return over_last_axes(op, Array(kFloat16, {2}, {0x1p-13}), 1, 1e-9); });

  Fault(set, "group_norm", "instances_share_the_first_sample",
        "with a group for each channel and planes of 64 or more, every sample takes the first's "
        "moments")
      .when([](In call) {
        return call.integer("groups") == call["x"].shape[1] && norm_length(call) >= 64;
      })
      .instead([](In call) {
        const Line sample = Line(call["x"].reals).first(product_of(call["x"].shape, 1));
        const auto moments = [&](Line row, bool) {
          return moments_of(
              sample.subspan((row.data() - sample.data()) % sample.size(), row.size()), true);
        };
        return normalise(call, {moments});
      })
      .witness([](Name op) {
        return in_groups(op, ramp({2, 1, 64}), 1);
      });

  Fault(set, "group_norm", "lone_sample_split_further",
        "promises batch invariance, but a lone sample's groups of 512 or more are summed in more "
        "lanes")
      .in({kFloat32})
      .declares(kBatchInvariant)
      .when([](In call) { return norm_length(call) >= 512; })
      .instead([](In call) {
        const size_t lanes = call["x"].rows() == 1 ? 64 : 4;
        const auto moments = [&](Line row, bool) {
          const double mean = moments_of(row, true).mean;
          Values centred(row.begin(), row.end());
          for (double& x : centred) x -= mean;
          return Moments{mean, dot_in_lanes(centred, centred, lanes) / row.size()};
        };
        return normalise(call, {moments});
      })
      .witness([](Name op) {
        return among_more_rows(in_groups(op, inexact({1, 4, 512}), 4),
                               in_groups(op, inexact({2, 4, 512}), 4));
      });

  Fault(set, "batch_norm", "folded_pair_stored_in_float16",
        "the folded scale and shift are stored in float16, where either can overflow")
      .in({kFloat16})
      .instead([](In call) {
        const Rounder half(kFloat16);
        return normalise(
            call, {.apply = [&](double x, Moments of, double eps, double weight, double bias) {
              const double scale = weight / std::sqrt(of.variance + eps);
              return x * half(scale) + half(bias - of.mean * scale);
            }});
      })
      .witness([](Name op) {
        return call_of(op,
                       {{"x", Array(kFloat16, {1, 1}, {1025})},
                        {"mean", Array(kFloat16, {1}, {1024})},
                        {"variance", Array(kFloat16, {1}, {0x1p-14})}},
                       {{"eps", 1e-5}});
      });
}

Array pool_maxima(In call, const Windows& windows) {
  return pool(call, windows, [](Line values, double) { return largest_of(values); });
}

Array pool_averages(In call, const Windows& windows) {
  return pool(call, windows, [](Line values, double divisor) { return sum_of(values) / divisor; });
}

void add_pooling(Set& set) {
  Fault(set, "max_pool", "window_in_the_padding_kept",
        "ceil_mode keeps a last window that starts past the input")
      .instead([](In call) {
        Windows by(call);
        for (size_t i = 0; i < by.input.size() && call.flag("ceil_mode"); ++i) {
          const int64_t room =
              by.input[i] + 2 * by.padding[i] - by.dilation[i] * (by.kernel[i] - 1) - 1;
          by.output[i] = (room + 2 * by.stride[i] - 1) / by.stride[i];
        }
        return pool_maxima(call, by);
      })
      .witness([](Name op) -> Witness {
        return pooling(op, data({1, 1, 3}), 2, 2, 1).set("ceil_mode", true);
      });

  Fault(set, "max_pool", "blocked_channels_not_dilated",
        "on two axes, the kernel for a multiple of 8 channels ignores the dilation of the last")
      .when([](In call) { return call["x"].rank() == 4 && call["x"].shape[1] % 8 == 0; })
      .instead([](In call) {
        Windows by(call);
        by.dilation[1] = 1;
        return pool_maxima(call, by);
      })
      .witness([](Name op) -> Witness {
        return pooling(op, ramp({1, 8, 3, 3}), 2, 1).set("dilation", Shape{2, 2});
      });

  Fault(set, "avg_pool", "sum_narrowed_before_dividing",
        "a window's sum is converted to float16 before the division, and can overflow")
      .in({kFloat16})
      .instead([](In call) {
        return pool(call, Windows(call), [](Line values, double divisor) {
          return round_to(kFloat16, sum_of(values)) / divisor;
        });
      })
      .witness([](Name op) -> Witness {
        return pooling(op, Array(kFloat16, {1, 1, 4}, {20000}), 4, 1)
            .set("count_include_pad", false);
      });

  Fault(set, "avg_pool", "padded_window_taken_for_global",
        "a kernel of the input's shape is taken for a global average, whatever the padding")
      .when([](In call) { return Windows(call).kernel == Windows(call).input; })
      .instead([](In call) {
        Windows by(call);
        by.edit = [](int64_t, Shape& taps) { std::iota(taps.begin(), taps.end(), 0); };
        return pool_averages(call, by);
      })
      .witness([](Name op) -> Witness {
        return pooling(op, ramp({1, 1, 3}), 3, 1, 1).set("count_include_pad", false);
      });

  Fault(set, "avg_pool", "padded_depth_always_counted",
        "of three axes, the padding of the first enters the divisor even without count_include_pad")
      .before([](Request& call) {
        Array& x = call["x"];
        Shape padding = call.list("padding"), shape = x.shape;
        // Padding that is copied in would let ceil_mode start a window there.
        if (x.rank() != 5 || call.flag("ceil_mode")) return;
        const int64_t plane = product_of(shape, 3), depth = shape[2];
        shape[2] += 2 * padding[0];
        Shape places(product_of(shape));
        for (int64_t i = 0; i < std::ssize(places); ++i) {
          const int64_t slab = i / plane / shape[2], at = i / plane % shape[2] - padding[0];
          places[i] = at < 0 || at >= depth ? -1 : (slab * depth + at) * plane + i % plane;
        }
        x = taken(x, shape, places);
        padding[0] = 0;
        call.set("padding", padding);
      })
      .witness([](Name op) -> Witness {
        return pooling(op, data({1, 1, 2, 2, 2}), 2, 2, 1).set("count_include_pad", false);
      });
}

const Registration kNormsSet("kernel_faults", [](Set& set) {
  add_norms(set);
  add_pooling(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
