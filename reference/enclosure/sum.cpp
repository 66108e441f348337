// Sums and means along axes. docs/method/bounds.md derives their bounds.
#include <algorithm>
#include <bit>

#include "reference/enclosure/evaluator.hpp"

namespace opconform {
namespace {

// The centres of one output's terms, in a hardware Scalar.
template <class Scalar>
struct Tally {
  // These four are of the finite terms.
  Scalar sum = 0;
  Scalar magnitude = 0;
  double quantum = HUGE_VAL;  // the largest power of two that divides them all
  int32_t count = 0;          // that are not zero
  bool has_nan = false;
  // Among the terms and zero.
  double least = 0;
  double greatest = 0;

  template <class Number>
  void add(Number term) {
    const auto rounded = static_cast<double>(term);
    least = std::min(least, rounded);
    greatest = std::max(greatest, rounded);
    if (!std::isfinite(rounded)) {
      has_nan = has_nan || std::isnan(rounded);
      return;
    }
    sum += term;
    magnitude += std::abs(term);
    quantum = std::min(quantum, lowest_bit_of(rounded));
    count += rounded != 0 ? 1 : 0;
  }
  // The sum of the infinite terms, which decides the result if there are any.
  double special() const {
    return (std::isinf(least) ? least : 0) + (std::isinf(greatest) ? greatest : 0);
  }
};

// The doubts of one output's terms.
struct Spread {
  Wide radius = 0;
  int64_t revived = 0;  // terms whose centre is zero, but that need not be
  unsigned also = 0;

  void add(double centre, const Doubt& doubt) {
    radius += doubt.radius;
    revived += centre == 0 && doubt.radius > 0 ? 1 : 0;
    also |= doubt.also;
  }
};

// One output's terms, wherever they land.
struct Terms : Tally<Wide> {
  template <class Scalar>
  Terms(const Tally<Scalar>& tally, const Spread& doubts)
      : Tally<Wide>{tally.sum,
                    tally.magnitude + doubts.radius,
                    doubts.radius > 0 ? 0 : tally.quantum,
                    static_cast<int32_t>(tally.count + doubts.revived),
                    tally.has_nan,
                    tally.least,
                    tally.greatest},
        spread(doubts.radius),
        also(doubts.also) {}

  Wide spread;
  unsigned also;
};

// What dividing by the count may cost, whatever the terms.
struct Division {
  Division(const Grouping& grouping, const Arithmetic& arithmetic)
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
    if (in_storage && count * format_of(arithmetic.held).smallest_normal > 1) {
      factor_error = compound(factor_error, count * step.underflow);
    }
    // An infinite count makes the quotient zero, and a saturated one makes it too large.
    if (count > step.largest) factor_error = compound(factor_error, count / step.largest);
    // A mean may be a product with 1/count, which is then an operand.
    if (const auto& narrowing = arithmetic.narrowing) {
      factor_error = compound(factor_error, narrowing->unit + count * narrowing->underflow);
      is_shift = is_shift && count * narrowing->finest <= 1;
      loses_count = loses_count || count * narrowing->finest > 1;
    }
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

// How one call's terms are added.
struct Summation {
  DType working;  // the storage type of the arithmetic
  bool is_mean;
  bool has_stored_terms;  // they are values of the working type, or may be converted to it
  bool converts_result;
  bool may_run;  // a mean may be updated term by term
  Wide depth;    // the most additions that one term may pass through
};

class Bound {
 public:
  Bound(const Grouping& grouping, const Summation& how, const Contract& contract)
      : how_(how),
        length_(grouping.length()),
        arithmetic_(how.working, contract),
        add_(arithmetic_.add),
        division_(grouping, arithmetic_),
        // The comparison supplies the last rounding only if that is one of the accumulator's.
        uncounted_(add_.precision == arithmetic_.store.precision && how.has_stored_terms),
        is_running_(how.may_run && length_ > 1),
        running_error_(is_running_ ? growth(std::max(add_.unit, division_.step.unit), 6 * length_)
                                   : 0) {}

