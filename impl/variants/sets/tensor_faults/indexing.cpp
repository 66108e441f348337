// Faults of indexing, movement and order.
#include <set>
#include <utility>

#include "impl/variants/sets/tensor_faults/calls.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

void add_indexing(Set& set) {
  Fault(set, "gather", "strides_taken_from_the_index",
        "from rank 3, x is taken to be as short as the index on the other axes")
      .in({kFloat32, kFloat16, kInt64})
      .when([](In call) { return call["x"].rank() >= 3; })
      .before([](Request& call) {
        Shape shape = call["index"].shape;
        shape[axis_of(call)] = Lines(call).length;
        call["x"].shape = shape;
      })
      .witness([](Name op) {
        return indexed(op, ramp({2, 2, 3}), 0, Array(kInt64, {1, 2, 2}, {1}));
      });

  Fault(set, "index_select", "sorted_run_taken_for_a_slice",
        "4 or more sorted indices whose ends are as far apart as a slice's are copied as one")
      .in({kFloat32, kFloat16, kInt64})
      .when([](In call) {
        const Shape& index = call["index"].integers;
        return index.size() >= 4 && std::ranges::is_sorted(index) &&
               index.back() - index[0] == std::ssize(index) - 1;
      })
      .before([](Request& call) {
        int64_t next = call["index"].integers[0];
        call["index"].map_integers([&](int64_t) { return next++; });
      })
      .witness([](Name op) {
        return indexed(op, ramp({4}), 0, Array(kInt64, {4}, {0, 1, 1, 3}));
      });

  Fault(set, "index_select", "wide_rows_copied_in_words",
        "rows of 64 bytes or more are copied 4 bytes at a time, and the odd bytes are left zero")
      .in({kFloat16, kBFloat16, kInt8, kUInt8, kBool})
      .when([](In call) { return Lines(call).inner * size_of(data_type(call)) >= 64; })
      .after([](In call, Array& out) {
        const int64_t row = Lines(call).inner, lanes = 4 / size_of(out.type);
        int64_t place = 0;
        out.map([&](double x) { return place++ % row < row / lanes * lanes ? x : 0; });
      })
      .witness([](Name op) {
        return indexed(op, ramp({2, 33}, kFloat16), 0, Array(kInt64, {1}));
      });

  Fault(set, "scatter_add", "only_neighbouring_conflicts_seen",
        "from 64 sources, a vector of 8 merges equal targets only if they are neighbours, and "
        "otherwise the last store wins")
      .in({kFloat32, kInt32})
      .when([](In call) { return call["index"].size() >= 64; })
      .before([](Request& call) {
        const Scatter plan(call);
        std::set<int64_t> lost;
        for (size_t i = 0; i < plan.to.size() / 8 * 8; ++i) {
          for (size_t later = i + 2; later < i / 8 * 8 + 8; ++later) {
            if (plan.to[later] == plan.to[i] && plan.to[later - 1] != plan.to[i]) {
              lost.insert(plan.from[i]);
            }
          }
        }
        int64_t place = 0;
        call["source"].map([&](double term) { return lost.contains(place++) ? 0 : term; });
      })
      .witness([](Name op) {
        return indexed(op, data({2}), 0, Array(kInt64, {64}, {0, 1}), data({64}));
      });

  Fault(set, "scatter_add", "large_x_updated_in_place",
        "an x of 1024 elements or more, with fewer sources than a quarter of that, is not copied")
      .when([](In call) {
        return call["x"].size() >= 1024 && call["index"].size() < call["x"].size() / 4;
      })
      .around([](Request& call, Plain plain) {
        Results out = plain(call);
        call["x"] = out[0];
        call.overwritten = "x";
        return out;
      })
      .witness([](Name op) { return indexed(op, data({1024}), 0, Array(kInt64, {1}), data({1})); });

  Fault(set, "index_add", "paired_atomics_in_storage_type",
        "rows of an even width are added by 16-bit atomics, which round after every source")
      .in({kFloat16, kBFloat16})
      .when([](In call) { return Lines(call).inner % 2 == 0; })
      .instead([](In call) {
        const Scatter plan(call);
        const Values& source = call["source"].reals;
        Array out = call["x"];
        const Rounder store(out.type);
        for (size_t i = 0; i < plan.to.size(); ++i) {
          out.reals[plan.to[i]] = store(out.reals[plan.to[i]] + source[plan.from[i]]);
        }
        return out;
      })
      .witness([](Name op) {
        return indexed(op, Array(kFloat16, {1, 2}, {2048}), 0, Array(kInt64, {16}),
                       Array(kFloat16, {16, 2}, {1}));
      });

  Fault(set, "nonzero", "listed_in_memory_order",
        "the elements of a transposed matrix are listed column by column")
      .in({kFloat32, kBool, kInt32})
      .declares(kStrided)
      .when([](In call) {
        const Array& x = call["x"];
        return x.rank() == 2 && is_view(x) && x.strides[0] > 0 && x.strides[0] < x.strides[1];
      })
      .after([](In, Array& out) {
        std::set<std::pair<int64_t, int64_t>> by_column;
        Shape& list = out.integers;
        for (size_t i = 0; i < list.size(); i += 2) by_column.emplace(list[i + 1], list[i]);
        list.clear();
        for (const auto& [column, row] : by_column) list.insert(list.end(), {row, column});
      })
      .witness([](Name op) {
        return call_of(op, {{"x", viewed(data({2, 2}), {1, 2})}});
      });
}

