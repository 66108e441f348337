// Faults of matrix products and convolutions.
#include <numeric>

#include "impl/variants/sets/tensor_faults/calls.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

Shape batch_of(const Array& matrices) { return {matrices.shape.begin(), matrices.shape.end() - 2}; }
Shape batch_of(In call) { return broadcast_shape(batch_of(call["a"]), batch_of(call["b"])); }

void add_matmul(Set& set) {
  Fault(set, "matmul", "split_remainder_dropped",
        "a result of at most 64 elements splits a K of 512 or more in 8, and loses the remainder")
      .when([](In call) {
        return are_matrices(call) && call["a"].columns() >= 512 &&
               height_of(call["a"]) * call["b"].columns() <= 64;
      })
      .instead([](In call) {
        return multiply(call, {[](Line a, Line b) { return dot(a.first(a.size() / 8 * 8), b); }});
      })
      .witness([](Name op) {
        return product(op, data({2, 515}), data({515, 2}));
      });

  Fault(set, "matmul", "split_workspace_in_storage_type",
        "past a K of 1024, the sum of each 512 terms is stored in the 16-bit type")
      .in({kFloat16, kBFloat16})
      .when([](In call) { return call["a"].columns() > 1024; })
      .instead([](In call) {
        const auto sum = [store = Rounder(data_type(call))](Line a, Line b) {
          double total = 0;
          for (size_t i = 0; i < a.size(); i += 512) {
            total += store(dot(a.subspan(i, std::min<size_t>(512, a.size() - i)), b.subspan(i)));
          }
          return total;
        };
        return multiply(call, {sum});
      })
      .witness([](Name op) {
        const auto term = [](int64_t i) { return i < 257 ? 1.0 : (i == 1024 ? -256.0 : 0.0); };
        return product(op, by_place(kBFloat16, {1025}, term), Array(kBFloat16, {1025}, {1}));
      });

  Fault(set, "matmul", "aligned_shapes_in_tf32",
        "when M, N and K are all multiples of 16, operands are rounded to tf32")
      .in({kFloat32})
      .when([](In call) {
        return are_matrices(call) &&
               (height_of(call["a"]) | call["a"].columns() | call["b"].columns()) % 16 == 0;
      })
      .before([](Request& call) {
        for (const char* name : {"a", "b"}) call[name].map(Rounder(Format{11, -126}));
      })
      .witness([](Name op) {
        return product(op, floats({16, 16}, {2049}), data({16, 16}));
      });

  Fault(set, "matmul", "batch_broadcast_by_modulo",
        "when both operands have batches, a's matrix is the result's number modulo a's count")
      .when([](In call) {
        return are_matrices(call) && product_of(batch_of(call["b"])) > 1 &&
               product_of(batch_of(call["a"])) < product_of(batch_of(call));
      })
      .before([](Request& call) {
        Shape shape = batch_of(call);
        shape.insert(shape.end(), {height_of(call["a"]), call["a"].columns()});
        call["a"] = Array(call["a"].type, shape, call["a"].reals);
      })
      .witness([](Name op) {
        return product(op, data({2, 1, 2, 2}), data({3, 2, 2}));
      });

  Fault(set, "matmul", "few_rows_change_the_order",
        "promises batch invariance, but up to 16 rows with a K of 128 or more are summed in lanes")
      .in({kFloat32})
      .declares(kBatchInvariant)
      .when([](In call) { return are_matrices(call) && call["a"].columns() >= 128; })
      .instead([](In call) {
        const size_t lanes = height_of(call["a"]) <= 16 ? 8 : 1;
        return multiply(call, {[&](Line a, Line b) { return dot_in_lanes(a, b, lanes); }});
      })
      .witness([](Name op) {
        return among_more_rows(product(op, inexact({16, 128}), inexact({128, 2})),
                               product(op, inexact({17, 128}), inexact({128, 2})));
      });

  Fault(set, "matmul", "transposed_pitch_assumed",
        "a b whose columns are dense is taken to have no gap between its columns")
      .declares(kStrided)
      .when([](In call) {
        const Array& b = call["b"];
        return b.rank() == 2 && is_view(b) && b.rows() > 1 && b.strides[0] == 1;
      })
      .before([](Request& call) {
        reread(call["b"], {1, call["b"].rows()});
      })
      .witness([](Name op) {
        return product(op, data({2, 3}), viewed(data({3, 2}), {1, 4}));
      });

  Fault(set, "matmul", "empty_sum_clears_one_matrix",
        "with a K of 0, only the first matrix of a batch is cleared")
      .when([](In call) { return are_matrices(call) && call["a"].columns() == 0; }, true)
      .after([](In, Array& out) {
        for (int64_t i = height_of(out) * out.columns(); i < out.size(); ++i) out.reals[i] = NAN;
      })
      .witness([](Name op) {
        return product(op, data({2, 2, 0}), data({2, 0, 2}));
      });
}

