// Faults of the norms and of pooling.
#include "impl/variants/sets/tensor_faults/calls.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

void add_norms(Set& set) {
  Fault(set, "layer_norm", "wide_rows_in_one_pass",
        "a row of 256 or more takes the mean of squares less the squared mean, undeclared")
      .in({kFloat32})
      .when([](In call) { return norm_length(call) >= 256; })
      .instead([](In call) {
        return with_moments(call, [](Line row, bool) {
          const float mean = moments_of(row, true).mean, squares = moments_of(row, false).variance;
          return Moments{mean, std::max(squares - mean * mean, 0.0F)};
        });
      })
      .witness([](Name op) {
        return over_last_axes(op, floats({256}, {8191, 8193}));
      });

  Fault(set, "layer_norm", "masked_lanes_enter_variance",
        "past 64 elements, the zeros that pad a row to a multiple of 32 are centred and squared")
      .when([](In call) { return norm_length(call) > 64; })
      .instead([](In call) {
        return with_moments(call, [](Line row, bool) {
          Moments of = moments_of(row, true);
          const size_t spare = (32 - row.size() % 32) % 32;
          if (spare > 0) of.variance += of.mean * of.mean * spare / row.size();
          return of;
        });
      })
      .witness([](Name op) { return over_last_axes(op, data({70})); });

  Fault(set, "group_norm", "eps_in_storage_type", "eps is rounded to float16, where 1e-8 is zero")
      .in({kFloat16})
      .before([](Request& call) { call.set("eps", round_to(kFloat16, call.real("eps"))); })
      .witness([](Name op) {
        return call_of(op, {{"x", Array(kFloat16, {1, 2, 2}, {0x1p-14, -0x1p-14})}},
                       {{"groups", 1}, {"eps", 1e-8}});
      });

  Fault(set, "rms_norm", "packed_squares_overflow",
        "a row whose length is a multiple of 8 is squared in float16, which overflows from 256")
      .in({kFloat16})
      .when([](In call) { return norm_length(call) % 8 == 0; })
      .instead([](In call) {
        return with_moments(call, [](Line row, bool) {
          const Rounder half(kFloat16);
          double squares = 0;
          for (const double x : row) squares += half(x * x);
          return Moments{0, squares / row.size()};
        });
      })
      .witness([](Name op) {
        return over_last_axes(op, Array(kFloat16, {8}, {1, 300}));
      });

  Fault(set, "rms_norm", "block_narrows_for_many_rows",
        "promises batch invariance, but from 256 rows a row is summed in 8 lanes and not in 32")
      .in({kFloat32})
      .declares(kBatchInvariant)
      .instead([](In call) {
        const size_t lanes = call["x"].size() / norm_length(call) >= 256 ? 8 : 32;
        const auto moments = [&](Line row, bool) {
          return Moments{0, dot_in_lanes(row, row, lanes) / row.size()};
        };
        return normalise(call, {moments});
      })
      .witness([](Name op) {
        return among_more_rows(over_last_axes(op, inexact({8, 64})),
                               over_last_axes(op, inexact({256, 64})));
      });

  Fault(set, "rms_norm", "statistic_of_the_first_block",
        "a row longer than 4096 is scaled by the mean square of its first 4096 elements")
      .when([](In call) { return norm_length(call) > 4096; })
      .instead([](In call) {
        return with_moments(call,
                            [](Line row, bool) { return moments_of(row.first(4096), false); });
      })
      .witness([](Name op) {
        const auto value = [](int64_t i) { return i < 4096 ? 1.0 : 64.0; };
        return over_last_axes(op, by_place(kFloat32, {4100}, value));
      });

  Fault(set, "group_norm", "channels_merged_without_their_means",
        "when a channel has 256 elements or more, a group's variance is the mean of its channels'")
      .when([](In call) { return product_of(call["x"].shape, 2) >= 256; })
      .instead([](In call) {
        const size_t plane = product_of(call["x"].shape, 2);
        const auto moments = [&](Line row, bool) {
          Moments of{moments_of(row, true).mean, 0};
          for (size_t i = 0; i < row.size(); i += plane) {
            of.variance += moments_of(row.subspan(i, plane), true).variance * plane / row.size();
          }
          return of;
        };
        return normalise(call, {moments});
      })
      .witness([](Name op) {
        const auto value = [](int64_t i) -> double { return i % 2 + (i < 256 ? 0 : 4); };
        return call_of(op, {{"x", by_place(kFloat32, {1, 2, 256}, value)}},
                       {{"groups", 1}, {"eps", 1e-5}});
      });

  Fault(set, "batch_norm", "vector_straddles_channels",
        "when the size is a multiple of 4 and a plane exceeds 16, each 4 elements share the "
        "channel of the first")
      .when([](In call) { return call["x"].size() % 4 == 0 && norm_length(call) > 16; })
      .after([](In call, Array& out) {
        const int64_t plane = norm_length(call), channels = out.shape[1];
        for (int64_t i = 0; i < std::ssize(out.reals); ++i) {
          if (i / plane == i / 4 * 4 / plane) continue;
          const auto of = [&](const char* name, double otherwise) {
            return call.has(name) ? call[name].reals[(i / plane - 1) % channels] : otherwise;
          };
          out.reals[i] = normalised(call["x"].reals[i], {of("mean", 0), of("variance", 1)},
                                    call.real("eps"), of("weight", 1), of("bias", 0));
        }
      })
      .witness([](Name op) {
        return call_of(
            op, {{"x", data({1, 2, 18})}, {"mean", floats({2}, {0, 5})}, {"variance", data({2})}},
            {{"eps", 1e-5}});
      });
}

