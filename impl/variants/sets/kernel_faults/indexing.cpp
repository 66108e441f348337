// Faults of indexing, movement and order.
#include "impl/variants/sets/tensor_faults/calls.hpp"
#include "impl/variants/views.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

const std::vector<Type> kMoved{kFloat32, kFloat16, kInt64};

void add_indexing(Set& set) {
  Fault(set, "gather", "shuffle_reaches_one_register",
        "a last axis of up to 64 is gathered by a shuffle, which reads 5 bits of an index")
      .in(kMoved)
      .when([](In call) { return Lines(call).inner == 1 && Lines(call).length <= 64; })
      .before([](Request& call) { call["index"].map_integers([](int64_t i) { return i % 32; }); })
      .witness([](Name op) { return indexed(op, ramp({40}), 0, Array(kInt64, {1}, {35})); });

  Fault(set, "gather", "indices_staged_in_16_bits", "indices are staged in 16 bits")
      .in(kMoved)
      .before([](Request& call) {
        call["index"].map_integers([](int64_t i) { return i & UINT16_MAX; });
      })
      .witness([](Name op) { return indexed(op, ramp({65540}), 0, Array(kInt64, {1}, {65538})); });

  Fault(set, "index_select", "embedding_ignores_index_stride",
        "the kernel for the rows of a matrix reads the index as dense")
      .in(kMoved)
      .declares(kStrided)
      .when([](In call) {
        return call["x"].rank() == 2 && axis_of(call) == 0 && is_view(call["index"]);
      })
      .before([](Request& call) { read_as_dense(call["index"]); })
      .witness([](Name op) {
        return indexed(op, ramp({3, 2}), 0, viewed(Array(kInt64, {2}, {1, 2}), {2}));
      });

  Fault(set, "index_select", "rows_added_to_zeros",
        "shares the kernel that sums rows, so a -0 is added to 0 and loses its sign")
      .after([](In, Array& out) { out.map([](double x) { return x + 0.0; }); })
      .witness([](Name op) {
        return Witness(indexed(op, floats({1}, {-0.0}), 0, Array(kInt64, {1})).calls,
                       [](Calls calls) { return std::signbit(calls[0][0].reals[0]); });
      });

  Fault(set, "scatter_add", "source_shaped_as_the_index",
        "a source larger than the index is read with the index's strides")
      .in({kFloat32, kFloat16, kInt32})
      .before([](Request& call) { call["source"].shape = call["index"].shape; })
      .witness([](Name op) {
        return indexed(op, data({2, 2}), 0, Array(kInt64, {2, 2}), ramp({2, 3}));
      });

  Fault(set, "index_add", "segment_split_between_blocks",
        "past 64 sorted indices, each block of 64 stores its sums, so a run that spans two loses "
        "its start")
      .in({kFloat32, kFloat16, kInt32})
      .when([](In call) {
        return call["index"].size() > 64 && std::ranges::is_sorted(call["index"].integers);
      })
      .before([](Request& call) {
        const Shape& index = call["index"].integers;
        call["source"].move_slices(axis_of(call), [&](int64_t i) {
          const int64_t next_block = i / 64 * 64 + 64;
          return next_block < std::ssize(index) && index[next_block] == index[i] ? -1 : i;
        });
      })
      .witness([](Name op) { return indexed(op, data({1}), 0, Array(kInt64, {65}), data({65})); });

  Fault(set, "nonzero", "ordered_comparison_skips_nan",
        "the test for zero is an ordered comparison, so NaN is not listed")
      .before([](Request& call) { call["x"].map([](double x) { return std::isnan(x) ? 0 : x; }); })
      .witness([](Name op) {
        return unary(op, floats({2}, {NAN, 1}));
      });
}

Witness padded(Name op, const Array& x, const Shape& widths, const char* mode, double value) {
  return call_of(op, {{"x", x}},
                 {{"before", widths}, {"after", widths}, {"mode", mode}, {"value", value}});
}

