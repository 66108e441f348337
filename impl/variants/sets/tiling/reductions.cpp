// Reductions that lose or repeat elements past a vector, tile, thread or counter limit.
#include <algorithm>
#include <cmath>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/reductions.hpp"

namespace opconform::impl::variants {
namespace {

// One op of each kernel: a sum, a logical fold, a count and an extreme.
constexpr const char* kEachKernel = "reduce_sum reduce_any reduce_count_nonzero reduce_max";
constexpr const char* kTheOthers = "reduce_mean reduce_nansum reduce_all reduce_min";
constexpr const char* kCounting = "reduce_sum reduce_mean reduce_nansum reduce_count_nonzero";

bool is_strided(const Plan& plan) { return plan.offsets.size() > 1 && plan.offsets[1] != 1; }

void keep_whole_groups(Shape& offsets, size_t past, size_t group) {
  if (offsets.size() > past) offsets.resize(offsets.size() / group * group);
}

// A row's surplus partials land in the next row's slots, where that row's own replace them.
void overlap_partials(const Request& call, Results& out) {
  constexpr int64_t kCovered = int64_t{16} * 256;
  if (reduced_length(call) <= kCovered) return;
  const std::vector<Row> rows = rows_of(call);
  for (size_t r = 0; r + 1 < rows.size(); ++r) {
    double least = INFINITY;
    for (int64_t i = 0; i < std::ssize(rows[r]) && !std::isnan(least); ++i) {
      const double value = i < kCovered ? rows[r][i] : rows[r + 1][i - kCovered];
      least = std::isnan(value) ? value : std::min(least, value);
    }
    out[0].reals[r] = least;
  }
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
  set.fault("unaligned_head_skipped", "reduce_nansum",
            "a row of 512 or more is read from its first multiple of 4 elements into x")
      .before([](Request& call) {
        const int64_t length = dense_row_length(call);
        if (length < 512) return;
        std::vector<double>& x = call["x"].reals;
        for (int64_t start = 0; start < std::ssize(x); start += length) {
          std::fill_n(x.begin() + start, -start & 3, 0);
        }
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {2, 515}), {1});
      });
  set.fault("partials_overlap_next_row", "reduce_min",
            "each result has 16 slots for partials of 256, and a longer row reads the next one's")
      .after(overlap_partials)
      .witness([](Name op) {
        Array x(kFloat32, {2, 4097}, {1});
        x.reals[4096] = 0;
        return reduction(op, x, {1});
      });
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

const Registration kReductionsSet("tiling", [](Set& set) {
  add_length_faults(set);
  add_result_count_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
