// Faults in reading a tensor that is not dense.
#include <algorithm>
#include <cmath>
#include <utility>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/views.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

using Assumption = Shape (*)(const Array&);

using IsMisread = bool (*)(const Shape& strides);

void add_stride_fault(Set& set, const char* ops, const char* tensor, const std::string& name,
                      const std::string& how, IsMisread is_misread, const Shape& shown_by) {
  set.fault(std::string(tensor) + "_" + name, ops, std::string(tensor) + ": " + how)
      .declares(R"("strided": true)")
      .before([=](Request& call) {
        if (!call.has(tensor) || call[tensor].strides.empty()) return;
        if (is_misread(call[tensor].strides)) read_as_dense(call[tensor]);
      })
      .witness([=](Name op) {
        Request call = small_call(op, kFloat32, 2);
        Array& array = call[tensor];
        if (shown_by[0] == 0) array.move_slices(0, [](int64_t) { return 0; });
        array.strides = shown_by;
        array.strides.erase(array.strides.begin() + 1, array.strides.end() - (array.rank() - 1));
        return call;
      });
}

void write_in_memory_order(const Request& call, Plan& plan) {
  const Array& x = call["x"];
  if (x.strides.empty() || x.size() == 0 || std::ranges::count(x.strides, 0) > 0) return;
  std::ranges::stable_sort(plan.starts, {}, [&](int64_t flat) {
    int64_t address = 0;
    for (int64_t axis = x.rank() - 1; axis >= 0; flat /= x.shape[axis--]) {
      address += flat % x.shape[axis] * std::abs(x.strides[axis]);
    }
    return address;
  });
}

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

void add_stride_faults(Set& set) {
  const std::vector<std::pair<const char*, const char*>> tensors{
      {"spline_basis*", "pseudo"},
      {"spline_weighting", "basis"},
      {"spline_weighting spline_weighting_backward_basis", "weight_index"},
      {"spline_weighting_backward_x", "weight"},
      {"spline_weighting_backward_weight", "grad_out"},
      {"spline_conv*", "edge_index"},
      {"spline_conv", "root_weight"}};
  for (const auto& [ops, tensor] : tensors) {
    add_stride_fault(set, ops, tensor, "strides_ignored", "any layout is read as row-major",
                     [](const Shape&) { return true; }, {1, 100, 1000});
  }
  const IsMisread zero_is_unset = [](const Shape& strides) {
    return std::ranges::count(strides, 0) > 0;
  };
  const std::string how = "a broadcast view is read as row-major";
  add_stride_fault(set, "spline_basis_backward", "grad_basis", "broadcast_ignored", how,
                   zero_is_unset, {0, 1, 1});
  add_stride_fault(set, "spline_conv_backward", "grad_out", "broadcast_ignored", how, zero_is_unset,
                   {0, 1, 1});
  add_stride_fault(set, "reduce_mean reduce_count_nonzero spline_weighting", "x",
                   "row_pitch_ignored", "a tensor whose last stride is 1 is taken to be dense",
                   [](const Shape& strides) { return strides.back() == 1; }, {5, 1, 1});
  set.fault("results_in_memory_order", "reduce_max",
            "axes are sorted by stride, and the kept ones are not put back")
      .declares(R"("strided": true)")
      .plan(write_in_memory_order)
      .witness([](Name op) {
        Array x(kFloat32, {2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
        x.strides = {1, 2, 4};
        return reduction(op, x, {2});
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

const Registration kStridesSet("view", add_stride_faults);

}  // namespace
}  // namespace opconform::impl::variants
