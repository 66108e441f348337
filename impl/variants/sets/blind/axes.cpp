// Reductions that map their axes to loops or to a grid wrongly.
#include <algorithm>
#include <numeric>

#include "impl/variants/sets/blind/paths.hpp"

namespace opconform::impl::variants::blind {
namespace {

// Removing the highest axis first keeps the others' numbers, but only if the order is the axes'.
void remove_axes_in_signed_order(Request& call) {
  const int64_t rank = call["x"].rank();
  if (rank < 2 || !call.has("dims") || call.flag("keepdim")) return;
  Shape dims = call.list("dims");
  std::ranges::sort(dims, std::greater<>());
  Shape left(rank);
  std::iota(left.begin(), left.end(), 0);
  for (int64_t& dim : dims) {
    const auto axis = left.begin() + std::min<int64_t>((dim + rank) % rank, std::ssize(left) - 1);
    dim = *axis;
    left.erase(axis);
  }
  call.set("dims", dims);
}

const Registration kAxesSet("blind", [](Set& set) {
  set.fault("only_two_reduced_loops", "reduce_nansum",
            "of three separate runs of reduced axes, the outermost is read only at index 0")
      .plan([](const Request& call, Plan& plan) {
        const Shape runs = reduced_runs(call);
        if (runs.size() < 3 || plan.offsets.empty()) return;
        plan.offsets.resize(runs.back() * runs[runs.size() - 2]);
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {2, 2, 2, 2, 2}), {0, 2, 4});
      });

  set.fault("dims_sorted_before_wrapping", "reduce_any",
            "when dims of both signs are given without keepdim, axes are removed one by one in "
            "the order of the signed numbers, so a later one has moved")
      .in({kFloat32, kFloat16, kBool})
      .before(remove_axes_in_signed_order)
      .witness([](Name op) {
        return with(reduction(op, pattern(kFloat32, {2, 3, 4, 5}), {0, -2}), "keepdim", false);
      });

  set.fault("outer_slices_capped_by_grid", "reduce_min",
            "when a middle axis is reduced and more than 65535 slices lie outside it, those past "
            "the grid's limit are left zero")
      .after([](const Request& call, Results& out) {
        const int64_t columns = kept_columns(call);
        if (columns < 2 || reduced_length(call) < 2 || out[0].size() <= 65535 * columns) return;
        std::fill(out[0].reals.begin() + 65535 * columns, out[0].reals.end(), 0);
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {65537, 2, 2}), {1});
      });
});

}  // namespace
}  // namespace opconform::impl::variants::blind
