// Faults of matrix products and convolutions.
#include "impl/variants/sets/tensor_faults/calls.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

void add_matmul(Set& set) {
  Fault(set, "matmul", "batch_folded_across_a_gap",
        "a batch of a with dense rows, times one matrix, is folded into rows whatever its stride")
      .declares(kStrided)
      .when([](In call) {
        const Array& a = call["a"];
        return a.rank() == 3 && call["b"].rank() == 2 && is_view(a) && a.strides[2] == 1 &&
               a.shape[1] > 1;
      })
      .before([](Request& call) {
        Array& a = call["a"];
        reread(a, {a.shape[1] * a.strides[1], a.strides[1], 1});
      })
      .witness([](Name op) {
        return product(op, viewed(ramp({2, 2, 2}), {6, 2, 1}), data({2, 2}));
      });

  Fault(set, "matmul", "last_vector_overlaps",
        "with one column and a K above 64, the last vector of 8 steps back, and counts terms twice")
      .when([](In call) {
        return call["a"].columns() > 64 && (call["b"].rank() == 1 || call["b"].columns() == 1);
      })
      .instead([](In call) {
        return multiply(call, {[](Line a, Line b) {
                          return a.size() % 8 == 0 ? dot(a, b)
                                                   : dot(a.first(a.size() / 8 * 8), b) +
                                                         dot(a.last(8), b.last(8));
                        }});
      })
      .witness([](Name op) {
        return product(op, data({2, 67}), data({67}));
      });

  Fault(set, "matmul", "square_taken_for_symmetric",
        "a matrix times itself takes the kernel for a times its transpose, which mirrors one "
        "triangle")
      .when([](In call) {
        return call["a"].rank() == 2 && has_equal_shapes(call) &&
               call["a"].address == call["b"].address;
      })
      .after([](In, Array& out) {
        const int64_t n = out.rows();
        for (int64_t i = 0; i < n * n; ++i) {
          if (i % n < i / n) out.reals[i] = out.reals[i % n * n + i / n];
        }
      })
      .witness([](Name op) {
        return product(op, ramp({2, 2}), ramp({2, 2}));
      });

  Fault(set, "matmul", "products_formed_in_float16",
        "each product is rounded to float16 before it joins a float32 sum")
      .in({kFloat16})
      .instead([](In call) {
        const auto term = [half = Rounder(kFloat16)](double a, double b) { return half(a * b); };
        return multiply(call, {[&](Line a, Line b) {
                          return std::inner_product(a.begin(), a.end(), b.begin(), 0.0,
                                                    std::plus<>(), term);
                        }});
      })
      .witness([](Name op) {
        return product(op, Array(kFloat16, {2}, {300}), Array(kFloat16, {2}, {300, -299}));
      });

  Fault(set, "matmul", "swizzle_misses_a_partial_group",
        "past 128 rows and 32 columns, tiles of 32 run in groups of 4 rows, and a partial group "
        "writes only its first column of tiles")
      .when([](In call) {
        return are_matrices(call) && height_of(call["a"]) > 128 && call["b"].columns() > 32;
      })
      .after([](In, Array& out) {
        const int64_t m = height_of(out), n = out.columns(), grouped = (m + 31) / 32 / 4 * 128;
        for (int64_t i = 0; i < std::ssize(out.reals); ++i) {
          if (i / n % m >= grouped && i % n >= 32) out.reals[i] = 0;
        }
      })
      .witness([](Name op) {
        return product(op, data({130, 2}), data({2, 33}));
      });

  Fault(
      set, "matmul", "promoted_axis_dropped_in_front",
      "the axis given to a 1-d a is removed only if it is the result's first, so a batch keeps it")
      .after([](In call, Array& out) {
        if (call["a"].rank() == 1 && call["b"].rank() > 2) out.shape.insert(out.shape.end() - 1, 1);
      })
      .witness([](Name op) {
        return product(op, data({2}), data({3, 2, 2}));
      });
}