void add_linear(Set& set) {
  Fault(set, "linear", "bias_added_by_both_splits",
        "a single row with a K of 256 or more is split in two, and each half adds the bias")
      .when([](In call) {
        const Array& x = call["x"];
        return call.has("bias") && x.columns() >= 256 && x.size() == x.columns();
      })
      .before([](Request& call) { call["bias"].map([](double bias) { return 2 * bias; }); })
      .witness([](Name op) {
        return call_of(op, {{"x", data({256})}, {"weight", data({2, 256})}, {"bias", data({2})}});
      });

  Fault(set, "linear", "packed_weight_cached_by_address",
        "a weight of 256 elements or more is not packed again if its address and shape recur")
      .when([](In call) { return call["weight"].size() >= 256; })
      .around([packed = Array()](Request& call, Plain plain) mutable {
        Array& weight = call["weight"];
        if (packed.address != weight.address || packed.shape != weight.shape ||
            packed.type != weight.type) {
          packed = weight;
        }
        weight = packed;
        return plain(call);
      })
      .witness([](Name op) {
        const Request first = Request(op).set("x", data({16})).set("weight", data({16, 16}));
        return Witness({first, filled(first, "weight", {5})});
      });

  Fault(set, "scaled_matmul", "byte_pairs_saturate",
        "when K is a multiple of 32, a is biased by 128 and pairs of products saturate in int16")
      .in({kInt8})
      .when([](In call) { return call["a"].columns() % 32 == 0; })
      .instead([](In call) {
        const auto sum = [](Line a, Line b) {
          double total = 0;
          for (size_t i = 0; i < a.size(); i += 2) {
            const double pair = (a[i] + 128) * b[i] + (a[i + 1] + 128) * b[i + 1];
            total += std::clamp(pair, -32768.0, 32767.0) - 128 * (b[i] + b[i + 1]);
          }
          return total;
        };
        return multiply(call, {sum});
      })
      .witness([](Name op) {
        return scaled(op, Array(kInt8, {1, 32}, {100}), Array(kInt8, {32, 1}, {100}));
      });

  Fault(set, "scaled_matmul", "int8_summed_in_float32",
        "int8 products are summed in float32, which is exact only up to 2^24")
      .in({kInt8})
      .instead([](In call) {
        const auto sum = [](Line a, Line b) -> double {
          return std::inner_product(a.begin(), a.end(), b.begin(), 0.0F, std::plus<float>(),
                                    std::multiplies<float>());
        };
        return multiply(call, {sum});
      })
      .witness([](Name op) {
        const auto term = [](int64_t i) { return i < 1500 ? 127.0 : -127.0; };
        return scaled(op, by_place(kInt8, {1, 3000}, term), Array(kInt8, {3000, 1}, {127}));
      });

  Fault(set, "scaled_matmul", "aligned_float8_sums_in_14_bits",
        "when K and N are multiples of 16, running sums keep 14 bits, undeclared")
      .in({kFloat8E4M3, kFloat8E5M2})
      .when([](In call) { return (call["b"].rows() | call["b"].columns()) % 16 == 0; })
      .instead([](In call) {
        const auto sum = [cut = Rounder(Format::truncated_to(14))](Line a, Line b) {
          double total = 0;
          for (size_t i = 0; i < a.size(); ++i) total = cut(total + a[i] * b[i]);
          return total;
        };
        return multiply(call, {sum});
      })
      .witness([](Name op) {
        const auto term = [](int64_t i) { return i == 0 ? 256 : 0.015625; };
        return scaled(op, by_place(kFloat8E4M3, {1, 32}, term), Array(kFloat8E4M3, {32, 16}, {1}));
      });

  Fault(set, "scaled_matmul", "scale_axis_guessed_by_length",
        "when M equals N, a scale for each row is taken for a scale for each column")
      .in({kInt8, kFloat8E4M3, kFloat8E5M2})
      .when([](In call) { return call["a"].rows() == call["b"].columns(); })
      .before([](Request& call) { std::ranges::reverse(call["scale_a"].shape); })
      .witness([](Name op) {
        const Array square = pattern(kFloat8E4M3, {2, 2});
        return scaled(op, square, square, floats({2, 1}, {1, 2}), floats({1, 2}, {1}));
      });
}