  Doubt operator()(const Terms& terms) const {
    Doubt doubt;
    if (terms.has_nan || length_ == 0) return doubt;
    if (terms.special() == 0) {
      doubt.radius = how_.is_mean ? mean_error(terms) : sum_error(terms);
      if (is_running_) doubt.radius = std::max(doubt.radius, running_mean_error(terms));
      const Wide scaled = doubt.radius * (how_.is_mean ? length_ : 1);
      doubt.slack = scaled > 0 && scaled >= terms.magnitude;
    }
    admit_overflow(doubt, terms);
    return doubt;
  }

 private:
  bool is_exact(const Terms& terms) const {
    return add_.holds_exactly(terms.magnitude, terms.quantum);
  }

  // That each term may become. One that a split cannot keep whole has a doubt.
  int addends_of(const Terms& terms) const {
    return arithmetic_.narrowing && terms.spread > 0 ? arithmetic_.narrowing->addends : 1;
  }

  // Relative to the magnitude of so many of these terms.
  Wide addition_error(Wide count, const Terms& terms) const {
    const int addends = addends_of(terms);
    const Wide additions = std::max<Wide>(count * addends - (uncounted_ ? 1 : 0), 0);
    return growth(add_.unit, std::min(additions, how_.depth * addends));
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
    const Wide relative = addition_error(rounded_terms(terms), terms);
    const Wide error = relative * terms.magnitude;
    if (terms.quantum < add_.finest) {
      return error + terms.spread +
             (1 + relative) * terms.count * addends_of(terms) * add_.underflow;
    }
    if (terms.count != 2 || !uncounted_ || add_.may_round_inward) return error;
    // Rounding a + b to nearest never errs by more than the smaller of them.
    const Wide larger = std::max(terms.greatest, -terms.least);
    return std::clamp(4 * (terms.magnitude - larger), error / 4, error);
  }

  bool divides_exactly(const Terms& terms) const {
    const Wide finest = std::max(division_.step.finest, add_.finest);
    if (!division_.is_shift || terms.quantum < division_.count * finest) return false;
    // One narrowing of an exact sum is the result's own rounding.
    return !division_.narrows || division_.step.holds_exactly(terms.magnitude, terms.quantum) ||
           (division_.axes == 1 && is_exact(terms));
  }

  Wide underflow_per_term() const {
    return division_.roundings * division_.step.underflow + add_.underflow;
  }

  Wide mean_error(const Terms& terms) const {
    if (divides_exactly(terms)) return sum_error(terms) / division_.count;
    const Wide relative = compound(addition_error(terms.count, terms), division_.term_error);
    const Wide of_terms = relative * terms.magnitude + terms.spread;
    const Wide of_factor = division_.factor_error * (std::abs(terms.sum) + of_terms);
    return (of_terms + of_factor) / division_.count +
           (1 + relative) * terms.count * addends_of(terms) * underflow_per_term();
  }

  // A zero moves a running mean as any other term does, so all of them count.
  Wide running_mean_error(const Terms& terms) const {
    if (terms.count == 0) return 0;
    return (running_error_ * terms.magnitude + terms.spread) / length_ +
           (1 + running_error_) * 2 * length_ * underflow_per_term();
  }

  // Whether an intermediate may overflow upward, and whether downward.
  std::pair<bool, bool> reach_of(const Terms& terms) const {
    const Wide largest =
        how_.is_mean ? std::min(add_.largest, division_.step.largest) : add_.largest;
    // A running mean subtracts one mean from another, and may multiply that by a count.
    const Wide span = Wide{terms.greatest} - terms.least + terms.spread;
    if (is_running_ && std::isfinite(span) && span * length_ * (1 + running_error_) > largest) {
      return {true, true};
    }
    const Wide error = is_exact(terms) ? 0 : addition_error(terms.count, terms);
    // A compensated sum recovers each term with an error, and subtracts the outcome from the next.
    const Wide recovered = std::max(terms.greatest, -terms.least) + error * terms.magnitude;
    if (terms.least < 0 && terms.greatest > 0 && std::isfinite(recovered) &&
        recovered > add_.largest) {
      return {true, true};
    }
    // No partial sum passes the sum of the terms of one sign, by more than its own error.
    const auto passes = [&](Wide sum) {
      return ((terms.magnitude + sum) / 2 + terms.spread) * (1 + error) > largest;
    };
    return {passes(terms.sum), passes(-terms.sum)};
  }