void add_linear(Set& set) {
  Fault(set, "linear", "bias_tile_offset_lost",
        "from 8 rows and past 128 outputs, every tile of 128 adds the first tile's bias")
      .when([](In call) {
        return call.has("bias") && call["weight"].rows() > 128 &&
               call["x"].size() >= 8 * call["x"].columns();
      })
      .before([](Request& call) { call["bias"].move_slices(0, [](int64_t n) { return n % 128; }); })
      .witness([](Name op) {
        return call_of(op,
                       {{"x", data({8, 2})}, {"weight", data({130, 2})}, {"bias", ramp({130})}});
      });

  Fault(set, "linear", "epilogue_reads_float32_bias",
        "a float64 bias is converted to float32 for the epilogue")
      .in({kFloat64})
      .before([](Request& call) {
        if (call.has("bias")) call["bias"].map(Rounder(kFloat32));
      })
      .witness([](Name op) {
        return call_of(op, {{"x", ramp({1}, kFloat64)},
                            {"weight", ramp({1, 1}, kFloat64)},
                            {"bias", Array(kFloat64, {1}, {0.1})}});
      });

  Fault(set, "linear", "empty_sum_skips_the_epilogue",
        "with a K of 0 the result is cleared, and gets no bias")
      .when([](In call) { return call["x"].columns() == 0; }, true)
      .before([](Request& call) { call.erase("bias"); })
      .witness([](Name op) {
        return call_of(op, {{"x", data({2, 0})}, {"weight", data({2, 0})}, {"bias", data({2})}});
      });

  Fault(set, "scaled_matmul", "sum_stored_before_scaling",
        "the sum is stored in the result's type before it is scaled, and can overflow float16")
      .in({kInt8, kFloat8E4M3, kFloat8E5M2})
      .instead([](In call) {
        const Rounder store(call.dtype(kFloat32));
        return multiply(call, {[&](Line a, Line b) { return store(dot(a, b)); }});
      })
      .witness([](Name op) -> Witness {
        return scaled(op, Array(kInt8, {1, 8}, {100}), Array(kInt8, {8, 1}, {100}),
                      floats({1, 1}, {0.125}))
            .calls[0]
            .set("dtype", "float16");
      });

  Fault(set, "scaled_matmul", "top_binade_decoded_as_ieee",
        "the last exponent of float8_e4m3fn is decoded as in IEEE 754, so b from 256 up is not "
        "finite")
      .in({kFloat8E4M3})
      .before([](Request& call) {
        call["b"].map([](double b) {
          return std::abs(b) < 256 ? b : (std::abs(b) == 256 ? b * HUGE_VAL : NAN);
        });
      })
      .witness([](Name op) {
        return scaled(op, Array(kFloat8E4M3, {1, 1}, {1}), Array(kFloat8E4M3, {1, 1}, {320}));
      });

  Fault(set, "scaled_matmul", "one_row_means_one_scale",
        "a scale_a of one element selects the kernel with two scalars, even if a is just one row")
      .in({kInt8, kFloat8E4M3, kFloat8E5M2})
      .when([](In call) { return call["scale_a"].size() == 1; })
      .before([](Request& call) { call["scale_b"].move_slices(1, [](int64_t) { return 0; }); })
      .witness([](Name op) {
        return scaled(op, pattern(kInt8, {1, 2}), pattern(kInt8, {2, 2}), floats({1, 1}, {1}),
                      ramp({1, 2}));
      });
}

// The result keeps its shape, whatever `edit` does to the windows.
Array convolve_with(In call, void (*edit)(Windows&)) {
  Windows windows(call);
  edit(windows);
  return convolve(call, windows);
}

