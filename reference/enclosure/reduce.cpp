// The reductions that do not round: truths, counts, extremes and integer sums.
#include "reference/enclosure/evaluator.hpp"

namespace opconform {
namespace {

template <class Number>
std::vector<Number> extremes(const Enclosure& x, const Grouping& over, bool is_max,
                             std::pair<Number, Number> limits) {
  const auto take = [is_max](Number& best, Number term) {
    if (std::isnan(term) || (is_max ? term > best : term < best)) best = term;
  };
  return fold<Number>(x, over, is_max ? limits.first : limits.second, take);
}

}  // namespace

// How many terms are not zero, less `uncounted`. As a bool: whether any are left.
Enclosure Evaluator::nonzero(const Enclosure& x, const Grouping& over, DType dtype,
                             int64_t uncounted) {
  count_terms(over.length(), x.size());
  const auto counted = [&](auto counts) {
    std::vector<int64_t> all = fold_exactly(
        x, over, -uncounted, [&](int64_t& count, auto term) { count += counts(term) ? 1 : 0; });
    for (int64_t& count : all) count = dtype == DType::kBool ? count > 0 : count;
    return all;
  };
  const std::vector<int64_t> most = counted([](auto term) { return term != 0; });
  const DType held = held_type(x.dtype(), contract_);
  const double tiny = std::max(flush_threshold(x.dtype(), contract_),
                               held == x.dtype() ? 0 : format_of(held).smallest_subnormal);
  const std::vector<int64_t> least =
      tiny == 0 ? most : counted([=](double term) { return !(std::abs(term) < tiny); });
  if (least == most) return Tensor::of_integers(dtype, over.shape(), most);
  std::vector<double> centres;
  std::vector<Doubt> doubts;
  for (size_t i = 0; i < most.size(); ++i) {
    centres.push_back(static_cast<double>(least[i] + most[i]) / 2);
    doubts.push_back({.radius = most[i] - centres.back()});
  }
  return {dtype, over.shape(), std::move(centres), std::move(doubts)};
}

Enclosure Evaluator::count_nonzero(const Enclosure& x, const Grouping& over, DType dtype) {
  return nonzero(x, over, dtype, 0);
}

Enclosure Evaluator::any(const Enclosure& x, const Grouping& over) {
  return nonzero(x, over, DType::kBool, 0);
}

Enclosure Evaluator::all(const Enclosure& x, const Grouping& over) {
  return nonzero(x, over, DType::kBool, over.length() - 1);
}

Enclosure Evaluator::extreme(const Enclosure& x, const Grouping& over, bool is_max) {
  count_terms(over.length(), x.size());
  if (!is_real(x.dtype())) {
    return Tensor::of_integers(x.dtype(), over.shape(),
                               extremes(x, over, is_max, limits_of(x.dtype())));
  }
  const auto values = extremes<double>(x, over, is_max, {-HUGE_VAL, HUGE_VAL});
  // Hardware that flushes compares subnormals as zeros, and may return any of them.
  const double tiny = flush_threshold(x.dtype(), contract_);
  std::vector<Doubt> doubts(tiny > 0 ? values.size() : 0);
  for (size_t i = 0; i < doubts.size(); ++i) {
    if (std::abs(values[i]) < tiny) doubts[i].also = Doubt::kAnyTiny;
  }
  return {x.dtype(), over.shape(), Tensor::of_reals(x.dtype(), over.shape(), values),
          std::move(doubts)};
}

// Wrapping once, at the end, gives what wrapping each term and each partial sum would. A term whose
// conversion is undefined counts as 0, and leaves any result.
Enclosure Evaluator::integer_sum(const Enclosure& x, const Grouping& over, DType dtype) {
  count_terms(over.length(), x.size());
  const auto add = [&](int64_t& sum, auto term) {
    if (!std::is_integral_v<decltype(term)> && !converts_to(dtype, term)) return;
    sum = static_cast<int64_t>(static_cast<uint64_t>(sum) + static_cast<int64_t>(term));
  };
  const Enclosure sums =
      Tensor::of_integers(dtype, over.shape(), fold_exactly(x, over, int64_t{0}, add));
  if (!is_real(x.dtype()) || !has_doubts_) return sums;
  const Enclosure seen = read(x);
  int64_t flat = 0;
  return sums.with(dtype, fold<double>(x, over, Doubt{}, [&](Doubt& sum, double term) {
                     const Doubt doubt = seen.doubts().empty() ? Doubt{} : seen.doubts()[flat++];
                     if (doubt.also != 0 || !converts_to(dtype, term) ||
                         (doubt.radius > 0 &&
                          std::trunc(term - doubt.radius) != std::trunc(term + doubt.radius))) {
                       sum.also = Doubt::kAnyFinite;
                     }
                   }));
}

}  // namespace opconform