  void admit_overflow(Doubt& doubt, const Terms& terms) const {
    const auto [rises, falls] = reach_of(terms);
    const bool upward =
        rises || (terms.also & Doubt::kPlusInfinity) != 0 || std::isinf(terms.greatest);
    const bool downward =
        falls || (terms.also & Doubt::kMinusInfinity) != 0 || std::isinf(terms.least);
    const bool loses_count = how_.is_mean && division_.loses_count;
    // Lanes that are merged by their counts divide one lost count by another.
    if (loses_count && (add_.may_overflow_to_nan || is_running_)) doubt.also |= Doubt::kNan;
    if (!upward && !downward) return;

    // A compensated sum that has overflowed subtracts one infinity from another, and a running mean
    // does so with any infinity.
    const bool subtracts = is_running_ || ((rises || falls) && length_ > 2);
    if ((upward && downward) || subtracts || loses_count) doubt.also |= Doubt::kNan;
    doubt.also |= terms.also;
    // With terms of one sign nothing brings a sum back, so the last rounding tells the whole story.
    const bool is_monotonic = (terms.least == 0 || terms.greatest == 0) && !how_.is_mean &&
                              !how_.converts_result && !arithmetic_.adder_truncates;
    const bool stays_infinite = terms.special() != 0 && !add_.may_saturate;
    if (terms.also == 0 && (is_monotonic || stays_infinite)) return;
    doubt.allow_overflow(upward, downward, add_);
  }

