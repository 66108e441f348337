// The third set's faults in sums and means: paths chosen by layout, type and length.
#include <algorithm>
#include <bit>
#include <cmath>
#include <tuple>
#include <utility>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

Request as(Request call, const char* dtype) { return call.set("dtype", std::string(dtype)); }

void count_last_broadcast_axis_alone(const Request& call, Plan& plan) {
  const Array& x = call["x"];
  if (x.strides.empty() || x.size() == 0) return;
  const std::vector<bool> reduced = reduced_axes(call);
  const Shape dense = row_major_strides(x.shape);
  bool is_counted = false;
  for (int64_t axis = x.rank() - 1; axis >= 0; --axis) {
    if (!reduced[axis] || x.strides[axis] != 0 || x.shape[axis] == 1) continue;
    if (!std::exchange(is_counted, true)) continue;
    std::erase_if(plan.offsets,
                  [&](int64_t offset) { return offset / dense[axis] % x.shape[axis] != 0; });
  }
}

void add_layout_faults(Set& set) {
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
  set.fault("one_broadcast_factor", "reduce_sum",
            "a broadcast axis becomes a factor of the sum, and a second one replaces that factor")
      .declares(R"("strided": true)")
      .plan(count_last_broadcast_axis_alone)
      .witness([](Name op) {
        Array x(kFloat32, {2, 3}, {1});
        x.strides = {0, 0};
        return reduction(op, x);
      });
}

void add_type_faults(Set& set) {
  set.fault("widened_with_zeros", "reduce_sum",
            "from 16 elements on, int32 is widened by interleaving zeros, which drops its sign")
      .in({kInt32})
      .before([](Request& call) {
        if (reduced_length(call) < 16 || call.dtype(kInt64) != kInt64) return;
        call["x"].map_integers([](int64_t value) { return value & 0xffffffff; });
      })
      .witness([](Name op) {
        return reduction(op, Array(kInt32, {16}, {1, -1}));
      });
  set.fault("column_kernel_ignores_float64", "reduce_nansum",
            "when the last axis is kept, a dtype of float64 still accumulates in float32")
      .around([](Request& call, const Variant::Plain& plain) {
        const bool is_by_column = call["x"].rank() > 1 && !reduced_axes(call).back();
        if (!is_by_column || call.dtype(kFloat32) != kFloat64) return plain(call);
        return Results{converted(plain(call.set("dtype", std::string("float32")))[0], kFloat64)};
      })
      .witness([](Name op) {
        return as(reduction(op, Array(kFloat32, {2, 2}, {0x1p24, 0x1p24, 1, 1}), {0}), "float64");
      });
  set.fault("floors_under_toward_zero", "reduce_sum",
            "declares rounding toward zero, and an arithmetic shift rounds a negative result down")
      .in({kFloat16})
      .declares(R"("rounding": "toward_zero")")
      .after([](const Request&, Results& out) {
        if (out[0].type != kFloat16) return;
        out[0].map([](double total) {
          if (total == 0 || !std::isfinite(total)) return total;
          const double spacing = Format::of(kFloat16).spacing(total);
          return std::floor(total / spacing) * spacing;
        });
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat16, {2}, {-2048, -0.5}));
      });
  set.fault("dtype_left_out_of_the_key", "reduce_mean",
            "the last kernel is reused for the same shape, type and axes, whatever the dtype")
      .before([key = std::tuple(Shape(), kBool, std::vector<bool>()),
               compiled = kBool](Request& call) mutable {
        const std::tuple wanted(call["x"].shape, call["x"].type, reduced_axes(call));
        if (std::exchange(key, wanted) != wanted) compiled = call.dtype(call["x"].type);
        call.set("dtype", std::string(name_of(compiled)));
      })
      .witness([](Name op) {
        return Witness({small_call(op), as(small_call(op), "float16")});
      });
}

double sum_skipping_nans_by_block(Terms terms, const Arithmetic& in) {
  constexpr size_t kBlock = 128;
  const auto is_nan = [](double term) { return std::isnan(term); };
  for (size_t start = 0; start + kBlock <= terms.size(); start += kBlock) {
    if (std::ranges::all_of(terms.subspan(start, kBlock), is_nan)) return NAN;
  }
  std::ranges::replace_if(terms, is_nan, 0);
  return in.accumulate.sum(terms);
}

void add_special_value_faults(Set& set) {
  set.fault("exponent_decremented", "reduce_mean",
            "a power of two from 16 up divides through the exponent field, even of inf or NaN")
      .in({kFloat32})
      .with([](Model& model) {
        model.divide = [plain = model.divide](double total, double count, const Arithmetic& in) {
          const bool shifts = count >= 16 && std::has_single_bit(static_cast<uint64_t>(count));
          if (!shifts || std::isfinite(total)) return plain(total, count, in);
          return std::copysign(std::isnan(total) ? 0x1.8p128 : 0x1p128, total) / count;
        };
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {16}, {INFINITY, 1}));
      });
  set.fault("block_of_nans_stays_nan", "reduce_nansum",
            "a block of 128 starts from its first number, and one with none passes NaN on")
      .before([](Request& call) { call.op = "reduce_sum"; })
      .with([](Model& model) { model.sum = sum_skipping_nans_by_block; })
      .witness([](Name op) { return reduction(op, Array(kFloat32, {128}, {NAN})); });
}

const Registration kRegistration("third", [](Set& set) {
  add_layout_faults(set);
  add_type_faults(set);
  add_special_value_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
