// Sums and means that go wrong on one path: split rows, columns, lanes and second passes.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "impl/variants/sets/blind/paths.hpp"

namespace opconform::impl::variants::blind {
namespace {

Row block_sums(const Row& row, int64_t block) {
  Row sums((std::ssize(row) + block - 1) / block);
  for (int64_t i = 0; i < std::ssize(row); ++i) sums[i / block] += row[i];
  return sums;
}

double total_of(const Row& row) { return std::accumulate(row.begin(), row.end(), 0.0); }

void add_splits(Set& set) {
  set.fault("split_rows_lose_remainder", "reduce_sum",
            "when there are 2 to 8 results and rows have 8192 terms or more, each row is split "
            "evenly among 8 threads and the remainder is lost")
      .plan([](const Request&, Plan& plan) {
        const size_t length = plan.offsets.size();
        if (plan.starts.size() < 2 || plan.starts.size() > 8 || length < 8192) return;
        plan.offsets.resize(length - length % 8);
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {3, 8197}), {1});
      });

  set.fault("column_blocks_weigh_equally", "reduce_mean",
            "when an outer axis is reduced and has more than 1024 terms, the means of its blocks "
            "are averaged as if the last were full")
      .after([](const Request& call, Results& out) {
        constexpr int64_t kBlock = 1024;
        const int64_t length = reduced_length(call);
        if (kept_columns(call) < 2 || length <= kBlock || length % kBlock == 0) return;
        refold(call, out, [&](const Row& row, int64_t, double) {
          Row sums = block_sums(row, kBlock);
          sums.back() *= kBlock / static_cast<double>(length % kBlock);
          return total_of(sums) / static_cast<double>(kBlock * std::ssize(sums));
        });
      })
      .witness([](Name op) {
        return hinging(op, {1025, 2}, {0}, 2048);
      });

  set.fault("second_pass_skips_nan_partials", "reduce_nansum",
            "when a row is split into blocks of 1024 and one holds both infinities, the second "
            "pass skips that block's NaN")
      .after([](const Request& call, Results& out) {
        if (reduced_length(call) <= 1024) return;
        refold(call, out, [](Row row, int64_t, double right) {
          if (!std::isnan(right)) return right;
          const auto is_nan = [](double value) { return std::isnan(value); };
          std::ranges::replace_if(row, is_nan, 0);
          Row sums = block_sums(row, 1024);
          std::erase_if(sums, is_nan);
          return total_of(sums);
        });
      })
      .witness([](Name op) {
        return of(op, {INFINITY, 1, -INFINITY, 2}, kFloat32, 2048);
      });

  set.fault("first_pass_overflows_half", "reduce_mean",
            "when a float16 mean is over axes that are not neighbours and the inner ones sum past "
            "65504, the float16 buffer between the passes overflows")
      .in({kFloat16})
      .after([](const Request& call, Results& out) {
        const Shape runs = reduced_runs(call);
        if (runs.size() < 2 || out[0].type != kFloat16) return;
        refold(call, out, [&](const Row& row, int64_t, double right) {
          for (const double sum : block_sums(row, runs.back())) {
            const double stored = round_to(kFloat16, sum);
            if (std::isinf(stored)) right += stored;
          }
          return right;
        });
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat16, {2, 2, 128}, {1024}), {0, 2});
      });
}

