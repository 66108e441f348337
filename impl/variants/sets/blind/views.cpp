// Fast paths for some layout that take a view for more regular than it is.
#include "impl/variants/views.hpp"

#include <algorithm>
#include <unordered_map>

#include "impl/variants/samples.hpp"
#include "impl/variants/sets/blind/paths.hpp"

namespace opconform::impl::variants::blind {
namespace {

constexpr const char* kStrided = R"("strided": true)";

Shape strides_of(const Array& array) {
  return array.strides.empty() ? row_major_strides(array.shape) : array.strides;
}

Request laid_out(Request call, const char* name, const Shape& strides) {
  call[name].strides = strides;
  return call;
}

// Reads each element `shift` of its row-major position too early. Gaps in the view hold 0.
void read_early(Array& array, const std::function<int64_t(int64_t)>& shift) {
  const Shape strides = strides_of(array);
  Shape offsets(array.reals.size());
  std::unordered_map<int64_t, double> memory;
  for (int64_t flat = 0; flat < std::ssize(offsets); ++flat) {
    for (int64_t axis = array.rank() - 1, rest = flat; axis >= 0; rest /= array.shape[axis--]) {
      offsets[flat] += rest % array.shape[axis] * strides[axis];
    }
    memory[offsets[flat]] = array.reals[flat];
  }
  for (int64_t flat = 0; flat < std::ssize(offsets); ++flat) {
    array.reals[flat] = memory[offsets[flat] - shift(flat)];
  }
}

void count_broadcast_axes_once(Request& call) {
  Array& x = call["x"];
  const Shape strides = strides_of(x);
  const std::vector<bool> reduced = reduced_axes(call);
  Shape broadcast;
  bool reduces_another = false;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (!reduced[axis] || x.shape[axis] < 2) continue;
    if (strides[axis] == 0) broadcast.push_back(axis);
    reduces_another |= strides[axis] != 0;
  }
  if (!reduces_another || x.size() == 0) return;
  for (const int64_t axis : broadcast) x.scale_slices(axis, [](int64_t i) { return i == 0; });
}

void write_in_memory_order(const Request& call, Plan& plan) {
  const Array& x = call["x"];
  if (x.size() == 0 || plan.offsets.size() < 2) return;
  const Shape strides = strides_of(x);
  const std::vector<bool> reduced = reduced_axes(call);
  Shape kept;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (reduced[axis] || x.shape[axis] == 1) continue;
    if (strides[axis] <= 0) return;
    kept.push_back(axis);
  }
  std::ranges::stable_sort(kept, [&](int64_t a, int64_t b) { return strides[a] > strides[b]; });
  const Shape steps = row_major_strides(x.shape);
  plan.starts = {0};
  for (const int64_t axis : kept) {
    Shape starts;
    for (const int64_t start : plan.starts) {
      for (int64_t i = 0; i < x.shape[axis]; ++i) starts.push_back(start + i * steps[axis]);
    }
    plan.starts = starts;
  }
}

void merge_padded_rows(Request& call) {
  Array& x = call["x"];
  if (x.rank() < 3 || x.size() == 0) return;
  const int64_t rows = x.rank() - 2;
  const Shape strides = strides_of(x);
  const std::vector<bool> reduced = reduced_axes(call);
  const int64_t gap = strides[rows] - x.columns();
  if (!reduced[rows] || !reduced.back() || strides.back() != 1 || gap <= 0) return;
  read_early(x, [&](int64_t flat) { return flat / x.columns() % x.shape[rows] * gap; });
}