void add_windows(Set& set) {
  Fault(set, "conv", "pointwise_border_lacks_bias",
        "a padded kernel of one element runs as a matrix product, and the border is left zero")
      .when([](In call) { return product_of(call["weight"].shape, 2) == 1; })
      .after([](In call, Array& out) {
        const Windows windows(call);
        const int64_t positions = product_of(windows.output);
        for (int64_t position = 0; position < positions; ++position) {
          if (windows.taps(position)[0] >= 0) continue;
          for (int64_t i = position; i < std::ssize(out.reals); i += positions) out.reals[i] = 0;
        }
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 2, 3}, {2, 2, 1}, 1).set("bias", data({2}));
      });

  Fault(set, "conv", "left_padding_reads_previous_row",
        "a 3 by 3 kernel with stride, dilation and padding 1, on a width that is a multiple of 8, "
        "reads the end of the row before for its left padding")
      .when([](In call) {
        const Windows by(call);
        return by.kernel == Shape{3, 3} && all_are(by.stride, 1) && all_are(by.padding, 1) &&
               all_are(by.dilation, 1) && by.input[1] % 8 == 0;
      })
      .instead([](In call) {
        Windows windows(call);
        windows.edit = [](int64_t, Shape& taps) {
          for (const int left : {0, 3, 6}) taps[left] = taps[left + 1] - 1;
        };
        return convolve(call, windows);
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 1, 3, 8}, {1, 1, 3, 3}, 1);
      });

  Fault(set, "conv", "plan_cached_without_dilation",
        "a plan is cached by the shapes and the stride, and keeps its first padding and dilation")
      .around([plans = std::map<Shape, Windows>()](Request& call, Plain) mutable {
        Windows windows(call);
        Shape key = call["x"].shape;
        for (const Shape* part : {&call["weight"].shape, &windows.stride}) {
          key.insert(key.end(), part->begin(), part->end());
        }
        const Windows& first = plans.try_emplace(key, windows).first->second;
        windows.padding = first.padding;
        windows.dilation = first.dilation;
        return Results{convolve(call, windows)};
      })
      .witness([](Name op) {
        const Request first = convolution(op, {1, 1, 9}, {1, 1, 3});
        return Witness({first, with(first, "dilation", Shape{2})});
      });

  Fault(set, "conv", "fourier_path_does_not_flip",
        "on one axis, a kernel of 32 or more with stride and dilation 1 is applied reversed")
      .when([](In call) {
        const Windows by(call);
        return by.stride == Shape{1} && by.dilation == Shape{1} && by.kernel[0] >= 32;
      })
      .before([](Request& call) {
        const int64_t last = call["weight"].columns() - 1;
        call["weight"].move_slices(2, [&](int64_t k) { return last - k; });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 1, 40}, {1, 1, 32});
      });

  Fault(set, "conv_transpose", "output_padding_gets_no_terms",
        "the rows that output_padding adds to the last axis hold only the bias, though padding "
        "brings terms to them")
      .instead([](In call) {
        Windows windows(call);
        const int64_t width = windows.output.back(), added = call.list("output_padding").back();
        windows.edit = [&](int64_t position, Shape& taps) {
          if (position % width >= width - added) std::ranges::fill(taps, Windows::kPadding);
        };
        return convolve(call, windows);
      })
      .witness([](Name op) -> Witness {
        Request call = convolution(op, {1, 1, 3}, {1, 1, 3}, 1);
        return call.set("stride", Shape{2}).set("output_padding", Shape{1});
      });
}

void add_channels(Set& set) {
  Fault(set, "conv", "depthwise_multiplier_interleaved",
        "a depthwise kernel with several outputs for each channel reads channel o mod C")
      .when([](In call) { return call["weight"].shape[1] == 1 && call.integer("groups") > 1; })
      .before([](Request& call) {
        Array& x = call["x"];
        const int64_t channels = x.shape[1], outputs = call["weight"].rows();
        const int64_t plane = product_of(x.shape, 2);
        Shape shape = x.shape;
        shape[1] = outputs;
        x = taken(
            x, shape,
            offsets_of({x.rows(), outputs / channels, channels * plane}, {channels * plane, 0, 1}));
        call.set("groups", outputs);
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 2, 6}, {4, 1, 3}, 0, 2);
      });

  Fault(set, "conv", "blocked_channel_tail_dropped",
        "when the outputs are a multiple of 8 and the inputs exceed 16, inputs past the last "
        "whole block of 16 are lost")
      .when([](In call) { return call["weight"].rows() % 8 == 0 && call["weight"].shape[1] > 16; })
      .before([](Request& call) {
        const int64_t whole = call["weight"].shape[1] / 16 * 16;
        call["weight"].scale_slices(1, [&](int64_t c) { return c < whole; });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 17, 3}, {8, 17, 2});
      });

  Fault(set, "conv", "channels_last_group_offset_lost",
        "when x is channels-last, every group of several channels reads the first group's")
      .declares(kStrided)
      .when([](In call) {
        return is_view(call["x"]) && call["x"].strides[1] == 1 && call["weight"].shape[1] > 1;
      })
      .before([](Request& call) {
        const int64_t inputs = call["weight"].shape[1];
        call["x"].move_slices(1, [&](int64_t c) { return c % inputs; });
      })
      .witness([](Name op) -> Witness {
        Request call = convolution(op, {1, 4, 5}, {2, 2, 2}, 0, 2);
        return call.set("x", viewed(call["x"], {20, 1, 4}));
      });

  Fault(set, "conv_transpose", "bias_indexed_within_group",
        "with several outputs in each group, every group adds the first group's bias")
      .when([](In call) { return call.has("bias") && call["weight"].shape[1] > 1; })
      .before([](Request& call) {
        const int64_t outputs = call["weight"].shape[1];
        call["bias"].move_slices(0, [&](int64_t o) { return o % outputs; });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 2, 3}, {2, 2, 2}, 0, 2).set("bias", floats({4}, {1, 2, 3, 4}));
      });
}

const Registration kProductsSet("tensor_faults", [](Set& set) {
  add_matmul(set);
  add_linear(set);
  add_windows(set);
  add_channels(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