void add_movement(Set& set) {
  Fault(set, "concat", "third_part_has_the_same_pitch",
        "when a and b have one shape, a wider c is read with their pitch")
      .in(kMoved)
      .when([](In call) {
        return call.has("c") && has_equal_shapes(call) && call["c"].size() > call["a"].size();
      })
      .before([](Request& call) {
        Array& c = call["c"];
        const int64_t axis = (call.integer("dim") + c.rank()) % c.rank();
        c = taken(c, c.shape,
                  offsets_of({product_of(c.shape, 0, axis), product_of(c.shape, axis)},
                             {product_of(call["a"].shape, axis), 1}));
      })
      .witness([](Name op) {
        return call_of(op, {{"a", data({2, 1})}, {"b", data({2, 1})}, {"c", ramp({2, 2})}},
                       {{"dim", 1}});
      });

  Fault(set, "slice", "stop_narrowed_before_clamping",
        "stop is narrowed to int32 before it is clamped, so the largest int64 means -1")
      .in(kMoved)
      .before([](Request& call) {
        if (call.has("stop")) call.set("stop", wrapped(kInt32, call.integer("stop")));
      })
      .witness([](Name op) {
        return call_of(op, {{"x", ramp({4})}}, {{"dim", 0}, {"stop", INT64_MAX}, {"step", 1}});
      });

  Fault(set, "flip", "halves_of_a_vector_not_swapped",
        "a last axis of a multiple of 32 bytes is reversed by a shuffle that stays within 16 bytes")
      .in({kFloat16, kInt8, kUInt8})
      .when([](In call) {
        const Array& x = call["x"];
        const Shape& dims = call.list("dims");
        return x.rank() > 0 && x.columns() * size_of(x.type) % 32 == 0 &&
               std::ranges::count(dims, -1) + std::ranges::count(dims, x.rank() - 1) > 0;
      })
      .after([](In, Array& out) {
        const int64_t half = 16 / size_of(out.type);
        out.move_slices(out.rank() - 1, [&](int64_t i) { return i ^ half; });
      })
      .witness([](Name op) {
        return call_of(op, {{"x", ramp({32}, kInt8)}}, {{"dims", Shape{0}}});
      });

  Fault(set, "permute", "unchanged_shape_is_a_copy",
        "from rank 3, a permutation that leaves the shape and the last axis as they were is a copy")
      .in(kMoved)
      .when([](In call) {
        const int64_t rank = call["x"].rank();
        return rank >= 3 && (call.list("dims").back() + 1) % rank == 0;
      })
      .after([](In call, Array& out) {
        if (out.shape == call["x"].shape) out = call["x"];
      })
      .witness([](Name op) {
        return call_of(op, {{"x", ramp({2, 2, 3})}}, {{"dims", Shape{1, 0, 2}}});
      });

  Fault(set, "pad", "replicated_corners_unwritten",
        "replicate copies the four sides from the input, and leaves the corners zero")
      .after([](In call, Array& out) {
        if (call.text("mode") != "replicate" || out.rank() < 4) return;
        const auto is_outside = [&](int64_t place, int64_t axis) {
          const int64_t i =
              place / product_of(out.shape, axis + 1) % out.shape[axis] - call.list("before")[axis];
          return i < 0 || i >= call["x"].shape[axis];
        };
        for (int64_t i = 0; i < std::ssize(out.reals); ++i) {
          if (is_outside(i, out.rank() - 1) && is_outside(i, out.rank() - 2)) out.reals[i] = 0;
        }
      })
      .witness([](Name op) {
        return padded(op, ramp({1, 1, 2, 2}), {0, 0, 1, 1}, "replicate", 0);
      });

  Fault(set, "pad", "whole_rows_filled_by_bytes",
        "when the last axis is not padded, an int32 constant is written as its low byte four times")
      .in({kInt32})
      .when([](In call) {
        return call["x"].rank() >= 2 && call.list("before").back() + call.list("after").back() == 0;
      })
      .before([](Request& call) {
        const int64_t byte = std::llrint(call.real("value")) & 255;
        call.set("value", static_cast<double>(wrapped(kInt32, byte * 0x01010101)));
      })
      .witness([](Name op) {
        return padded(op, ramp({1, 2}, kInt32), {1, 0}, "constant", 1);
      });

  Fault(
      set, "reshape", "channels_last_counts_as_contiguous",
      "a dense channels-last tensor passes the test for contiguity, and is copied in memory order")
      .in(kMoved)
      .declares(kStrided)
      .when([](In call) {
        const Array& x = call["x"];
        return x.rank() == 4 &&
               x.strides == Shape{product_of(x.shape, 1), 1, x.shape[3] * x.shape[1], x.shape[1]};
      })
      .before([](Request& call) { read_as_dense(call["x"]); })
      .witness([](Name op) {
        return call_of(op, {{"x", viewed(ramp({1, 2, 2, 2}), {8, 1, 4, 2})}},
                       {{"shape", Shape{-1}}});
      });
}

// sort and topk return the values that their edited indices name.
Results with_edited_index(Request& call, Plain plain, void (*edit)(Shape& line, Line values)) {
  Results out = plain(call);
  const Lines lines(out[1].shape, axis_of(call));
  Shape index(lines.length);
  Values values(lines.length);
  for (int64_t line = 0; line < lines.count; ++line) {
    for (int64_t i = 0; i < lines.length; ++i) {
      index[i] = out[1].integers[lines.place(line, i)];
      values[i] = out[0].value(lines.place(line, i));
    }
    edit(index, values);
    for (int64_t i = 0; i < lines.length; ++i) out[1].integers[lines.place(line, i)] = index[i];
  }
  return {gathered(call["x"], axis_of(call), out[1]), out[1]};
}

