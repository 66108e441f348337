#include "properties/reduction/bounds.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "properties/reduction/conversion.hpp"
#include "reference/reduction/total.hpp"

namespace opconform::reduction {
namespace {

// One output's terms, wherever their conversions land.
struct Terms {
  template <class Scalar>
  Terms(const Tally<Scalar>& tally, const Doubt& doubt)
      : sum(tally.total.finite),
        magnitude(tally.magnitude + doubt.spread),
        spread(doubt.spread),
        quantum(doubt.spread > 0 ? 0 : tally.quantum),
        least(tally.least),
        greatest(tally.greatest),
        count(tally.nonzero + doubt.revived) {}

  Wide sum;
  Wide magnitude;
  Wide spread;
  double quantum;
  double least;
  double greatest;
  int64_t count;
};

// What dividing by the count may cost, whatever the terms.
struct Division {
  Division(const Grouping& grouping, const Arithmetic& arithmetic, DType working)
      : step(division_of(arithmetic)),
        count(grouping.length()),
        axes(std::max<int64_t>(grouping.reduced_axes(), 1)),
        narrows(step.precision < arithmetic.add.precision),
        roundings(axes * (narrows ? 2 : 1)),
        term_error(growth(step.unit, roundings)),
        factor_error(growth(step.unit, axes * (step.holds_exactly(count, 1) ? 1 : 2))),
        loses_count(count > step.largest || count * step.finest > 1),
        is_shift(!loses_count && std::has_single_bit(static_cast<uint64_t>(grouping.length()))) {
    const bool in_storage = step.precision == arithmetic.store.precision;
    if (in_storage && count * format_of(working).smallest_normal > 1) {
      factor_error = compound(factor_error, count * step.underflow);
    }
    // An infinite count makes the quotient zero, and a saturated one makes it too large.
    if (count > step.largest) factor_error = compound(factor_error, count / step.largest);
  }

  Step step;
  Wide count;
  int64_t axes;
  bool narrows;       // a sum is rounded before it is divided
  int64_t roundings;  // that one term may meet, additions aside
  Wide term_error;
  Wide factor_error;  // of 1/count, which all terms share
  bool loses_count;   // to overflow, or its reciprocal to underflow
  bool is_shift;
};

class Bound {
 public:
  Bound(const Reduction& reduction, const Route& route, const Contract& contract)
      : contract_(contract),
        route_(route),
        is_mean_(reduction.reducer == Reducer::kMean),
        length_(reduction.grouping.length()),
        divisor_(reduction.divisor()),
        arithmetic_(route.working, contract),
        add_(arithmetic_.add),
        division_(reduction.grouping, arithmetic_, route.working),
        // The comparison supplies the last rounding only if that is one of the accumulator's.
        uncounted_(add_.precision == arithmetic_.store.precision && route.terms == route.working),
        handover_(route.working == DType::kFloat64 && size_of(reduction.result) == 2
                      ? DType::kFloat32
                      : route.working) {}

  template <class Scalar>
  Interval operator()(const Tally<Scalar>& tally, const Doubt& doubt) const {
    if (tally.has_nan || divisor_ == 0) return {.centre = NAN};
    const Terms terms(tally, doubt);
    Interval interval{.centre = tally.total.over(divisor_)};
    if (tally.total.special == 0) {
      interval.radius = is_mean_ ? mean_error(terms) : sum_error(terms);
      if (route_.converts_result) hand_over(interval);
      interval.slack = interval.radius > 0 && interval.radius * divisor_ >= terms.magnitude;
    }
    admit_overflow(interval, terms, doubt);
    return interval;
  }

 private:
  bool is_exact(const Terms& terms) const {
    return add_.holds_exactly(terms.magnitude, terms.quantum);
  }

  // Relative to the magnitude of so many terms.
  Wide addition_error(Wide count) const {
    return growth(add_.unit, std::max<Wide>(count - (uncounted_ ? 1 : 0), 0));
  }

  // Only a partial sum past 2^precision quanta is rounded, and each such has a quantum more than
  // the last. So a sum that is nearly exact errs no more than a short one.
  Wide rounded_terms(const Terms& terms) const {
    if (terms.quantum < add_.finest) return terms.count;
    const auto exact_quanta = static_cast<Wide>(uint64_t{1} << add_.precision);
    const Wide excess = terms.magnitude / terms.quantum - exact_quanta;
    return excess > 0 ? std::min<Wide>(terms.count, excess + 2) : terms.count;
  }

  Wide sum_error(const Terms& terms) const {
    if (is_exact(terms)) return 0;
    const Wide relative = addition_error(rounded_terms(terms));
    const Wide error = relative * terms.magnitude;
    if (terms.quantum < add_.finest) {
      return error + terms.spread + (1 + relative) * terms.count * add_.underflow;
    }
    if (terms.count != 2 || !uncounted_ || contract_.rounding != Contract::Rounding::kNearest) {
      return error;
    }
    // Rounding a + b to nearest never errs by more than the smaller of them.
    const Wide larger = std::max(terms.greatest, -terms.least);
    return std::clamp(4 * (terms.magnitude - larger), error / 4, error);
  }

  bool divides_exactly(const Terms& terms) const {
    if (!division_.is_shift) return false;
    if (terms.quantum < division_.count * std::max(division_.step.finest, add_.finest))
      return false;
    // One narrowing of an exact sum is the result's own rounding.
    return !division_.narrows || division_.step.holds_exactly(terms.magnitude, terms.quantum) ||
           (division_.axes == 1 && is_exact(terms));
  }

