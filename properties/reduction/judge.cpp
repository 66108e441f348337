#include "properties/reduction/judge.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>

#include "properties/judge/judge.hpp"
#include "properties/reduction/bounds.hpp"
#include "properties/reduction/conversion.hpp"

namespace opconform::reduction {
namespace {

constexpr std::string_view kName = "out";

// The sums of a bool or integer tensor as they would be without a dtype.
Tensor unconverted_sums(Reduction reduction, const Contract& contract) {
  reduction.result = contract.index_type();
  return evaluate(reduction);
}

Route convert_last(DType input) { return {input, input, false, true}; }

// The reference's own route comes first.
std::vector<Route> routes_of(const Reduction& reduction, const Contract& contract) {
  const DType input = reduction.x->dtype();
  const DType result = reduction.result;
  std::vector<Route> routes;
  if (reduction.reducer == Reducer::kMean && input != result) {
    routes.push_back({result == DType::kFloat64 ? result : DType::kFloat32, result, true});
  }
  routes.push_back({result, result});
  if (contract.convert_after && is_real(input) && input != result) {
    routes.push_back(convert_last(input));
  }
  return routes;
}

std::vector<Interval> converted_integer_sums(const Reduction& reduction, const Contract& contract,
                                             Tier tier) {
  const Tensor sums = unconverted_sums(reduction, contract);
  const Grouping singly(sums.shape(), std::vector<bool>(sums.rank()));
  const Reduction conversion{Reducer::kSum, &sums, singly, sums.shape(), reduction.result};
  return intervals_of(conversion, {reduction.result, reduction.result}, contract, tier);
}

// Each element may come by any route. The others are worked out only if the first will not do.
Verdict judge_real_sum(const Reduction& reduction, const Tensor& output, const Contract& contract,
                       Tier tier) {
  const Comparison comparison(reduction.result, contract, tier);
  const std::vector<Route> routes = routes_of(reduction, contract);
  std::vector<Interval> intervals = intervals_of(reduction, routes[0], contract, tier);
  Verdict verdict = comparison.judge(kName, output, reduction.shape, intervals);
  const auto try_instead = [&](const std::vector<Interval>& others) {
    for (int64_t flat = 0; flat < output.size(); ++flat) {
      const double value = output.real(flat);
      if (comparison.fit(value, others[flat]) < comparison.fit(value, intervals[flat])) {
        intervals[flat] = others[flat];
      }
    }
    verdict = comparison.judge(kName, output, reduction.shape, intervals);
  };
  for (size_t i = 1; i < routes.size() && verdict.outcome > Outcome::kPass; ++i) {
    try_instead(intervals_of(reduction, routes[i], contract, tier));
  }
  if (verdict.outcome > Outcome::kPass && contract.convert_after &&
      !is_real(reduction.x->dtype()) && reduction.reducer != Reducer::kMean) {
    try_instead(converted_integer_sums(reduction, contract, tier));
  }
  return verdict;
}

// The one right result, amended wherever the contract admits what the backend gave instead.
class Expectation {
 public:
  Expectation(const Reduction& reduction, const Tensor& output, const Contract& contract)
      : reduction_(reduction),
        output_(output),
        contract_(contract),
        input_(reduction.x->dtype()),
        expected_(evaluate(reduction)) {}

  Verdict judge() {
    const bool truncates = is_real(input_) && adds(reduction_.reducer) && !is_bool();
    if (truncates && admit_undefined()) return {Outcome::kInconclusive};
    if (output_ == expected_) return {};
    if (is_real(reduction_.result)) {
      admit_weak_extremes();
    } else if (!truncates && flush_threshold(input_, contract_) > 0) {
      admit_flushed_truths();
    }
    if (contract_.convert_after && adds(reduction_.reducer)) admit_late_conversion();
    return expect_equal(kName, output_, expected_);
  }

 private:
  bool is_bool() const { return reduction_.result == DType::kBool; }