void add_reductions(Set& set) {
  set.fault("broadcast_axis_merged_away", "reduce_sum",
            "when a broadcast axis is reduced together with an ordinary one, it counts once")
      .declares(kStrided)
      .before(count_broadcast_axes_once)
      .witness([](Name op) {
        return laid_out(reduction(op, Array(kFloat32, {4, 3}, {1, 2, 3})), "x", {0, 1});
      });

  set.fault("results_follow_input_strides", "reduce_max",
            "when x is permuted and two kept axes have changed places, the results are written "
            "in the order of x's memory")
      .declares(kStrided)
      .plan(write_in_memory_order)
      .witness([](Name op) {
        const Array x(kFloat32, {2, 3, 2}, {1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12});
        return laid_out(reduction(op, x, {2}), "x", {2, 4, 1});
      });

  set.fault("pooling_ignores_row_pitch", "reduce_mean",
            "when the last two of three or more axes are reduced and the rows are dense but "
            "padded, each plane is read as one run")
      .declares(kStrided)
      .before(merge_padded_rows)
      .witness([](Name op) {
        return laid_out(reduction(op, pattern(kFloat32, {2, 2, 4}), {1, 2}), "x", {12, 6, 1});
      });

  set.fault("reversed_rows_not_turned_back", "reduce_min",
            "when a dense last axis is reduced and a kept axis has a negative stride, that axis "
            "is walked upward and its results come out reversed")
      .declares(R"("strided": true, "any_strides": true)")
      .before([](Request& call) {
        Array& x = call["x"];
        const Shape strides = strides_of(x);
        const std::vector<bool> reduced = reduced_axes(call);
        if (x.rank() < 2 || x.size() == 0 || !reduced.back() || strides.back() != 1) return;
        for (int64_t axis = 0; axis < x.rank(); ++axis) {
          if (reduced[axis] || strides[axis] >= 0) continue;
          x.move_slices(axis, [&](int64_t i) { return x.shape[axis] - 1 - i; });
        }
      })
      .witness([](Name op) {
        return laid_out(reduction(op, Array(kFloat32, {2, 2}, {1, 2, 3, 4}), {1}), "x", {-2, 1});
      });

  set.fault("gather_tail_steps_by_one", "reduce_count_nonzero",
            "when the reduced last axis has a stride above 1 and more than 32 elements, the tail "
            "after its gathers of 8 steps by 1")
      .declares(kStrided)
      .before([](Request& call) {
        Array& x = call["x"];
        if (x.rank() == 0 || x.columns() <= 32 || !reduced_axes(call).back()) return;
        const int64_t stride = strides_of(x).back();
        if (stride <= 1) return;
        read_early(x, [&](int64_t flat) {
          return std::max<int64_t>(flat % x.columns() - x.columns() / 8 * 8, 0) * (stride - 1);
        });
      })
      .witness([](Name op) { return laid_out(reduction(op, pattern(kFloat32, {37})), "x", {2}); });
}

void add_splines(Set& set) {
  set.fault("square_weights_pass_as_dense", "spline_weighting",
            "when the weight matrices are transposed views and square, the check of their pitch "
            "passes and they are read as dense")
      .declares(kStrided)
      .before([](Request& call) {
        Array& weight = call["weight"];
        const int64_t side = weight.columns();
        if (weight.size() == 0 || weight.shape[1] != side) return;
        if (strides_of(weight) == Shape{side * side, 1, side}) read_as_dense(weight);
      })
      .witness([](Name op) {
        const Request call = spline(op, {.inputs = 2, .outputs = 2});
        return laid_out(filled(call, "weight", {1, 2, 8, 4}), "weight", {4, 1, 2});
      });

  set.fault("shared_gradient_row_taken_as_scalar", "spline_weighting_backward_basis",
            "when grad_out is broadcast over the edges but not over the outputs, the path for "
            "the gradient of a sum reads only its first element")
      .declares(kStrided)
      .before([](Request& call) {
        Array& grad = call["grad_out"];
        if (grad.size() == 0 || grad.rows() < 2 || strides_of(grad)[0] != 0) return;
        grad.move_slices(1, [](int64_t) { return 0; });
      })
      .witness([](Name op) {
        return laid_out(filled(spline(op), "grad_out", {1, 2, 3}), "grad_out", {0, 1});
      });

  set.fault("degrees_of_edge_pairs_read_dense", "spline_conv_backward",
            "when norm is set and edge_index is a transposed list of pairs, the degrees are "
            "counted from its memory as if it were dense")
      .declares(kStrided)
      .at("in_degree")
      .before([](Request& call) {
        Array& edges = call["edge_index"];
        if (edges.size() > 0 && edges.strides == Shape{1, 2}) read_as_dense(edges);
      })
      .witness([](Name op) {
        const Request call =
            filled(spline(op, {.norm = true}), "edge_index", {0, 0, 0, 0, 1, 2, 1, 2});
        return laid_out(filled(call, "pseudo", {0.3125}), "edge_index", {1, 2});
      });
}

void add_random(Set& set) {
  set.fault("result_inherits_broadcast", "random_uniform_like",
            "when x is broadcast and no dtype is given, the result takes x's strides, so its "
            "samples repeat along that axis")
      .declares(kStrided)
      .after([](const Request& call, Results& out) {
        if (call.has("dtype") || out[0].size() == 0) return;
        const Shape strides = strides_of(call["x"]);
        for (int64_t axis = 0; axis < out[0].rank(); ++axis) {
          if (strides[axis] == 0) out[0].move_slices(axis, [](int64_t) { return 0; });
        }
      })
      .witness([](Name op) {
        Request call = without(uniform(op, kFloat32, 1024), "dtype");
        call.set("x", Array(kFloat32, {2, 512}));
        return judged_by(laid_out(call, "x", {0, 1}),
                         [](const Samples& all) { return are_independent(all, all, 512); });
      });
}

const Registration kViewsSet("blind", [](Set& set) {
  add_reductions(set);
  add_splines(set);
  add_random(set);
});

}  // namespace
}  // namespace opconform::impl::variants::blind
