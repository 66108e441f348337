// Faults in which axes a reduction takes, and in the shape that it gives.
#include <algorithm>
#include <csignal>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/reductions.hpp"

namespace opconform::impl::variants {
namespace {

// One op of each kernel: a sum, a logical fold, a count and an extreme.
constexpr const char* kEachKernel = "reduce_sum reduce_any reduce_count_nonzero reduce_max";
constexpr const char* kTheOthers = "reduce_mean reduce_nansum reduce_all reduce_min";

// The extents of the runs of reduced axes, once axes of extent 1 are gone.
Shape reduced_groups(const Request& call) {
  const std::vector<bool> reduced = reduced_axes(call);
  Shape groups;
  bool in_group = false;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    const int64_t extent = call["x"].shape[axis];
    if (extent == 1) continue;
    if (reduced[axis] && !in_group) groups.push_back(1);
    if (reduced[axis]) groups.back() *= extent;
    in_group = reduced[axis];
  }
  return groups;
}

void add_axis_faults(Set& set) {
  set.fault("rank_limit", "reduce_*", "past rank 5, the first axis is read at its start alone")
      .before([](Request& call) {
        if (call["x"].rank() > 5) call["x"].move_slices(0, [](int64_t) { return 0; });
      })
      .witness([](Name op) {
        return hinging(op, {2, 1, 1, 1, 1, 1}, {}, 1);
      });
  set.fault("gap_between_dims_ignored", kEachKernel,
            "dims with a kept axis between them are merged")
      .plan([](const Request&, Plan& plan) {
        if (plan.offsets.size() < 2 || plan.starts.empty()) return;
        int64_t next = 0;
        const int64_t stride = plan.offsets[1];
        for (int64_t& offset : plan.offsets) offset = stride * next++;
      })
      .witness([](Name op) {
        return hinging(op, {2, 2, 2}, {0, 2}, 5);
      });
  set.fault("dims_assumed_ascending", kTheOthers, "a dim lower than the one before it is skipped")
      .before([](Request& call) {
        if (!call.has("dims")) return;
        const int64_t axes = std::max<int64_t>(call["x"].rank(), 1);
        Shape dims;
        for (const int64_t dim : call.list("dims")) {
          if (dims.empty() || (dim + axes) % axes > dims.back())
            dims.push_back((dim + axes) % axes);
        }
        call.set("dims", dims);
      })
      .witness([](Name op) {
        return hinging(op, {2, 2, 2}, {2, 0}, 0);
      });
  set.fault("keepdim_lost_without_dims", kTheOthers, "with no dims the input is flattened first")
      .before([](Request& call) { call.set("keepdim", call.flag("keepdim") && call.has("dims")); })
      .witness([](Name op) {
        return with(hinging(op, {2, 2}, {}, 0), "keepdim", true);
      });
  set.fault("every_unit_axis_squeezed", kEachKernel, "kept axes of extent 1 vanish too")
      .plan([](const Request& call, Plan& plan) {
        if (!call.flag("keepdim")) std::erase(plan.shape, 1);
      })
      .witness([](Name op) {
        return hinging(op, {1, 2}, {1}, 0);
      });
  set.fault("scalar_keeps_an_axis", "reduce_sum reduce_all",
            "a 0-d input with keepdim gives shape [1]")
      .plan([](const Request& call, Plan& plan) {
        if (call["x"].rank() == 0 && call.flag("keepdim")) plan.shape = {1};
      })
      .witness([](Name op) { return with(hinging(op, {}, {}, 0), "keepdim", true); });
  set.fault("repeated_dim_accepted", "reduce_sum reduce_any", "dims are compared before they wrap")
      .declares(R"("validates": true)")
      .admits([](Request& call) {
        if (!call.has("dims")) return;
        Shape dims = call.list("dims");
        const int64_t rank = call["x"].rank();
        std::erase_if(dims, [&](int64_t dim) {
          return dim < 0 && dim >= -rank && std::ranges::count(call.list("dims"), dim + rank) > 0;
        });
        call.set("dims", dims);
      })
      .witness([](Name op) {
        return hinging(op, {2, 2}, {0, -2}, 0);
      });
  set.fault("two_reduced_loops", "reduce_sum",
            "adjacent axes are merged, and the kernel has loops for two reduced groups of three")
      .plan([](const Request& call, Plan& plan) {
        const Shape groups = reduced_groups(call);
        if (groups.size() < 3 || plan.offsets.empty()) return;
        plan.offsets.resize(groups.back() * groups[groups.size() - 2]);
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {2, 2, 2, 2, 2}), {0, 2, 4});
      });
}

void add_empty_faults(Set& set) {
  const auto of_nothing = [](Name op) { return reduction(op, Array(kFloat32, {2, 0}), {-1}); };
  set.fault("empty_gives_zero", "reduce_all reduce_mean", "an empty axis gives zero at once")
      .after([](const Request& call, Results& out) {
        if (reduced_length(call) == 0) out[0] = Array(out[0].type, out[0].shape);
      })
      .witness(of_nothing);
  set.fault("empty_ignores_negative_dims", "reduce_sum reduce_any reduce_count_nonzero",
            "an empty input keeps an axis that is named by a negative dim")
      .after([](const Request& call, Results& out) {
        if (call["x"].size() > 0 || !call.has("dims") || call.list("dims")[0] >= 0) return;
        out[0] = Array(out[0].type, call["x"].shape);
      })
      .witness(of_nothing);
  set.fault("no_results_traps", "reduce_nansum reduce_max",
            "work is divided by the number of results")
      .plan([](const Request&, Plan& plan) {
        if (plan.starts.empty()) throw Crash{SIGFPE};
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {0, 2}), {1});
      });
}

const Registration kReductionsSet("axes", [](Set& set) {
  add_axis_faults(set);
  add_empty_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