void add_order(Set& set) {
  Fault(set, "argmax", "later_nan_replaces_the_first",
        "any NaN replaces the best so far, so the last one wins")
      .after([](In call, Array& out) {
        const Array& x = call["x"];
        const Lines lines = call.has("dim") ? Lines(call) : Lines({x.size()}, 0);
        for (int64_t line = 0; line < lines.count; ++line) {
          for (int64_t i = 0; i < lines.length; ++i) {
            if (std::isnan(x.reals[lines.place(line, i)])) out.integers[line] = i;
          }
        }
      })
      .witness([](Name op) {
        return call_of(op, {{"x", floats({3}, {NAN, 1})}}, {{"keepdim", false}});
      });

  Fault(set, "argmin", "last_block_index_stays_local",
        "with no dim and past 4096 elements, a winner in the partial last block lacks that block's "
        "offset")
      .in({kFloat32, kFloat16, kInt32})
      .when([](In call) { return !call.has("dim") && call["x"].size() > 4096; })
      .after([](In call, Array& out) {
        const int64_t whole = call["x"].size() / 1024 * 1024;
        if (out.integers[0] >= whole) out.integers[0] -= whole;
      })
      .witness([](Name op) {
        return call_of(
            op, {{"x", by_place(kFloat32, {4100}, [](int64_t i) { return i < 4099 ? 1.0 : 0.0; })}},
            {{"keepdim", false}});
      });

  Fault(set, "sort", "network_padded_with_infinity",
        "an ascending line of 17 to 31 is padded to 32 with inf, which displaces its NaN")
      .when([](In call) {
        return !call.flag("descending") && Lines(call).length > 16 && Lines(call).length < 32;
      })
      .after([](In, Array& out) { out.map([](double x) { return std::isnan(x) ? HUGE_VAL : x; }); })
      .witness([](Name op) {
        return sorting(
            op, by_place(kFloat32, {20}, [](int64_t i) -> double { return i == 3 ? NAN : 1; }),
            false);
      });

  Fault(set, "sort", "keys_narrowed_to_float32",
        "float64 is ordered by float32 keys, so close values keep their places")
      .in({kFloat64})
      .around([](Request& call, Plain plain) {
        Array keys = call["x"];
        keys.map(Rounder(kFloat32));
        return ordered_by(keys, call, plain);
      })
      .witness([](Name op) {
        return sorting(op, Array(kFloat64, {2}, {0x1p30 + 1, 0x1p30}), false);
      });

  Fault(set, "topk", "selection_left_unsorted",
        "a k above 32, and under half the line, is selected by radix and left in the input's order")
      .in({kFloat32, kFloat16, kInt32})
      .when([](In call) {
        return call.integer("k") > 32 && 2 * call.integer("k") < Lines(call).length;
      })
      .around([](Request& call, Plain plain) {
        return with_edited_index(call, plain, [](Shape& line, Line) { std::ranges::sort(line); });
      })
      .witness([](Name op) { return top(op, ramp({70}), 33, true); });

  Fault(set, "topk", "indices_looked_up_by_value",
        "each index is found by searching for its value, so equals share one")
      .in({kFloat32, kFloat16, kInt32})
      .around([](Request& call, Plain plain) {
        return with_edited_index(call, plain, [](Shape& line, Line values) {
          for (size_t i = 1; i < line.size(); ++i)
            line[i] = values[i] == values[i - 1] ? line[i - 1] : line[i];
        });
      })
      .witness([](Name op) {
        return Witness(top(op, floats({3}, {5, 1, 5}), 2, true).calls, [](Calls calls) {
          const Shape& index = calls[0][1].integers;
          return index[0] != index[1];
        });
      });

  Fault(set, "cumsum", "prefix_from_the_next_less_its_term",
        "a scan of pairs gives the odd prefixes, and an even one is the next less its last term")
      .in({kFloat32})
      .instead([](In call) {
        return along_dim(call, [round = Rounder(kFloat32)](Values& line) {
          const Values terms = line;
          std::partial_sum(line.begin(), line.end(), line.begin());
          for (size_t i = 2; i + 1 < line.size(); i += 2)
            line[i] = round(line[i + 1]) - terms[i + 1];
        });
      })
      .witness([](Name op) {
        return call_of(op, {{"x", floats({4}, {1, 1, 1, 0x1p30})}}, {{"dim", 0}});
      });
}

const Registration kIndexingSet("kernel_faults", [](Set& set) {
  add_indexing(set);
  add_movement(set);
  add_order(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