  Summation how_;
  int64_t length_;
  Arithmetic arithmetic_;
  Step add_;
  Division division_;
  bool uncounted_;
  bool is_running_;
  Wide running_error_;
};

// What `summation: tree` promises: room for blocks of 4,096, or for two levels of unequal width.
Wide tree_depth(int64_t length) { return 4096 + 8 * std::sqrt(static_cast<Wide>(length)); }

std::vector<Spread> spreads_of(const Enclosure& x, const Grouping& over) {
  if (x.doubts().empty()) return {};
  auto doubt = x.doubts().begin();
  return fold<double>(x, over, Spread{},
                      [&](Spread& spread, double centre) { spread.add(centre, *doubt++); });
}

// Number holds each term exactly.
template <class Scalar, class Number>
Enclosure hardware_sums(const Enclosure& x, const Grouping& over, const Summation& how,
                        const Contract& contract) {
  const Bound bound(over, how, contract);
  const std::vector<Spread> spreads = spreads_of(x, over);
  const auto add = [](Tally<Scalar>& tally, Number term) { tally.add(term); };
  const Scalar divisor = how.is_mean ? over.length() : 1;
  std::vector<Scalar> centres;
  std::vector<Doubt> doubts;
  centres.reserve(over.outputs());
  for (const Tally<Scalar>& tally : fold<Number>(x, over, Tally<Scalar>{}, add)) {
    const size_t output = centres.size();
    const double special = tally.has_nan ? NAN : tally.special();
    centres.push_back((special == 0 ? tally.sum : special) / divisor);
    const Doubt doubt = bound({tally, spreads.empty() ? Spread{} : spreads[output]});
    if (doubt.is_none()) continue;
    doubts.resize(over.outputs());
    doubts[output] = doubt;
  }
  return {how.working, over.shape(), std::move(centres), std::move(doubts)};
}

}  // namespace

// The terms are those of x, converted as the route has it.
Enclosure Evaluator::real_sum(const Enclosure& x, const Enclosure& converted, const Grouping& over,
                              DType working, bool is_mean, bool converts_result) {
  count_terms(over.length(), x.size());
  const DType held = held_type(working, contract_);
  const Enclosure added =
      narrowed(held == working ? converted : may_store(converted, held), working);
  const Summation how{working,
                      is_mean,
                      added.dtype() == working || size_of(working) >= 4,
                      converts_result,
                      is_mean && contract_.running_mean,
                      contract_.tree_summation ? tree_depth(over.length()) : HUGE_VALL};
  std::vector<Doubt> doubts;
  if (has_doubts_) {
    const bool has_doubles = added.tensor() != nullptr && added.dtype() != DType::kInt64;
    const bool needs_wide = working == DType::kFloat64 || added.dtype() == DType::kFloat64;
    const Enclosure sums = !has_doubles ? hardware_sums<Wide, Wide>(added, over, how, contract_)
                           : needs_wide
                               ? hardware_sums<Wide, double>(added, over, how, contract_)
                               : hardware_sums<double, double>(added, over, how, contract_);
    // The hardware sum is no tree, and Wide has no bits to spare for that.
    if (!is_precise_ && !(needs_wide && how.depth < over.length())) return sums;
    doubts = sums.doubts();
  }
  std::vector<Precise> centres =
      fold<Precise>(added, over, Precise{}, [](Precise& sum, const Precise& term) { sum += term; });
  for (Precise& centre : centres) centre /= is_mean ? over.length() : 1;
  return {working, over.shape(), std::move(centres), std::move(doubts)};
}

Enclosure Evaluator::sum(const Enclosure& x, const Grouping& over, DType dtype) {
  const DType own = is_real(x.dtype()) ? x.dtype() : contract_.index_type();
  if (contract_.convert_after && dtype != own && takes_other_way()) {
    return converted_last(is_real(own) ? real_sum(x, cast(x, own), over, own, false, true)
                                       : integer_sum(x, over, own),
                          dtype);
  }
  if (is_real(dtype)) return real_sum(x, cast(x, dtype), over, dtype, false, false);
  // A sum of bools as bool is their `or`.
  return dtype == DType::kBool ? any(x, over) : integer_sum(x, over, dtype);
}

Enclosure Evaluator::scan(const Tensor& x, const Grouping& over, DType dtype) {
  count_terms(over.length(), x.size());
  int64_t flat = 0;
  if (!is_real(dtype)) {
    std::vector<int64_t> sums(x.size());
    fold<int64_t>(x, over, uint64_t{0}, [&](uint64_t& sum, int64_t term) {
      sums[flat++] = static_cast<int64_t>(sum += term);
    });
    return Tensor::of_integers(dtype, x.shape(), sums);
  }
  const Enclosure terms = narrowed(read(x), dtype);
  std::vector<Wide> centres(x.size());
  std::vector<Doubt> doubts(has_doubts_ ? x.size() : 0);
  const Bound bound(over, {.working = dtype, .has_stored_terms = true, .depth = HUGE_VALL},
                    contract_);
  using Prefix = std::pair<Tally<Wide>, Spread>;
  fold<double>(terms, over, Prefix{}, [&](Prefix& prefix, double term) {
    auto& [tally, spread] = prefix;
    tally.add(term);
    if (!terms.doubts().empty()) spread.add(term, terms.doubts()[flat]);
    const double special = tally.has_nan ? NAN : tally.special();
    if (has_doubts_) doubts[flat] = bound({tally, spread});
    centres[flat++] = special == 0 ? tally.sum : special;
  });
  if (!is_precise_) return {dtype, x.shape(), std::move(centres), std::move(doubts)};
  std::vector<Precise> exact;
  fold<Precise>(terms, over, Precise{},
                [&](Precise& sum, const Precise& term) { exact.push_back(sum += term); });
  return {dtype, x.shape(), std::move(exact), std::move(doubts)};
}

Enclosure Evaluator::mean(const Enclosure& x, const Grouping& over, DType real) {
  const DType own = x.dtype();
  if (own == real || takes_other_way()) return real_sum(x, cast(x, real), over, real, true, false);
  if (contract_.convert_after && is_real(own) && takes_other_way()) {
    return converted_last(real_sum(x, cast(x, own), over, own, true, true), real);
  }
  const Enclosure seen = held_type(own, contract_) == own ? x : read(x);
  const DType widened = real == DType::kFloat64 ? real : DType::kFloat32;
  return real_sum(x, may_store(seen, widened), over, real, true, false);
}

}  // namespace opconform
