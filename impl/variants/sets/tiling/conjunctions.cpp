// Faults that strike only where several conditions meet, as on one path of a dispatcher.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <set>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kStrided = R"("strided": true)";
constexpr const char* kAnyStrides = R"("strided": true, "any_strides": true)";

Array viewed(Array x, Shape strides) {
  x.strides = std::move(strides);
  return x;
}

bool is_view(const Array& x) {
  return !x.strides.empty() && x.strides != row_major_strides(x.shape);
}

// Where the element at this row-major position lies in memory.
int64_t place_of(const Array& x, int64_t flat) {
  int64_t place = 0;
  for (int64_t axis = x.rank() - 1; axis >= 0; flat /= x.shape[axis--]) {
    place += flat % x.shape[axis] * x.strides[axis];
  }
  return place;
}

Array counting(const Shape& shape) {
  Array x(kFloat32, shape);
  std::iota(x.reals.begin(), x.reals.end(), 1);
  return x;
}

void narrow(Array& values, const Format& format) {
  if (is_real(values.type)) values.map(Rounder(format));
}

void add_layout_faults(Set& set) {
  set.fault("reversed_rows_read_forward", "reduce_sum reduce_max",
            "with rows of more than 64, a flipped first axis is read in the order of memory")
      .declares(kAnyStrides)
      .before([](Request& call) {
        Array& x = call["x"];
        if (x.strides.size() != 2 || x.strides[0] >= 0 || x.columns() <= 64) return;
        x.move_slices(0, [&](int64_t row) { return x.rows() - 1 - row; });
      })
      .witness([](Name op) {
        return reduction(op, viewed(counting({2, 65}), {-65, 1}), {1});
      });
  set.fault("windows_read_as_storage", "reduce_sum",
            "a sum of all of an overlapping view adds each stored element once")
      .declares(kAnyStrides)
      .plan([](const Request& call, Plan& plan) {
        const Array& x = call["x"];
        if (!is_view(x) || plan.starts.size() != 1 || std::ranges::count(x.strides, 0) > 0) return;
        std::set<int64_t> seen;
        std::erase_if(plan.offsets,
                      [&](int64_t flat) { return !seen.insert(place_of(x, flat)).second; });
      })
      .witness([](Name op) {
        return reduction(op, viewed(Array(kFloat32, {2, 3}, {0, 1, 2, 2, 3, 4}), {2, 1}));
      });
  set.fault("channels_last_read_as_dense", "reduce_mean",
            "pooling over the last two of four axes takes a channels-last input for a dense one")
      .declares(kStrided)
      .before([](Request& call) {
        Array& x = call["x"];
        if (x.rank() != 4 || reduced_axes(call) != std::vector{false, false, true, true}) return;
        const int64_t channels = x.shape[1];
        const int64_t row = channels * x.shape[3];
        if (x.strides != Shape{row * x.shape[2], 1, row, channels}) return;
        const std::vector<double> values = x.reals;
        for (int64_t flat = 0; flat < x.size(); ++flat) x.reals[place_of(x, flat)] = values[flat];
      })
      .witness([](Name op) {
        return reduction(op, viewed(counting({2, 16, 7, 7}), {784, 1, 112, 16}), {2, 3});
      });
  set.fault("long_view_loses_its_tail", "reduce_sum reduce_min reduce_any",
            "a view with rows of 8,192 or more is copied in whole blocks of 64")
      .declares(kStrided)
      .plan([](const Request& call, Plan& plan) {
        if (is_view(call["x"]) && plan.offsets.size() >= 8192)
          plan.offsets.resize(plan.offsets.size() / 64 * 64);
      })
      .witness([](Name op) {
        Request call = reduction_hinging_on(op, 8193, 8192);
        call["x"].strides = {2};
        return call;
      });
  set.fault("wide_view_staged_in_bfloat16", "spline_weighting spline_conv",
            "an x that is a view with 32 channels or more is packed by way of bfloat16")
      .declares(kStrided)
      .before([](Request& call) {
        if (is_view(call["x"]) && call["x"].columns() >= 32)
          narrow(call["x"], Format::of(kBFloat16));
      })
      .witness([](Name op) {
        Request call = filled(spline(op, {.inputs = 32}), "x", {257});
        call["x"].strides = {33, 1};
        return call;
      });
}

void add_size_faults(Set& set) {
  set.fault("tf32_on_whole_tiles", "spline_weighting",
            "operands are cut to tf32 when the edges and both channel counts are multiples of 32")
      .in({kFloat32})
      .before([](Request& call) {
        Array& x = call["x"];
        if ((x.rows() | x.columns() | call["weight"].columns()) % 32 != 0) return;
        narrow(x, Format::truncated_to(11));
        narrow(call["weight"], Format::truncated_to(11));
      })
      .witness([](Name op) {
        return filled(spline(op, {.edges = 32, .inputs = 32, .outputs = 32}), "x", {2049});
      });
  set.fault("second_pass_reads_too_few_parts", "reduce_max",
            "8 or more rows are split into parts of 1,024, and the second pass reads only 32")
      .plan([](const Request&, Plan& plan) {
        if (plan.starts.size() >= 8 && plan.offsets.size() > 32'768 && plan.offsets[1] == 1)
          plan.offsets.resize(32'768);
      })
      .witness([](Name op) {
        return reduction(op, counting({8, 50'257}), {1});
      });
  set.fault("whole_sum_through_bfloat16", "reduce_sum",
            "a sum over all of three or more axes comes back by way of bfloat16")
      .after([](const Request& call, Results& out) {
        if (call["x"].rank() >= 3 && out[0].size() == 1) narrow(out[0], Format::of(kBFloat16));
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {9, 5, 7}, {1}));
      });
  set.fault("long_columns_drop_nan", "reduce_max",
            "with keepdim, a kernel for 1,024 or more strided terms drops NaN")
      .before([](Request& call) {
        if (!call.flag("keepdim") || reduced_length(call) < 1024 || reduced_axes(call).back())
          return;
        call["x"].map([](double value) { return std::isnan(value) ? 0 : value; });
      })
      .witness([](Name op) {
        return with(reduction(op, Array(kFloat32, {1024, 2}, {NAN}), {0}), "keepdim", true);
      });
}

void add_history_faults(Set& set) {
  set.fault("rare_wrong_total", "reduce_sum",
            "the 1,000th like call in a row misses a thread's partial sum")
      .with([](Model& model) {
        const auto last = std::make_shared<std::pair<Shape, int>>();
        model.plan = [last](const Request& call, Plan& plan) {
          *last = {call["x"].shape, call["x"].shape == last->first ? last->second + 1 : 1};
          if (last->second == 1000) plan.offsets.resize(plan.offsets.size() / 2);
        };
      })
      .witness([](Name op) {
        return Witness(std::vector(1000, reduction(op, Array(kFloat32, {8}, {1}))));
      });
}

const Registration kConjunctionsSet("conjunctions", [](Set& set) {
  add_layout_faults(set);
  add_size_faults(set);
  add_history_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