void add_vector_paths(Set& set) {
  set.fault("tail_columns_add_in_half", "reduce_sum",
            "when float16 is summed down more than 8 columns that are no multiple of 8, the "
            "scalar tail accumulates in the float16 result")
      .in({kFloat16})
      .after([](const Request& call, Results& out) {
        const int64_t columns = kept_columns(call);
        if (columns <= 8 || out[0].type != kFloat16) return;
        const Rounder half(kFloat16);
        refold(call, out, [&](const Row& row, int64_t position, double right) {
          return position % columns < columns / 8 * 8 ? right : half.sum(row);
        });
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat16, {4096, 9}, {1}), {0});
      });

  set.fault("lanes_widen_too_late", "reduce_sum",
            "when dense int32 rows have 64 terms or more and one of 8 lanes passes 2^31, it wraps "
            "before it is widened")
      .in({kInt32})
      .after([](const Request& call, Results& out) {
        if (dense_row_length(call) < 64 || out[0].type != kInt64) return;
        refold(call, out, [](const Row& row, int64_t, double) {
          std::array<int64_t, 8> lanes{};
          for (size_t i = 0; i < row.size(); ++i) lanes[i % 8] += static_cast<int64_t>(row[i]);
          double total = 0;
          for (const int64_t lane : lanes) total += static_cast<int32_t>(lane);
          return total;
        });
      })
      .witness([](Name op) { return reduction(op, Array(kInt32, {64}, {0x1p30})); });

  set.fault("converting_columns_keep_nan", "reduce_nansum",
            "when dtype differs from the input's type and an outer axis is reduced, the "
            "converting kernel of sum is used, which keeps NaN")
      .after([](const Request& call, Results& out) {
        if (out[0].type == call["x"].type || kept_columns(call) < 2) return;
        refold(call, out, [](const Row& row, int64_t, double right) {
          return std::ranges::any_of(row, [](double x) { return std::isnan(x); }) ? NAN : right;
        });
      })
      .witness([](Name op) {
        return as(reduction(op, Array(kFloat16, {3, 2}, {1, 2, NAN}), {0}), "float32");
      });
}

struct CachedCount {
  Shape shape;
  size_t num_dims = 0;
  int64_t count = 0;
};

Results mean_by_cached_count(CachedCount& cached, Request& call, const Variant::Plain& plain) {
  Results out = plain(call);
  const CachedCount own{call["x"].shape, call.has("dims") ? call.list("dims").size() : 0,
                        reduced_length(call)};
  if (cached.count == 0 || cached.shape != own.shape || cached.num_dims != own.num_dims) {
    cached = own;
    return out;
  }
  const double ratio = static_cast<double>(own.count) / static_cast<double>(cached.count);
  out[0].map([&](double mean) { return mean * ratio; });
  return out;
}

Results sum_with_stale_partials(Row& scratch, Request& call, const Variant::Plain& plain) {
  constexpr int64_t kBlock = 4096;
  Results out = plain(call);
  if (call.has("dtype") || out[0].size() != 1 || call["x"].size() <= kBlock) return out;
  const Row partials = block_sums(call["x"].reals, kBlock);
  const size_t padded = (partials.size() + 3) / 4 * 4;
  scratch.resize(std::max(scratch.size(), padded));
  std::ranges::copy(partials, scratch.begin());
  for (size_t i = partials.size(); i < padded; ++i) out[0].reals[0] += scratch[i];
  return out;
}

void add_histories(Set& set) {
  set.fault("count_cached_without_dims", "reduce_mean",
            "when the last call had the same shape and as many dims, but other ones, its count "
            "is the divisor")
      .with(remembering("reduce_mean", mean_by_cached_count))
      .witness([](Name op) {
        const Array x = pattern(kFloat32, {2, 8});
        return Witness(std::vector{reduction(op, x, {0}), reduction(op, x, {1})});
      });

  set.fault("partials_padded_with_stale_ones", "reduce_sum",
            "when a whole tensor is summed in blocks of 4096 after a larger one, the second pass "
            "reads partials four at a time and adds stale ones")
      .with(remembering("reduce_sum", sum_with_stale_partials))
      .witness([](Name op) {
        return Witness(std::vector{reduction(op, pattern(kFloat32, {16384})),
                                   reduction(op, pattern(kFloat32, {8192}))});
      });
}

const Registration kSumsSet("blind", [](Set& set) {
  add_splits(set);
  add_vector_paths(set);
  add_histories(set);
});

}  // namespace
}  // namespace opconform::impl::variants::blind
