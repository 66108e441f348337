// Extremes, truth and counts whose vector or two-pass path mistakes some values.
#include <algorithm>
#include <cmath>

#include "impl/variants/sets/blind/paths.hpp"

namespace opconform::impl::variants::blind {
namespace {

bool is_nan(double value) { return std::isnan(value); }

void add_extremes(Set& set) {
  set.fault("columns_forget_first_nan", "reduce_max",
            "when 8 columns or more are reduced together and the only NaN is in the first row, "
            "which seeds the vector unchecked, it is lost")
      .after([](const Request& call, Results& out) {
        const int64_t columns = kept_columns(call);
        if (columns < 8 || reduced_length(call) < 2) return;
        refold(call, out, [&](const Row& row, int64_t position, double right) {
          const auto rest = std::span(row).subspan(1);
          const bool in_vector = position % columns < columns / 8 * 8;
          if (!in_vector || !is_nan(row[0]) || std::ranges::any_of(rest, is_nan)) return right;
          return std::ranges::max(rest);
        });
      })
      .witness([](Name op) {
        Array x = pattern(kFloat32, {3, 8});
        x.reals[0] = NAN;
        return reduction(op, x, {0});
      });

  set.fault("second_pass_starts_finite", "reduce_min",
            "when a row of more than 1024 takes two passes and is all infinity, the result is "
            "the largest finite value")
      .after([](const Request& call, Results& out) {
        if (reduced_length(call) <= 1024) return;
        const double largest = Format::of(out[0].type).largest();
        out[0].map([&](double least) { return least > largest ? largest : least; });
      })
      .witness([](Name op) { return reduction(op, Array(kFloat32, {2048}, {INFINITY})); });

  set.fault("masked_tail_loads_zeros", "reduce_max",
            "when a dense row of more than 128 is no multiple of 16 and is all negative, the "
            "zeros of the masked load win")
      .after([](const Request& call, Results& out) {
        const int64_t length = dense_row_length(call);
        if (length <= 128 || length % 16 == 0) return;
        out[0].map([](double greatest) { return greatest < 0 ? 0 : greatest; });
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {130}, {-1, -2}));
      });

  set.fault("vector_ties_broken_by_signed_low_word", "reduce_min",
            "when dense int64 rows have 16 elements or more and the least share their high word, "
            "the low words are compared as signed")
      .in({kInt64})
      .around([](Request& call, const Variant::Plain& plain) {
        if (dense_row_length(call) < 16) return plain(call);
        const auto flip = [](int64_t value) { return value ^ (int64_t{1} << 31); };
        call["x"].map_integers(flip);
        Results out = plain(call);
        out[0].map_integers(flip);
        return out;
      })
      .witness([](Name op) {
        return reduction(op, Array(kInt64, {16}, {1, 3e9}));
      });
}

void add_truths(Set& set) {
  set.fault("packed_halves_keep_sign_bit", "reduce_any",
            "when dense float16 rows have 64 elements or more and hold only zeros, a negative "
            "one in the packed words counts as true")
      .in({kFloat16})
      .after([](const Request& call, Results& out) {
        if (dense_row_length(call) < 64) return;
        refold(call, out, [](const Row& row, int64_t, double right) {
          const auto packed = std::span(row).first(row.size() / 4 * 4);
          return std::ranges::any_of(packed, [](double x) { return std::signbit(x); }) ? 1 : right;
        });
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat16, {64}, {0.0, -0.0}));
      });

  set.fault("byte_columns_anded_bitwise", "reduce_all",
            "when uint8 is reduced down 16 columns or more and true bytes share no bit, their "
            "bitwise and is false")
      .in({kUInt8})
      .after([](const Request& call, Results& out) {
        if (kept_columns(call) < 16) return;
        refold(call, out, [](const Row& row, int64_t, double) {
          int shared = 0xff;
          for (const double byte : row) shared &= static_cast<int>(byte);
          return shared != 0 ? 1.0 : 0.0;
        });
      })
      .witness([](Name op) {
        return reduction(op, Array(kUInt8, {2, 16}, {1, 2, 4}), {0});
      });

  set.fault("early_exit_flag_shared_by_rows", "reduce_all",
            "when rows of more than 2048 are split and one is false, the flag that stops the "
            "other blocks stays set for the rows after it")
      .in({kFloat32, kFloat16, kBool})
      .after([](const Request& call, Results& out) {
        if (reduced_length(call) <= 2048) return;
        std::fill(std::ranges::find(out[0].integers, 0), out[0].integers.end(), 0);
      })
      .witness([](Name op) {
        Array x = pattern(kFloat32, {2, 3000});
        x.reals[5] = 0;
        return reduction(op, x, {1});
      });
}

void add_counts(Set& set) {
  set.fault("column_bytes_flushed_late", "reduce_count_nonzero",
            "when 16 columns or more are counted in bytes and one is true in all 256 rows "
            "between two flushes, its counter wraps")
      .in({kFloat32, kFloat16, kBool})
      .after([](const Request& call, Results& out) {
        if (kept_columns(call) < 16 || reduced_length(call) < 256) return;
        refold(call, out, [](const Row& row, int64_t, double count) {
          for (size_t start = 0; start + 256 <= row.size(); start += 256) {
            if (std::ranges::count(std::span(row).subspan(start, 256), 0.0) == 0) count -= 256;
          }
          return count;
        });
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {256, 16}), {0});
      });

  set.fault("tail_compare_is_ordered", "reduce_count_nonzero",
            "when a dense row has more than 64 elements and a NaN lies in its last partial "
            "vector of 16, it is not counted")
      .after([](const Request& call, Results& out) {
        if (dense_row_length(call) <= 64) return;
        refold(call, out, [](const Row& row, int64_t, double count) {
          const auto tail = std::span(row).last(row.size() % 16);
          return count - static_cast<double>(std::ranges::count_if(tail, is_nan));
        });
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {70}, {1, NAN}));
      });
}

const Registration kComparisonsSet("blind", [](Set& set) {
  add_extremes(set);
  add_truths(set);
  add_counts(set);
});

}  // namespace
}  // namespace opconform::impl::variants::blind