  Wide mean_error(const Terms& terms) const {
    if (divides_exactly(terms)) return sum_error(terms) / division_.count;
    const Wide relative = compound(addition_error(terms.count), division_.term_error);
    const Wide of_terms = relative * terms.magnitude + terms.spread;
    const Wide of_factor = division_.factor_error * (std::abs(terms.sum) + of_terms);
    const Wide underflow = division_.roundings * division_.step.underflow + add_.underflow;
    return (of_terms + of_factor) / division_.count + (1 + relative) * terms.count * underflow;
  }

  // The result is rounded to the working type before it is converted.
  void hand_over(Interval& interval) const {
    const Step step = step_in(handover_, contract_);
    const Wide size = std::abs(interval.centre);
    const bool survives = round_to(handover_, static_cast<double>(size)) == size &&
                          (size == 0 || size >= step.finest);
    if (interval.radius == 0 && survives) return;
    interval.radius += step.unit * (size + interval.radius) + step.underflow;
    interval.allow_overflow(interval.centre + interval.radius > step.largest,
                            interval.centre - interval.radius < -step.largest, contract_);
  }

  // Whether an intermediate may overflow upward, and whether downward.
  std::pair<bool, bool> reach_of(const Terms& terms) const {
    const Wide error = is_exact(terms) ? 0 : addition_error(terms.count);
    // A compensated sum recovers each term with an error, and subtracts the outcome from the next.
    const Wide recovered = std::max(terms.greatest, -terms.least) + error * terms.magnitude;
    if (terms.least < 0 && terms.greatest > 0 && std::isfinite(recovered) &&
        recovered > add_.largest) {
      return {true, true};
    }
    // No partial sum passes the sum of the terms of one sign, by more than its own error.
    const Wide largest = is_mean_ ? std::min(add_.largest, division_.step.largest) : add_.largest;
    const auto passes = [&](Wide sum) {
      return ((terms.magnitude + sum) / 2 + terms.spread) * (1 + error) > largest;
    };
    return {passes(terms.sum), passes(-terms.sum)};
  }

  void admit_overflow(Interval& interval, const Terms& terms, const Doubt& doubt) const {
    const auto [rises, falls] = reach_of(terms);
    const bool upward = rises || doubt.upward || std::isinf(terms.greatest);
    const bool downward = falls || doubt.downward || std::isinf(terms.least);
    const bool loses_count = is_mean_ && division_.loses_count;
    if (loses_count && contract_.may_overflow_to_nan()) interval.also |= Interval::kNan;
    if (!upward && !downward) return;

    // A compensated sum that has overflowed subtracts one infinity from another.
    const bool may_compensate = (rises || falls) && length_ > 2;
    if ((upward && downward) || may_compensate || loses_count) interval.also |= Interval::kNan;
    // With terms of one sign nothing brings a sum back, so the last rounding tells the whole story.
    const bool is_monotonic =
        (terms.least == 0 || terms.greatest == 0) && !is_mean_ && !route_.converts_result;
    if (doubt.upward || doubt.downward) {
      interval.also |= Interval::kAnyFinite;
    } else if (is_monotonic || (!std::isfinite(interval.centre) && !contract_.may_saturate())) {
      return;
    }
    interval.allow_overflow(upward, downward, contract_);
  }

  Contract contract_;
  Route route_;
  bool is_mean_;
  int64_t length_;
  int64_t divisor_;
  Arithmetic arithmetic_;
  Step add_;
  Division division_;
  bool uncounted_;
  DType handover_;
};

template <class Scalar>
std::vector<Interval> hardware_intervals(const Reduction& reduction, const Tensor& terms,
                                         const Route& route, const Contract& contract) {
  const Bound bound(reduction, route, contract);
  const auto doubts = doubts_of(reduction, route.terms, route.may_skip_conversion, contract);
  std::vector<Interval> intervals;
  intervals.reserve(reduction.grouping.outputs());
  for (const auto& tally : reduction.add_up<Tally<Scalar>>(terms)) {
    intervals.push_back(bound(tally, doubts.empty() ? Doubt{} : doubts[intervals.size()]));
  }
  return intervals;
}

}  // namespace

const Step& division_of(const Arithmetic& arithmetic) {
  return arithmetic.add.precision < arithmetic.compute.precision ? arithmetic.add
                                                                 : arithmetic.compute;
}

std::vector<Interval> intervals_of(const Reduction& reduction, const Route& route,
                                   const Contract& contract, Tier tier) {
  const bool converts = reduction.x->dtype() != route.terms;
  const Tensor converted = converts ? reduction.x->as(route.terms) : Tensor();
  const Tensor& terms = converts ? converted : *reduction.x;
  // Both tiers take their radii from this one pass.
  std::vector<Interval> intervals =
      route.working == DType::kFloat64
          ? hardware_intervals<Wide>(reduction, terms, route, contract)
          : hardware_intervals<double>(reduction, terms, route, contract);
  if (tier == Tier::kPrecise) {
    auto interval = intervals.begin();
    for (const auto& total : reduction.add_up<Total<Precise>>(terms)) {
      interval++->centre = total.over(reduction.divisor()).wide();
    }
  }
  return intervals;
}

}  // namespace opconform::reduction
