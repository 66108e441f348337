// Faults of attention, the norms, softmax and pooling.
#include <numeric>

#include "impl/variants/sets/blind2/fault.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

double sum_of(Line values) { return std::accumulate(values.begin(), values.end(), 0.0); }
int64_t keys_of(In call) { return call["key"].shape[2]; }
int64_t queries_of(In call) { return call["query"].shape[2]; }
bool has_flags(In call) { return call.has("mask") && call["mask"].type == kBool; }

// `query` is [B, H, L, E].
Request attention(Name op, const Shape& query, int64_t keys) {
  const Shape shape{query[0], query[1], keys, query[3]};
  Request call(op);
  call.set("query", data(query)).set("key", data(shape, 1)).set("value", data(shape, 2));
  return call.set("causal", false);
}

Values attend_by(const Query& row, Values scores) {
  softmax(scores);
  return row.weighted(scores);
}

void add_attention(Set& set) {
  Fault(set, "attention", "decode_ignores_causal",
        "a single query sees every key, though the call is causal")
      .when([](In call) { return queries_of(call) == 1; })
      .before([](Request& call) { call.set("causal", false); })
      .witness([](Name op) -> Witness {
        return attention(op, {1, 1, 1, 4}, 8).set("causal", true);
      });

  Fault(set, "attention", "masked_first_tile_gives_nan",
        "if a mask removes all of the first 64 keys, the running maximum subtracts -inf from -inf")
      .when([](In call) { return keys_of(call) > 64; })
      .instead([](In call) {
        return attend(call, [](const Query& row) {
          const bool is_masked = largest_of(Line(row.mask).first(64)) == -HUGE_VAL;
          return is_masked ? Values(row.width, NAN) : attend_by(row, row.scores());
        });
      })
      .witness([](Name op) -> Witness {
        return attention(op, {1, 1, 1, 2}, 65)
            .set("mask", by_place(kBool, {1, 65}, [](int64_t s) -> double { return s == 64; }));
      });

  Fault(set, "attention", "decode_splits_keep_own_maximum",
        "up to 4 queries split more than 256 keys in two, and merge the halves without rescaling")
      .when([](In call) { return queries_of(call) <= 4 && keys_of(call) > 256; })
      .instead([](In call) {
        return attend(call, [](const Query& row) {
          Values scores = row.scores();
          const std::span all(scores);
          for (const auto half : {all.first(all.size() / 2), all.subspan(all.size() / 2)}) {
            const double top = largest_of(half);
            for (double& score : half) score -= top == -HUGE_VAL ? 0 : top;
          }
          return attend_by(row, scores);
        });
      })
      .witness([](Name op) -> Witness {
        const auto key = [](int64_t s) { return s < 150 ? 0.0 : 8.0; };
        const Array steps = by_place(kFloat32, {1, 1, 300, 1}, key);
        return attention(op, {1, 1, 1, 1}, 300).set("key", steps).set("value", steps);
      });

  Fault(set, "attention", "default_scale_of_padded_head",
        "a head wider than 16 is padded to a multiple of 8 before the default scale is taken")
      .when([](In call) { return !call.has("scale") && call["query"].columns() > 16; })
      .before([](Request& call) {
        const int64_t padded = (call["query"].columns() + 7) / 8 * 8;
        call.set("scale", 1 / std::sqrt(padded));
      })
      .witness([](Name op) -> Witness {
        return attention(op, {1, 1, 2, 17}, 4);
      });

  Fault(set, "attention", "key_tail_scores_zero",
        "with no mask and over 32 keys, the padding of the last tile of 32 counts, with score 0")
      .when([](In call) { return !call.has("mask") && !call.flag("causal") && keys_of(call) > 32; })
      .instead([](In call) {
        return attend(call, [](const Query& row) {
          Values scores = row.scores();
          scores.resize((scores.size() + 31) / 32 * 32);
          return attend_by(row, scores);
        });
      })
      .witness([](Name op) -> Witness {
        return filled(attention(op, {1, 1, 1, 2}, 33), "query", {0});
      });

  Fault(set, "attention", "added_mask_not_in_base_2",
        "the kernel for heads that are a multiple of 16 wide works in base 2, and does not "
        "convert an added mask")
      .when([](In call) {
        return call.has("mask") && !has_flags(call) && call["query"].columns() % 16 == 0;
      })
      .before([](Request& call) { call["mask"].map([](double x) { return x * std::log(2); }); })
      .witness([](Name op) -> Witness {
        return filled(attention(op, {1, 1, 1, 16}, 2), "query", {0})
            .set("mask", floats({1, 2}, {0, -2}));
      });

  Fault(set, "attention", "false_is_minus_10000",
        "a mask of flags subtracts 10000, so a key with a far higher score is still seen")
      .when(has_flags)
      .before([](Request& call) {
        Array added(data_type(call), call["mask"].shape);
        std::ranges::transform(call["mask"].integers, added.reals.begin(),
                               [](int64_t keeps) { return keeps != 0 ? 0 : -10000; });
        call["mask"] = added;
      })
      .witness([](Name op) -> Witness {
        const Request call = filled(attention(op, {1, 1, 1, 1}, 2), "key", {0, 16384});
        return filled(call, "value", {1, 2}).set("mask", Array(kBool, {1, 2}, {1, 0}));
      });

  Fault(set, "attention", "scores_stored_before_scale",
        "when values and keys differ in width, the unfused path stores raw scores in 16 bits")
      .in({kFloat16, kBFloat16})
      .when([](In call) { return call["key"].columns() != call["value"].columns(); })
      .instead([](In call) {
        return attend(call, [store = Rounder(data_type(call))](const Query& row) {
          Values scores = row.mask;
          for (int64_t s = 0; s < std::ssize(scores); ++s) {
            if (scores[s] != -HUGE_VAL) scores[s] += store(dot(row.query, row.key(s))) * row.scale;
          }
          return attend_by(row, scores);
        });
      })
      .witness([](Name op) {
        return call_of(op,
                       {{"query", Array(kFloat16, {1, 1, 1, 2}, {1})},
                        {"key", Array(kFloat16, {1, 1, 2, 2}, {4096, 0, 4096, 1.5})},
                        {"value", Array(kFloat16, {1, 1, 2, 1}, {0, 1})}},
                       {{"causal", false}});
      });

  Fault(set, "attention", "shared_heads_share_a_mask",
        "when several heads share their keys, they all read the mask of the first of them")
      .when([](In call) { return call.has("mask") && call["mask"].rank() >= 3; })
      .before([](Request& call) {
        const int64_t share = call["query"].shape[1] / call["key"].shape[1];
        call["mask"].move_slices(call["mask"].rank() - 3,
                                 [&](int64_t head) { return head / share * share; });
      })
      .witness([](Name op) -> Witness {
        return filled(attention(op, {1, 1, 1, 1}, 2), "value", {1, 2})
            .set("query", data({1, 2, 1, 1}))
            .set("mask", Array(kBool, {2, 1, 2}, {1, 0, 0, 1}));
      });
}