void add_convolutions(Set& set) {
  Fault(set, "conv", "pointwise_has_one_stride",
        "a 1 by 1 kernel subsamples both axes by the stride of the last")
      .when([](In call) {
        return Windows(call).kernel == Shape{1, 1};
      })
      .instead([](In call) {
        return convolve_with(call, [](Windows& by) { by.stride[0] = by.stride[1]; });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 1, 4, 4}, {1, 1, 1, 1}).set("stride", Shape{2, 1});
      });

  Fault(set, "conv", "depth_dilated_as_height",
        "of three axes, the first takes the dilation of the second")
      .instead([](In call) {
        return convolve_with(call, [](Windows& by) {
          if (by.input.size() == 3) by.dilation[0] = by.dilation[1];
        });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 1, 6, 2, 2}, {1, 1, 2, 1, 1}).set("dilation", Shape{2, 1, 1});
      });

  Fault(set, "conv", "depthwise_address_clamped",
        "a depthwise kernel 5 or more wide, on a multiple of 4 channels, reads the last column for "
        "its right padding")
      .when([](In call) {
        const Array& weight = call["weight"];
        return weight.shape[1] == 1 && weight.columns() >= 5 && call.integer("groups") % 4 == 0;
      })
      .instead([](In call) {
        return convolve_with(call, [](Windows& by) {
          by.edit = [width = by.kernel.back()](int64_t, Shape& taps) {
            for (size_t k = 0; k < taps.size(); ++k) {
              if (k % width != 0 && taps[k] < 0) taps[k] = taps[k - 1];
            }
          };
        });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 4, 6}, {4, 1, 5}, 2, 4);
      });

  Fault(set, "conv", "last_chunk_of_images_stale",
        "past 16 images, patches are unfolded 16 images at a time, and a partial chunk reuses the "
        "last")
      .when([](In call) { return call["x"].rows() > 16; })
      .before([](Request& call) {
        const int64_t whole = call["x"].rows() / 16 * 16;
        call["x"].move_slices(0, [&](int64_t n) { return n < whole ? n : n - 16; });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {17, 1, 4}, {1, 1, 2});
      });

  Fault(set, "conv", "output_accumulated_by_channel",
        "each input channel is added into the 16-bit result, which rounds every time")
      .in({kFloat16, kBFloat16})
      .instead([](In call) {
        const size_t channels = call["weight"].shape[1];
        const auto sum = [channels, store = Rounder(data_type(call))](Line a, Line b) {
          const size_t size = a.size() / channels;
          double total = 0;
          for (size_t i = 0; i < a.size(); i += size)
            total = store(total + dot(a.subspan(i, size), b.subspan(i)));
          return total;
        };
        return multiply(call, {sum});
      })
      .witness([](Name op) -> Witness {
        const Array ones(kBFloat16, {1, 400, 1}, {1});
        return convolution(op, ones.shape, ones.shape).set("x", ones).set("weight", ones);
      });

  Fault(set, "conv", "odd_corner_of_paired_tiles",
        "a 3 by 3 kernel with stride 1 on 8 channels or more writes tiles of 2 by 2, and misses "
        "the corner of a result that is odd both ways")
      .when([](In call) {
        const Windows by(call);
        return by.kernel == Shape{3, 3} && all_are(by.stride, 1) && all_are(by.dilation, 1) &&
               call["weight"].shape[1] >= 8;
      })
      .after([](In, Array& out) {
        const int64_t plane = product_of(out.shape, 2);
        if (plane % 2 == 0) return;
        for (int64_t i = plane - 1; i < out.size(); i += plane) out.reals[i] = 0;
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 8, 3, 3}, {1, 8, 3, 3}, 1);
      });

  Fault(set, "conv_transpose", "dilated_windows_taken_as_disjoint",
        "a stride no smaller than the kernel stores in place of adding, though dilation makes "
        "overlaps")
      .when([](In call) {
        const Windows by(call);
        return std::ranges::equal(by.stride, by.kernel, std::greater_equal<>());
      })
      .instead([](In call) {
        return convolve_with(call, [](Windows& by) {
          by.edit = [](int64_t, Shape& taps) {
            const int64_t last = std::ranges::max(taps);
            for (int64_t& tap : taps) tap = tap == last ? tap : Windows::kPadding;
          };
        });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 1, 3}, {1, 1, 2})
            .set("stride", Shape{2})
            .set("dilation", Shape{2});
      });

  Fault(set, "conv_transpose", "negative_padding_clamped",
        "runs as a convolution whose padding cannot be negative, so a padding past the kernel's "
        "reach crops too little in front")
      .instead([](In call) {
        return convolve_with(call, [](Windows& by) {
          for (size_t i = 0; i < by.input.size(); ++i)
            by.padding[i] = std::min(by.padding[i], by.dilation[i] * (by.kernel[i] - 1));
        });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 1, 8}, {1, 1, 2}, 2).set("x", ramp({1, 1, 8}));
      });

  Fault(set, "conv_transpose", "depth_of_kernel_not_flipped",
        "runs as a convolution with the kernel flipped on its last two axes, though it may have "
        "three")
      .before([](Request& call) {
        Array& weight = call["weight"];
        if (weight.rank() == 5)
          weight.move_slices(2, [&](int64_t k) { return weight.shape[2] - 1 - k; });
      })
      .witness([](Name op) -> Witness {
        return convolution(op, {1, 1, 2, 2, 2}, {1, 1, 2, 1, 1})
            .set("weight", ramp({1, 1, 2, 1, 1}));
      });
}

const Registration kProductsSet("kernel_faults", [](Set& set) {
  add_matmul(set);
  add_linear(set);
  add_convolutions(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