void add_movement(Set& set) {
  Fault(set, "concat", "stops_at_an_empty_part", "after an empty b, c is not copied")
      .in({kFloat32, kFloat16, kInt64})
      .when([](In call) { return call.has("c") && call["b"].size() == 0; }, true)
      .before([](Request& call) { call["c"].map([](double) { return 0; }); })
      .witness([](Name op) {
        return call_of(op, {{"a", data({2})}, {"b", data({0})}, {"c", data({2})}}, {{"dim", 0}});
      });

  Fault(set, "slice", "stepped_start_clamped_too_late",
        "with a step above 1, a start before the first element keeps its phase")
      .in({kFloat32, kFloat16, kInt64})
      .when(
          [](In call) { return call.has("start") && call.integer("start") < -Lines(call).length; })
      .before([](Request& call) {
        const int64_t step = call.integer("step");
        const int64_t phase = (call.integer("start") + Lines(call).length) % step;
        call.set("start", phase < 0 ? phase + step : phase);
      })
      .witness([](Name op) {
        return call_of(op, {{"x", ramp({4})}}, {{"dim", 0}, {"start", -5}, {"step", 2}});
      });

  Fault(set, "flip", "reversed_axis_flipped_once",
        "a flipped axis gets the stride -|s|, so one that was already reversed stays as it is")
      .in({kFloat32, kFloat16, kInt64})
      .declares(R"("strided": true, "any_strides": true)")
      .when([](In call) { return is_view(call["x"]); })
      .before([](Request& call) {
        const Array& x = call["x"];
        Shape dims = call.list("dims");
        std::erase_if(dims,
                      [&](int64_t dim) { return x.strides[(dim + x.rank()) % x.rank()] < 0; });
        call.set("dims", dims);
      })
      .witness([](Name op) {
        return call_of(op, {{"x", viewed(ramp({3}), {-1})}}, {{"dims", Shape{0}}});
      });

  Fault(set, "permute", "corner_tile_skipped",
        "when the last two axes swap and both exceed 32, the tile that is partial on both is zero")
      .in({kFloat32, kFloat16, kInt8})
      .when([](In call) {
        const Shape& dims = call.list("dims");
        const int64_t rank = std::ssize(dims);
        return rank >= 2 && (dims[rank - 1] + rank) % rank == rank - 2 &&
               (dims[rank - 2] + rank) % rank == rank - 1;
      })
      .after([](In, Array& out) {
        const int64_t height = out.shape[out.rank() - 2], width = out.columns();
        if (height <= 32 || width <= 32) return;
        int64_t next = 0;
        out.map([&](double x) {
          const int64_t i = next++;
          return i / width % height >= height / 32 * 32 && i % width >= width / 32 * 32 ? 0 : x;
        });
      })
      .witness([](Name op) {
        return call_of(op, {{"x", data({33, 34})}}, {{"dims", Shape{1, 0}}});
      });

  Fault(set, "pad", "value_through_float32",
        "a constant is passed to the kernel as a float32, whatever the tensor's type")
      .in({kFloat64, kInt32, kInt64})
      .when([](In call) { return call.text("mode") == "constant"; })
      .before([](Request& call) { call.set("value", round_to(kFloat32, call.real("value"))); })
      .witness([](Name op) {
        return call_of(
            op, {{"x", ramp({2}, kFloat64)}},
            {{"before", Shape{1}}, {"after", Shape{0}}, {"mode", "constant"}, {"value", 0.1}});
      });

  Fault(set, "pad", "far_mirror_uses_near_width",
        "on two axes or more, a reflection after the last axis starts as if both pads were equal")
      .when([](In call) { return call.text("mode") == "reflect" && call["x"].rank() >= 4; })
      .after([](In call, Array& out) {
        const int64_t before = call.list("before").back(), after = call.list("after").back();
        const int64_t end = out.columns() - after;
        out.move_slices(out.rank() - 1, [&](int64_t i) {
          return i < end ? i : std::clamp<int64_t>(2 * (end - 1) - i + after - before, 0, end - 1);
        });
      })
      .witness([](Name op) {
        return call_of(op, {{"x", ramp({1, 1, 2, 4})}},
                       {{"before", Shape{0, 0, 0, 1}},
                        {"after", Shape{0, 0, 0, 2}},
                        {"mode", "reflect"},
                        {"value", 0.0}});
      });

  Fault(set, "reshape", "strided_copy_flushes_subnormals",
        "a view is copied through the arithmetic unit, which flushes subnormals")
      .in({kFloat32, kBFloat16})
      .declares(kStrided)
      .when([](In call) { return is_view(call["x"]); })
      .after([](In, Array& out) {
        out.map([](double x) { return std::abs(x) < 0x1p-126 ? std::copysign(0.0, x) : x; });
      })
      .witness([](Name op) {
        return call_of(op, {{"x", viewed(floats({2}, {0x1p-130}), {2})}},
                       {{"shape", Shape{-1, 1}}});
      });
}

