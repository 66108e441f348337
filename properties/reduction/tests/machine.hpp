// A backend for real sums and means whose every numeric habit can be set.
#pragma once

#include <cmath>
#include <span>

#include "properties/generate/draw.hpp"
#include "properties/tests/support.hpp"
#include "reference/reduction/reduction.hpp"

namespace opconform::reduction {

inline Call call_of(const std::string& op, const Tensor& x, Value dims = {}, Value dtype = {}) {
  return {op, {{"x", x}, {"dims", dims}, {"keepdim", false}, {"dtype", dtype}}};
}

enum class Order { kSequential, kReversed, kPairwise, kKahan };
enum class Mean { kDivides, kReciprocal, kScalesFirst };

struct Machine {
  Order order = Order::kSequential;
  Mean mean = Mean::kDivides;
  bool float64_inside = false;
  bool through_float32 = false;  // on the way to 16 bits
  bool drops_a_term = false;
  // The machine does the worst that this contract allows.
  Contract habits;

  std::vector<Tensor> operator()(const Call& call) {
    const Reduction reduction = reduction_of(call, habits.index_type());
    if (!adds(reduction.reducer) || !is_real(reduction.result)) return {evaluate(reduction)};
    std::vector<double> results;
    for (int64_t output = 0; output < reduction.grouping.outputs(); ++output) {
      results.push_back(result_of(reduction, output));
    }
    return {Tensor::of_reals(reduction.result, reduction.shape, results)};
  }

  double rounded(DType real, Wide value) {
    if (through_float32 && size_of(real) == 2) value = rounded(DType::kFloat32, value);
    Direction direction = Direction::kNearest;
    if (habits.rounding == Contract::Rounding::kTowardZero) direction = Direction::kTowardZero;
    if (habits.rounding == Contract::Rounding::kStochastic) {
      direction = coin.chance(0.5) ? Direction::kUp : Direction::kDown;
    }
    const double result = direction == Direction::kNearest && static_cast<double>(value) == value
                              ? round_to(real, static_cast<double>(value))
                              : round_to(real, value, direction);
    if (std::isinf(result) && habits.may_saturate()) {
      return std::copysign(format_of(real).largest, result);
    }
    if (std::isinf(result) && habits.may_overflow_to_nan()) return NAN;
    return habits.flushes(real) && std::abs(result) < format_of(real).smallest_normal ? 0 : result;
  }

  DType width(Contract::Width declared, DType storage) const {
    if (declared == Contract::Width::kStorage) return storage;
    return float64_inside || storage == DType::kFloat64 ? DType::kFloat64 : DType::kFloat32;
  }

  double kahan_sum(std::span<const double> terms, DType real) {
    double sum = 0;
    double excess = 0;
    for (const double term : terms) {
      const double corrected = rounded(real, Wide{term} - excess);
      const double next = rounded(real, Wide{sum} + corrected);
      const Wide added = rounded(real, Wide{next} - sum);
      excess = std::isfinite(next) ? rounded(real, added - corrected) : 0;
      sum = next;
    }
    return rounded(real, Wide{sum} - excess);
  }

  double sum_of(std::span<const double> terms, DType real) {
    if (order == Order::kKahan) return kahan_sum(terms, real);
    if (order == Order::kPairwise && terms.size() > 2) {
      const Wide first = sum_of(terms.first(terms.size() / 2), real);
      return rounded(real, first + sum_of(terms.subspan(terms.size() / 2), real));
    }
    double sum = 0;
    for (const double term : terms) sum = rounded(real, Wide{sum} + term);
    return sum;
  }

  std::vector<double> terms_of(const Reduction& reduction, int64_t output, DType working) {
    const Tensor& x = *reduction.x;
    const int64_t length = reduction.grouping.length();
    std::vector<double> terms;
    for (int64_t i = 0; i < length - (drops_a_term ? 1 : 0); ++i) {
      const int64_t term = order == Order::kReversed ? length - 1 - i : i;
      const int64_t flat = reduction.grouping.flat_of(output, term);
      const Wide value = is_real(x.dtype()) ? Wide{x.real(flat)} : Wide(x.integer(flat));
      const bool is_skipped = reduction.reducer == Reducer::kNanSum && std::isnan(value);
      terms.push_back(is_skipped ? 0 : rounded(working, value));
    }
    return terms;
  }

  double result_of(const Reduction& reduction, int64_t output) {
    const bool is_late = habits.convert_after && is_real(reduction.x->dtype());
    const DType working = is_late ? reduction.x->dtype() : reduction.result;
    const DType accumulator = width(habits.accumulate, working);
    std::vector<double> terms = terms_of(reduction, output, working);
    if (reduction.divisor() == 0) return NAN;
    if (reduction.reducer != Reducer::kMean) {
      return rounded(reduction.result, rounded(working, sum_of(terms, accumulator)));
    }
    const DType divider = width(habits.arithmetic, working);
    const Wide count = rounded(divider, reduction.divisor());
    const Wide reciprocal = rounded(divider, 1 / count);
    if (mean == Mean::kScalesFirst) {
      for (double& term : terms) term = rounded(divider, term * reciprocal);
      return rounded(reduction.result, sum_of(terms, accumulator));
    }
    const Wide sum = rounded(divider, sum_of(terms, accumulator));
    const Wide quotient = mean == Mean::kReciprocal ? sum * reciprocal : sum / count;
    return rounded(reduction.result, rounded(divider, quotient));
  }

  Stream coin{1};
};

}  // namespace opconform::reduction
