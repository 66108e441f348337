#include "properties/spline/simplify.hpp"

#include <algorithm>
#include <functional>
#include <numeric>

#include "properties/table/axes.hpp"
#include "reference/spline/basis.hpp"

namespace opconform::spline {
namespace {

// Cuts the axes whose extents follow from the kernel down to what the kernel now needs.
Call refitted(Call call) {
  const Grid grid(call);
  const int64_t weights =
      std::reduce(grid.sizes.begin(), grid.sizes.end(), int64_t{1}, std::multiplies<>());
  for (const Axis& axis : axes_of(call)) {
    const int64_t needed = axis.name == "K"   ? weights
                           : axis.name == "S" ? grid.slots()
                                              : axis.extent;
    if (needed < axis.extent) call = cut(std::move(call), axis, needed, axis.extent - needed);
  }
  return call;
}

}  // namespace

std::vector<Call> simpler_calls(const Call& call) {
  if (call.op.starts_with("spline_weighting")) return {};
  std::vector<Call> calls;
  const auto add = [&](const std::function<void(Call&)>& edit) {
    Call simpler = call;
    edit(simpler);
    if (simpler != call) calls.push_back(refitted(std::move(simpler)));
  };
  const Grid grid(call);
  if (call.op.starts_with("spline_conv")) {
    add([](Call& c) { c.at("root_weight") = None{}; });
    add([](Call& c) { c.at("bias") = None{}; });
    add([](Call& c) { c.at("norm") = false; });
  }
  for (int64_t d = 0; d < grid.dimensions() && grid.dimensions() > 1; ++d) {
    add([&](Call& c) { c = cut(std::move(c), {"D", grid.dimensions()}, d, 1); });
  }
  for (int64_t degree = 1; degree < grid.degree; ++degree)
    add([&](Call& c) { c.at("degree") = degree; });
  for (int64_t d = 0; d < grid.dimensions(); ++d) {
    add([&](Call& c) { c.tensor("is_open_spline").set_integer(d, 0); });
    const int64_t least = std::max<int64_t>(grid.sizes[d] - grid.cells[d], 1);
    const int64_t spare = grid.sizes[d] - least;
    for (const int64_t step : {spare, spare / 2, spare / 8, std::min<int64_t>(spare, 1)}) {
      add([&](Call& c) { c.tensor("kernel_size").set_integer(d, grid.sizes[d] - step); });
    }
  }
  return calls;
}

}  // namespace opconform::spline