void add_pooling(Set& set) {
  Fault(set, "max_pool", "ceil_overhang_is_zero",
        "ceil_mode pads the input with zeros where a window passes the padding")
      .when([](In call) { return call.flag("ceil_mode"); })
      .after([](In call, Array& out) {
        const Windows windows(call);
        const int64_t positions = product_of(windows.output);
        for (int64_t position = 0; position < positions; ++position) {
          if (std::ranges::count(windows.taps(position), Windows::kPastPadding) == 0) continue;
          for (int64_t i = position; i < std::ssize(out.reals); i += positions) {
            out.reals[i] = std::max(out.reals[i], 0.0);
          }
        }
      })
      .witness([](Name op) -> Witness {
        return pooling(op, floats({1, 1, 3}, {-1}), 2, 2).set("ceil_mode", true);
      });

  Fault(set, "max_pool", "two_by_two_drops_nan",
        "the kernel for 2 by 2 windows of stride 2 takes a maximum that ignores NaN")
      .when([](In call) {
        return call.list("kernel") == Shape{2, 2} && call.list("stride") == Shape{2, 2};
      })
      .instead([](In call) {
        return pool(call, Windows(call), [](Line values, double) {
          return std::accumulate(values.begin(), values.end(), values[0],
                                 [](double a, double b) { return std::fmax(a, b); });
        });
      })
      .witness([](Name op) -> Witness {
        return pooling(op, floats({1, 1, 2, 2}, {1, NAN, 2, 0}), 2, 2);
      });

  Fault(set, "max_pool", "volume_starts_at_lowest_finite",
        "on three axes the maximum starts from the lowest finite value, and never gives -inf")
      .when([](In call) { return call["x"].rank() == 5; })
      .after([](In, Array& out) {
        const double lowest = -Format::of(out.type).largest();
        out.map([&](double top) { return std::max(top, lowest); });
      })
      .witness([](Name op) -> Witness {
        return pooling(op, floats({1, 1, 2, 2, 2}, {-HUGE_VAL}), 2, 1);
      });

  Fault(
      set, "avg_pool", "overhang_counted_with_padding",
      "with ceil_mode, count_include_pad and some padding, the divisor is the whole kernel's size")
      .when([](In call) {
        return call.flag("ceil_mode") && call.flag("count_include_pad") &&
               std::ranges::max(call.list("padding")) > 0;
      })
      .instead([](In call) {
        const int64_t size = product_of(call.list("kernel"));
        return pool(call, Windows(call),
                    [&](Line values, double) { return sum_of(values) / size; });
      })
      .witness([](Name op) -> Witness {
        Request call = pooling(op, data({1, 1, 4}), 3, 2, 1);
        return call.set("ceil_mode", true).set("count_include_pad", true);
      });

  Fault(set, "avg_pool", "sliding_sum_remembers",
        "on one axis, an unpadded window of 4 or more with stride 1 adds the new element and "
        "subtracts the old, so a large value spoils later windows")
      .when([](In call) {
        return call.list("stride") == Shape{1} && call.list("padding")[0] == 0 &&
               call.list("kernel")[0] >= 4;
      })
      .after([](In call, Array& out) {
        const int64_t kernel = call.list("kernel")[0], length = call["x"].columns();
        auto next = out.reals.begin();
        for (int64_t start = 0; start < call["x"].size(); start += length) {
          const Line x = Line(call["x"].reals).subspan(start, length);
          float sum = 0;
          for (int64_t i = 0; i < length; ++i) {
            sum += static_cast<float>(x[i]);
            if (i < kernel - 1) continue;
            *next++ = sum / kernel;
            sum -= static_cast<float>(x[i - kernel + 1]);
          }
        }
      })
      .witness([](Name op) -> Witness {
        return pooling(op, floats({1, 1, 6}, {HUGE_VAL, 1, 1, 1, 1, 1}), 4, 1);
      });
}

const Registration kNormsSet("tensor_faults", [](Set& set) {
  add_norms(set);
  add_pooling(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
