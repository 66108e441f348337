// Faults in the division of a mean, and in what a sum makes of NaN and infinity.
#include <algorithm>
#include <bit>
#include <cmath>

#include "impl/variants/reductions.hpp"

namespace opconform::impl::variants {
namespace {

void add_mean_faults(Set& set) {
  const auto dividing = [](double (*divide)(double total, double count, const Arithmetic&)) {
    return [divide](Model& model) { model.divide = divide; };
  };
  set.fault("overflows_before_dividing", "reduce_mean", "the sum is stored before it is divided")
      .in({kFloat16})
      .with(dividing([](double total, double count, const Arithmetic& in) {
        return (std::isinf(in.store(total)) ? in.store(total) : total) / count;
      }))
      .witness([](Name op) { return of(op, {1}, kFloat16, 100000); });
  set.fault("reciprocal_in_storage_type", "reduce_mean", "1 / n is rounded to the storage type")
      .in({kFloat16, kBFloat16})
      .with(dividing([](double total, double count, const Arithmetic& in) {
        return total * in.store(1 / count);
      }))
      .witness([](Name op) { return of(op, {2047}, kFloat16, 61); });
  set.fault("count_in_storage_type", "reduce_mean", "n is rounded to bfloat16")
      .in({kBFloat16})
      .with(dividing(
          [](double total, double count, const Arithmetic& in) { return total / in.store(count); }))
      .witness([](Name op) { return of(op, {255}, kBFloat16, 257); });
  set.fault("approximate_reciprocal", "reduce_mean", "1 / n comes from an estimate of 14 bits")
      .in({kFloat32})
      .with(dividing([](double total, double count, const Arithmetic&) {
        return total * Rounder(Format{14, -126})(1 / count);
      }))
      .witness([](Name op) {
        return of(op, {1, 1, 1});
      });
  set.fault("padded_count", "reduce_mean",
            "past 1024, the divisor includes the last tile's padding")
      .with(dividing([](double total, double count, const Arithmetic&) {
        return total / (count > 1024 ? std::ceil(count / 4) * 4 : count);
      }))
      .witness([](Name op) { return of(op, {1}, kFloat32, 1025); });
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
}

double running_mean_times_count(Terms terms) {
  double mean = 0;
  double count = 0;
  for (const double term : terms) mean += (term - mean) / ++count;
  return mean * count;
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
  set.fault("infinity_removed_too", "reduce_nansum", "every value that is not finite is removed")
      .before(reads_as([](double x) { return std::isinf(x) ? 0 : x; }))
      .witness([](Name op) {
        return of(op, {INFINITY, 1});
      });
  set.fault("nan_result_removed", "reduce_nansum", "the NaN of inf - inf is removed as well")
      .after([](const Request&, Results& out) {
        out[0].map([](double total) { return std::isnan(total) ? 0 : total; });
      })
      .witness([](Name op) {
        return of(op, {INFINITY, -INFINITY});
      });
  set.fault("tail_keeps_nan", "reduce_nansum", "past 64, the remainder loop does not test for NaN")
      .after([](const Request& call, Results& out) {
        Model tail;
        tail.plan = [](const Request&, Plan& plan) {
          const size_t length = plan.offsets.size();
          plan.offsets.erase(plan.offsets.begin(),
                             plan.offsets.end() - (length > 64 ? length % 8 : 0));
        };
        Request plain_sum = call;
        plain_sum.op = "reduce_sum";
        const Array tails = tail.run(plain_sum)[0];
        for (size_t i = 0; i < tails.reals.size(); ++i) {
          if (std::isnan(tails.reals[i])) out[0].reals[i] = NAN;
        }
      })
      .witness([](Name op) {
        return of(op, {NAN, 1}, kFloat32, 65);
      });
  set.fault("running_mean_meets_infinity", "reduce_mean",
            "from 256 terms on, a running mean in float64 turns an infinity into NaN")
      .with([](Model& model) {
        model.sum = [plain = model.sum](Terms terms, const Arithmetic& in) {
          return terms.size() < 256 ? plain(terms, in) : running_mean_times_count(terms);
        };
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {256}, {INFINITY, 1}));
      });
  set.fault("negative_nan_kept", "reduce_nansum",
            "a 16-bit NaN is found by a signed comparison of its bits, so only a positive one")
      .in({kFloat16, kBFloat16})
      .after([](const Request& call, Results& out) {
        Request missed = call;
        missed["x"].map([](double value) { return std::isnan(value) && std::signbit(value); });
        const Shape spoiled = plainly_reduced("reduce_any", missed).integers;
        for (size_t i = 0; i < out[0].reals.size(); ++i) {
          if (spoiled[i] != 0) out[0].reals[i] = NAN;
        }
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat16, {2}, {1, -NAN}));
      });
  set.fault("block_of_nans_stays_nan", "reduce_nansum",
            "a block of 128 starts from its first number, and one with none passes NaN on")
      .before([](Request& call) { call.op = "reduce_sum"; })
      .with([](Model& model) { model.sum = sum_skipping_nans_by_block; })
      .witness([](Name op) { return reduction(op, Array(kFloat32, {128}, {NAN})); });
}

const Registration kMeansSet("sum", [](Set& set) {
  add_mean_faults(set);
  add_special_value_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