Witness over_last_axes(Name op, const Array& x, int64_t axes = 1, double eps = 1e-5) {
  return call_of(op, {{"x", x}}, {{"axes", axes}, {"eps", eps}});
}

Array with_moments(In call, Moments (*moments)(Line, bool)) { return normalise(call, {moments}); }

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

  Fault(set, "layer_norm", "bias_needs_a_weight",
        "over several axes, a bias that comes without a weight is ignored")
      .when([](In call) { return call.integer("axes") > 1 && !call.has("weight"); })
      .before([](Request& call) { call.erase("bias"); })
      .witness([](Name op) -> Witness {
        return over_last_axes(op, data({2, 3}), 2).calls[0].set("bias", data({2, 3}));
      });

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

Witness along(Name op, const Array& x, int64_t dim) {
  Witness witness = call_of(op, {{"x", x}}, {{"dim", dim}});
  if (op == "logsumexp") witness.calls[0].set("keepdim", false);
  return witness;
}

// In float32, so that a poor shift overflows or underflows.
void softmax_from(double shift, Values& line) {
  for (double& x : line) x = std::exp(static_cast<float>(x - shift));
  const double sum = sum_of(line);
  for (double& x : line) x /= sum;
}

void add_softmax(Set& set) {
  Fault(set, "softmax", "column_maximum_starts_at_zero",
        "along an outer axis the maximum starts from 0, so a very negative column underflows")
      .when([](In call) { return Lines(call).inner > 1; })
      .instead([](In call) {
        return along_dim(call,
                         [](Values& line) { softmax_from(std::max(largest_of(line), 0.0), line); });
      })
      .witness([](Name op) {
        return along(op, floats({2, 2}, {-200}), 0);
      });

  Fault(set, "softmax", "maximum_misses_the_tail",
        "past 1024 elements, the maximum leaves out those after the last whole block of 256")
      .when([](In call) { return Lines(call).length > 1024; })
      .instead([](In call) {
        return along_dim(call, [](Values& line) {
          softmax_from(largest_of(Line(line).first(line.size() / 256 * 256)), line);
        });
      })
      .witness([](Name op) {
        return along(op, by_place(kFloat32, {1030}, [](int64_t i) { return i < 1029 ? 0. : 99.; }),
                     0);
      });

  Fault(set, "softmax", "vector_exp_clamps_its_argument",
        "in a last axis that is a multiple of 16, exp stops at e^-80, so -inf does not give 0")
      .in({kFloat32, kBFloat16})
      .when([](In call) { return Lines(call).inner == 1 && Lines(call).length % 16 == 0; })
      .instead([](In call) {
        return along_dim(call, [](Values& line) {
          const double top = largest_of(line);
          for (double& x : line) x = std::max(x - top, -80.0);
          softmax(line);
        });
      })
      .witness([](Name op) {
        return along(op, floats({16}, {0, -HUGE_VAL}), 0);
      });

  Fault(set, "softmax", "odd_row_of_a_pair_skipped",
        "more than 64 rows of up to 32 elements go two to a warp, and an odd last row is left zero")
      .when([](In call) {
        const Lines rows(call);
        return rows.inner == 1 && rows.length <= 32 && rows.count > 64 && rows.count % 2 == 1;
      })
      .after([](In call, Array& out) { std::fill_n(out.reals.rbegin(), Lines(call).length, 0); })
      .witness([](Name op) {
        return along(op, data({65, 4}), -1);
      });

  Fault(set, "log_softmax", "normaliser_in_storage_type",
        "a row longer than 128 takes two kernels, which pass its logsumexp in the 16-bit type")
      .in({kFloat16, kBFloat16})
      .when([](In call) { return Lines(call).length > 128; })
      .instead([](In call) {
        return along_dim(call, [store = Rounder(data_type(call))](Values& line) {
          const double top = largest_of(line);
          double sum = 0;
          for (const double x : line) sum += std::exp(x - top);
          for (double& x : line) x -= store(top + std::log(sum));
        });
      })
      .witness([](Name op) { return along(op, Array(kFloat16, {130}, {4096}), 0); });

  Fault(set, "logsumexp", "leading_minus_infinity_gives_nan",
        "a row longer than 32 is summed in one pass, which makes NaN of a leading -inf")
      .when([](In call) { return Lines(call).length > 32; })
      .before([](Request& call) {
        const Lines lines(call);
        for (int64_t line = 0; line < lines.count; ++line) {
          double& first = call["x"].reals[lines.place(line, 0)];
          if (first == -HUGE_VAL) first = NAN;
        }
      })
      .witness([](Name op) {
        return along(op, floats({33}, {-HUGE_VAL, 1}), 0);
      });
}

Request pooling(Name op, const Array& x, int64_t kernel, int64_t stride, int64_t padding = 0) {
  const auto each = [&](int64_t value) { return Shape(x.rank() - 2, value); };
  Request call(op);
  call.set("x", x).set("kernel", each(kernel)).set("stride", each(stride));
  return call.set("padding", each(padding)).set("ceil_mode", false);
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

const Registration kRegistration("blind2", [](Set& set) {
  add_attention(set);
  add_norms(set);
  add_softmax(set);
  add_pooling(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