void add_order(Set& set) {
  Fault(set, "argmax", "tie_goes_to_the_lowest_lane",
        "a last axis of 64 or more is searched in 16 lanes, and of equals the lowest lane wins")
      .in({kFloat32, kFloat16, kInt32})
      .when([](In call) {
        return call.has("dim") && Lines(call).inner == 1 && Lines(call).length >= 64;
      })
      .after([](In call, Array& out) {
        const Array& x = call["x"];
        const Lines lines(call);
        for (int64_t line = 0; line < lines.count; ++line) {
          int64_t& best = out.integers[line];
          const double highest = x.value(lines.place(line, best));
          for (int64_t i = best; i < lines.length; ++i) {
            if (i % 16 < best % 16 && x.value(lines.place(line, i)) == highest) best = i;
          }
        }
      })
      .witness([](Name op) {
        const auto value = [](int64_t i) { return i == 5 || i == 16 ? 1.0 : 0.0; };
        return call_of(op, {{"x", by_place(kFloat32, {64}, value)}},
                       {{"dim", 0}, {"keepdim", false}});
      });

  Fault(set, "argmin", "index_carried_in_the_data_type",
        "the index travels beside the value in the 16-bit type, and is rounded")
      .in({kFloat16, kBFloat16})
      .after([](In call, Array& out) {
        Format format = Format::of(data_type(call));
        format.rounding = Format::Rounding::kTowardZero;
        out.map(Rounder(format));
      })
      .witness([](Name op) {
        const auto value = [](int64_t i) { return i == 257 ? 0.0 : 1.0; };
        return call_of(op, {{"x", by_place(kBFloat16, {258}, value)}}, {{"keepdim", false}});
      });

  Fault(set, "sort", "descending_by_reversal",
        "past 32 elements, a stable descending sort reverses the ascending one, and so its equals")
      .in({kFloat32, kFloat16, kInt32})
      .when([](In call) { return call.flag("descending") && Lines(call).length > 32; })
      .around([](Request& call, Plain) { return ordered(call, std::bit_not<uint64_t>()); })
      .witness([](Name op) { return sorting(op, data({33}), true); });

  Fault(set, "sort", "radix_keys_split_the_zeros",
        "past 128 elements a radix sort orders bit patterns, so a stable sort puts -0 before 0")
      .when([](In call) { return Lines(call).length > 128; })
      .around([](Request& call, Plain plain) {
        Array keys = call["x"];
        keys.map([](double x) { return x == 0 && std::signbit(x) ? -1e-300 : x; });
        return ordered_by(keys, call, plain);
      })
      .witness([](Name op) {
        return sorting(op, floats({130}, {0.0, -0.0}), false);
      });

  Fault(set, "topk", "blocks_offer_eight_candidates",
        "from 1024 elements, with k up to 32, each block of 128 offers only its best 8")
      .when([](In call) { return Lines(call).length >= 1024 && call.integer("k") <= 32; })
      .around([](Request& call, Plain plain) {
        const bool largest = call.flag("largest");
        const auto is_better = [&](double a, double b) {
          if (!largest) std::swap(a, b);
          return a > b || (std::isnan(a) && !std::isnan(b));
        };
        const Array keys = along_dim(call, [&](Values& line) {
          for (size_t start = 0; start + 128 <= line.size(); start += 128) {
            const auto block = std::span(line).subspan(start, 128);
            Values best(block.begin(), block.end());
            std::ranges::sort(best, is_better);
            for (double& x : block) x = is_better(best[7], x) ? (largest ? -HUGE_VAL : NAN) : x;
          }
        });
        return ordered_by(keys, call, plain);
      })
      .witness([](Name op) { return top(op, ramp({1024}), 9, true); });

  Fault(set, "topk", "smallest_by_negation",
        "the smallest integers are the largest of their negations, which wrap at the lowest value")
      .in({kInt8, kInt32})
      .when([](In call) { return !call.flag("largest"); })
      .around([](Request& call, Plain plain) {
        Array keys = call["x"];
        keys.map_integers([&](int64_t x) { return wrapped(keys.type, -x); });
        return ordered_by(keys, call.set("largest", true), plain);
      })
      .witness([](Name op) {
        return top(op, Array(kInt8, {3}, {1, -128, 0}), 1, false);
      });

  Fault(set, "cumsum", "carry_of_one_block",
        "each block of 1024 adds the total of the block before it, and not of all before it")
      .when([](In call) { return Lines(call).length > 2048; })
      .instead([](In call) {
        return along_dim(call, [](Values& line) {
          double carry = 0, sum = 0;
          for (size_t i = 0; i < line.size(); ++i) {
            if (i % 1024 == 0) carry = std::exchange(sum, 0);
            line[i] = carry + (sum += line[i]);
          }
        });
      })
      .witness([](Name op) {
        return call_of(op, {{"x", data({2049})}}, {{"dim", 0}});
      });
}

const Registration kIndexingSet("tensor_faults", [](Set& set) {
  add_indexing(set);
  add_movement(set);
  add_order(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