  void admit_where(const std::function<bool(int64_t)>& admits) {
    const int64_t width = size_of(expected_.dtype());
    for (int64_t flat = 0; flat < expected_.size(); ++flat) {
      if (!admits(flat)) continue;
      std::memcpy(&expected_.bytes()[flat * width], &output_.bytes()[flat * width], width);
    }
  }

  // Returns whether that leaves nothing to judge.
  bool admit_undefined() {
    const auto undefined = fold<double>(
        *reduction_.x, reduction_.grouping, 0,
        [&](int& count, double term) { count += converts_to(reduction_.result, term) ? 0 : 1; });
    admit_where([&](int64_t flat) { return undefined[flat] > 0; });
    return !undefined.empty() && std::ranges::count(undefined, 0) == 0;
  }

  // Hardware that flushes compares subnormals as zeros, and may return any of them.
  void admit_weak_extremes() {
    const double tiny = flush_threshold(input_, contract_);
    admit_where([&](int64_t flat) {
      const double given = output_.real(flat);
      const double right = expected_.real(flat);
      if (!std::isinf(right)) return std::abs(given) < tiny && std::abs(right) < tiny;
      if (std::isnan(given)) return contract_.may_overflow_to_nan();
      return contract_.may_saturate() && given == std::copysign(format_of(input_).largest, right);
    });
  }

  // Flushing more inputs can only lower a count, an `any` or an `all`.
  void admit_flushed_truths() {
    const double tiny = flush_threshold(input_, contract_);
    std::vector<double> values = reduction_.x->reals();
    std::ranges::replace_if(
        values, [&](double value) { return std::abs(value) < tiny; }, 0);
    const Tensor flushed = Tensor::of_reals(input_, reduction_.x->shape(), values);
    Reduction of_flushed = reduction_;
    of_flushed.x = &flushed;
    const Tensor least = evaluate(of_flushed);
    admit_where([&](int64_t flat) {
      const int64_t given = output_.integer(flat);
      return least.integer(flat) <= given && given <= expected_.integer(flat);
    });
  }

  void admit_late_conversion() {
    if (!is_real(input_)) {
      const Tensor late = unconverted_sums(reduction_, contract_).as(reduction_.result);
      return admit_where([&](int64_t flat) { return output_.integer(flat) == late.integer(flat); });
    }
    const auto sums = intervals_of(reduction_, convert_last(input_), contract_, Tier::kPrecise);
    admit_where([&](int64_t flat) { return may_convert(sums[flat], output_.integer(flat)); });
  }

  bool may_convert(const Interval& sum, int64_t given) const {
    const Wide low = sum.centre - sum.radius;
    const Wide high = sum.centre + sum.radius;
    if (is_bool()) {
      if (given == 1) return low != 0 || high != 0;
      return given == 0 && ((low <= 0 && high >= 0) || (sum.also & Interval::kAnyFinite) != 0);
    }
    const bool is_defined = sum.also == 0 && converts_to(reduction_.result, low) &&
                            converts_to(reduction_.result, high);
    return !is_defined || (std::trunc(low) <= given && given <= std::trunc(high));
  }

  const Reduction& reduction_;
  const Tensor& output_;
  const Contract& contract_;
  DType input_;
  Tensor expected_;
};

}  // namespace

Verdict judge_call(const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                   Tier tier) {
  const Reduction reduction = reduction_of(call, contract.index_type());
  Verdict verdict = expect_output_count(outputs, 1);
  if (!verdict.failed())
    verdict = expect_form(kName, outputs[0], reduction.result, reduction.shape);
  if (verdict.failed()) return verdict;
  verdict = adds(reduction.reducer) && is_real(reduction.result)
                ? judge_real_sum(reduction, outputs[0], contract, tier)
                : Expectation(reduction, outputs[0], contract).judge();
  verdict.length = reduction.grouping.length();
  verdict.terms = reduction.x->size();
  return verdict;
}

}  // namespace opconform::reduction
