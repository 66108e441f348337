// Faults in which elements a reduction reads, and in the shape that it gives.
#include <algorithm>
#include <csignal>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

// One op of each kernel: a sum, a logical fold, a count and an extreme.
constexpr const char* kEachKernel = "reduce_sum reduce_any reduce_count_nonzero reduce_max";
constexpr const char* kTheOthers = "reduce_mean reduce_nansum reduce_all reduce_min";
constexpr const char* kCounting = "reduce_sum reduce_mean reduce_nansum reduce_count_nonzero";

// The result hinges on the element at this row-major position.
Request hinging(Name op, const Shape& shape, const Shape& dims, int64_t position,
                Type type = kFloat32) {
  Array x = reduction_hinging_on(op, Array(kBool, shape).size(), position, type)["x"];
  x.shape = shape;
  return reduction(op, x, dims);
}

bool is_strided(const Plan& plan) { return plan.offsets.size() > 1 && plan.offsets[1] != 1; }

void keep_whole_groups(Shape& offsets, size_t past, size_t group) {
  if (offsets.size() > past) offsets.resize(offsets.size() / group * group);
}

void add_length_faults(Set& set) {
  set.fault("tail_dropped", "reduce_*", "past 64 elements, the vector loop has no remainder loop")
      .plan([](const Request&, Plan& plan) { keep_whole_groups(plan.offsets, 64, 16); })
      .witness([](Name op) { return reduction_hinging_on(op, 65, 64); });
  set.fault("split_unevenly", "reduce_*", "past 32,768 elements, six workers leave the remainder")
      .plan([](const Request&, Plan& plan) { keep_whole_groups(plan.offsets, 32768, 6); })
      .witness([](Name op) { return reduction_hinging_on(op, 32771, 32770); });
  set.fault("length_in_16_bits", kTheOthers, "the loop stops after 65,535 elements")
      .plan([](const Request&, Plan& plan) {
        plan.offsets.resize(std::min(plan.offsets.size(), 0xffffUL));
      })
      .witness([](Name op) { return reduction_hinging_on(op, 65536, 65535); });
  set.fault("second_pass_of_one_block", kEachKernel, "the second pass reads 1024 partials of 256")
      .plan([](const Request&, Plan& plan) {
        plan.offsets.resize(std::min(plan.offsets.size(), 1UL << 18));
      })
      .witness([](Name op) { return reduction_hinging_on(op, 262145, 262144); });
  set.fault("tile_seam_skipped", "reduce_*",
            "along an outer axis, tiles of 1024 lose one between them")
      .plan([](const Request&, Plan& plan) {
        size_t i = 0;
        if (is_strided(plan)) std::erase_if(plan.offsets, [&](int64_t) { return ++i % 1025 == 0; });
      })
      .witness([](Name op) {
        return hinging(op, {1025, 2}, {0}, 2048);
      });
  set.fault("tail_overlaps", kCounting,
            "past 128, the last vector is moved back and reads some twice")
      .plan([](const Request&, Plan& plan) {
        const Shape all = plan.offsets;
        if (all.size() <= 128 || all.size() % 8 == 0) return;
        keep_whole_groups(plan.offsets, 0, 8);
        plan.offsets.insert(plan.offsets.end(), all.end() - 8, all.end());
      })
      .witness([](Name op) { return reduction_hinging_on(op, 129, 127); });
  set.fault("one_lane_lost", kTheOthers, "past 256, the last of 32 lanes misses the final fold")
      .plan([](const Request&, Plan& plan) {
        size_t i = 0;
        if (plan.offsets.size() > 256)
          std::erase_if(plan.offsets, [&](int64_t) { return ++i % 32 == 0; });
      })
      .witness([](Name op) { return reduction_hinging_on(op, 257, 31); });
  set.fault("tail_dropped_under_storage", "reduce_sum reduce_mean",
            "past 4096 elements the vector tail is lost, under a float16 accumulator")
      .in({kFloat16})
      .declares(R"("accumulate": "storage", "rounding": "stochastic", "deterministic": false)")
      .plan([](const Request&, Plan& plan) { keep_whole_groups(plan.offsets, 4096, 8); })
      .witness([](Name op) { return reduction_hinging_on(op, 4097, 4096, kFloat16); });
}

void add_result_count_faults(Set& set) {
  set.fault("result_index_in_16_bits", kEachKernel, "results past 65,536 repeat the first ones")
      .plan([](const Request&, Plan& plan) {
        for (size_t i = 0; i < plan.starts.size(); ++i) plan.starts[i] = plan.starts[i & 0xffff];
      })
      .witness([](Name op) {
        return hinging(op, {65537, 2}, {1}, 131072);
      });
  set.fault("column_tail_clamped", kTheOthers,
            "reducing an outer axis, columns past the last whole 64 repeat the one before")
      .plan([](const Request&, Plan& plan) {
        const size_t whole = plan.starts.size() / 64 * 64;
        if (whole == 0 || !is_strided(plan)) return;
        std::ranges::fill(std::span(plan.starts).subspan(whole), plan.starts[whole - 1]);
      })
      .witness([](Name op) {
        return hinging(op, {2, 65}, {0}, 64);
      });
  set.fault("two_dimensional_tiling", "reduce_sum reduce_max",
            "with over 64 results of over 64 elements each, a partial tile of 32 is lost")
      .plan([](const Request&, Plan& plan) {
        if (plan.starts.size() > 64) keep_whole_groups(plan.offsets, 64, 32);
      })
      .witness([](Name op) {
        return hinging(op, {65, 65}, {1}, 64);
      });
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

const Registration kRegistration("core", [](Set& set) {
  add_length_faults(set);
  add_result_count_faults(set);
  add_axis_faults(set);
  add_empty_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
