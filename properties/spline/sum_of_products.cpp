#include "properties/spline/sum_of_products.hpp"

#include <algorithm>
#include <optional>

#include "properties/spline/probes.hpp"

namespace opconform::spline {
namespace {

constexpr Wide kInfinity = std::numeric_limits<Wide>::infinity();

// What holds for every term of the sum.
struct Survey {
  int factors = 0;
  int inner_multiplications = 0;
  Wide quantum = kInfinity;  // divides every term whose factors are exact
  Wide finest_part = 1;      // divides every partial product of such a term
  Wide amplification = 1;    // no partial product is larger
  Wide attenuation = 1;      // and none is smaller, zero aside
  bool has_non_finite = false;
  bool has_inexact = false;
  int64_t terms = 0;
};

template <class S>
Survey survey_of(const std::vector<Product<S>>& products) {
  Survey survey;
  for (const Product<S>& product : products) {
    Wide quantum = 1;
    Wide finest_part = 1;
    Wide amplification = 1;
    Wide attenuation = 1;
    int inner_multiplications = 0;
    for (const Operand<S>* operand : product.operands) {
      double largest = 1;
      double smallest = 1;
      double own = std::numeric_limits<double>::infinity();
      for (size_t i = 0; i < operand->values.data.size(); ++i) {
        const auto entry = entry_of<double>(*operand, i);
        largest = std::max(largest, entry.upper());
        smallest = std::min(smallest, entry.upper() > 0 ? entry.upper() : 1);
        survey.has_non_finite |= !std::isfinite(entry.value);
        survey.has_inexact |= entry.doubt.quantum == 0;
        if (entry.doubt.quantum == 0 || entry.value == 0) continue;
        const double input_quantum = last_place_of(entry.value);
        own = std::min(own, operand->doubts.empty() ? input_quantum : entry.doubt.quantum);
      }
      quantum *= own;
      finest_part *= std::min(own, 1.0);
      amplification *= largest;
      attenuation *= smallest;
      inner_multiplications += operand->multiplications;
    }
    survey.factors = std::max(survey.factors, static_cast<int>(product.operands.size()));
    survey.inner_multiplications = std::max(survey.inner_multiplications, inner_multiplications);
    survey.quantum = std::min(survey.quantum, quantum);
    survey.finest_part = std::min(survey.finest_part, finest_part);
    survey.amplification = std::max(survey.amplification, amplification);
    survey.attenuation = std::min(survey.attenuation, attenuation);
    survey.terms += product.terms;
  }
  return survey;
}

// The roundings that one term may meet.
class Roundings {
 public:
  Roundings(const Survey& survey, const Evaluation& evaluation)
      : arithmetic_(evaluation.dtype, evaluation.contract), narrowest_(arithmetic_.multiply) {
    const auto& [store, compute, multiply, add] = arithmetic_;
    const int multiplications = survey.factors - 1;
    // A value is converted where it passes between formats: into a sum, and out of one.
    const int conversions = compute.precision == add.precision ? 0 : survey.factors;
    const bool store_rounds = store.precision < std::max(compute.precision, add.precision);
    const int stores = store_rounds ? evaluation.stores : 0;
    fixed_ =
        compound(growth(multiply.unit, multiplications), growth(store.unit, conversions + stores));

    const int flushed_inputs = evaluation.contract.flushes(evaluation.dtype) ? survey.factors : 0;
    underflow_ = survey.amplification *
                 ((multiplications + survey.inner_multiplications) * multiply.underflow +
                  survey.factors * add.underflow +
                  (conversions + stores + flushed_inputs) * store.underflow);
    narrow_to(add);
    if (stores > 0) narrow_to(store);
    if (flushed_inputs > 0) narrowest_.finest = std::max(narrowest_.finest, store.finest);
  }

  Wide relative_error(Wide count) const {
    return compound(fixed_, growth(arithmetic_.add.unit, std::max<Wide>(count - 1, 0)));
  }
  Wide underflow_per_term() const { return underflow_; }
  // Holds exactly only what every format on the way does.
  const Step& narrowest() const { return narrowest_; }

 private:
  void narrow_to(const Step& step) {
    narrowest_.precision = std::min(narrowest_.precision, step.precision);
    narrowest_.finest = std::max(narrowest_.finest, step.finest);
    narrowest_.largest = std::min(narrowest_.largest, step.largest);
  }

  Arithmetic arithmetic_;
  Step narrowest_;
  Wide fixed_;
  Wide underflow_;
};

template <class H>
H or_zero(const std::vector<H>& tally, size_t i) {
  return tally.empty() ? 0 : tally[i];
}

// With every NaN and infinity read as zero.
template <class S>
std::vector<S> finite_sum(const std::vector<Product<S>>& products, bool has_non_finite) {
  std::vector<S> total;
  for (const Product<S>& product : products) {
    std::deque<Array<S>> cleaned;
    std::vector<const Array<S>*> arguments;
    for (const Operand<S>* operand : product.operands) {
      arguments.push_back(has_non_finite ? &cleaned.emplace_back(operand->values)
                                         : &operand->values);
    }
    for (Array<S>& array : cleaned) {
      for (S& value : array.data) value = std::isfinite(to_wide(value)) ? value : S(0);
    }
    accumulate(total, product.value(arguments));
  }
  return total;
}

// No intermediate exceeds the sum with each factor raised to at least 1. One that is later
// multiplied by zero can leave a NaN behind, but never a wrong finite value.
template <class H, class S>
void allow_overflows(const std::vector<Product<S>>& products, const std::vector<double>& inflation,
                     const Survey& survey, Wide largest, const Contract& contract,
                     std::vector<Interval>& intervals) {
  if (survey.terms * survey.amplification * std::ranges::max(inflation) <= largest) return;
  const auto any_peak = probe<H>(products, [](Entry<H> e) { return std::max<H>(e.upper(), 1); });
  std::vector<H> live_peak;
  for (size_t i = 0; i < intervals.size(); ++i) {
    if (any_peak[i] * inflation[i] <= largest) continue;
    if (live_peak.empty()) {
      live_peak =
          probe<H>(products, [](Entry<H> e) { return std::max<H>(e.upper(), e.upper() > 0); });
    }
    if (live_peak[i] * inflation[i] > largest) intervals[i].allow_overflow(true, true, contract);
    intervals[i].also |= Interval::kNan;
  }
}

// A NaN or an infinity must reach the result if its term's other factors are too large to vanish.
// Beside a factor that may be zero it may give NaN, or be skipped. It reaches no other element.
template <class H, class S>
void allow_non_finite(const std::vector<Product<S>>& products, const Survey& survey, Wide finest,
                      const Contract& contract, std::vector<Interval>& intervals) {
  const auto lasting = static_cast<H>(std::pow(finest, Wide{1} / survey.factors));
  const auto is_special = [](Entry<H> e) -> H { return !std::isfinite(e.value); };
  const auto is_nan = [](Entry<H> e) -> H { return std::isnan(e.value); };
  const auto lasts = [=](Entry<H> e) -> H {
    return !(std::abs(e.value) - e.doubt.error < lasting);
  };
  const auto touched = probe_each<H>(products, is_special, [](Entry<H>) -> H { return 1; });
  const auto reached = probe_each<H>(products, is_special, lasts);
  const auto reached_by_nan = probe_each<H>(products, is_nan, lasts);
  const auto by_signs = probe<H>(products, [](Entry<H> e) -> H {
    return std::isfinite(e.value) ? (e.value > 0) - (e.value < 0) : e.value;
  });
  for (size_t i = 0; i < intervals.size(); ++i) {
    if (or_zero(touched, i) == 0) continue;
    Interval& interval = intervals[i];
    if (or_zero(reached_by_nan, i) > 0) {
      interval = {.centre = std::numeric_limits<Wide>::quiet_NaN()};
      continue;
    }
    if (reached[i] > 0) interval = {.centre = by_signs[i], .also = interval.also};
    if (reached[i] < touched[i] || std::isnan(by_signs[i])) {
      // Factoring can turn inf - inf into inf times a finite sum.
      interval.also |= Interval::kNan | Interval::kPlusInfinity | Interval::kMinusInfinity;
    }
    if (contract.overflow != Contract::Overflow::kInfinity)
      interval.allow_overflow(true, true, contract);
  }
}

// H is the scalar in which the bound is computed.
template <class H, class S>
Bounds bound_in(const std::vector<Product<S>>& products, const Survey& survey,
                const Evaluation& evaluation) {
  const Roundings roundings(survey, evaluation);
  const Step& narrowest = roundings.narrowest();
  const std::vector<S> centres = finite_sum(products, survey.has_non_finite);
  if (centres.empty()) return {};
  const auto magnitudes = probe<H>(products, [](Entry<H> e) { return e.magnitude(); });
  const auto counts = probe<H>(products, [](Entry<H> e) -> H { return e.upper() > 0; });

  // Strictly below, so that a magnitude which was itself rounded down cannot pass.
  const Wide exact_below =
      std::min(std::ldexp(survey.quantum, narrowest.precision), narrowest.largest);
  const auto ceiling = static_cast<H>(survey.finest_part >= narrowest.finest ? exact_below : 0);
  std::vector<H> exact_counts;
  std::optional<std::vector<H>> inherited_errors;
  const auto is_exact = [&](size_t i) {
    if (counts[i] == 0) return true;
    if (!(magnitudes[i] < ceiling)) return false;
    if (!survey.has_inexact) return true;
    if (exact_counts.empty()) {
      exact_counts =
          probe<H>(products, [](Entry<H> e) -> H { return e.upper() > 0 && e.doubt.quantum > 0; });
    }
    return exact_counts[i] == counts[i];
  };

  Bounds bounds{std::vector<Interval>(centres.size()),
                static_cast<int64_t>(std::ranges::max(counts)), survey.terms};
  std::vector<double> inflation(centres.size(), 1);
  for (size_t i = 0; i < centres.size(); ++i) {
    Interval& interval = bounds.intervals[i];
    interval.centre = to_wide(centres[i]);
    if (is_exact(i)) continue;
    if (!inherited_errors) {
      inherited_errors = probe_each<H>(
          products, [](Entry<H> e) -> H { return e.doubt.error; },
          [](Entry<H> e) { return e.upper(); });
    }
    const Wide relative = roundings.relative_error(counts[i]);
    const Wide absolute =
        or_zero(*inherited_errors, i) + counts[i] * roundings.underflow_per_term();
    inflation[i] = static_cast<double>(1 + relative);
    interval.radius = relative * magnitudes[i] + (1 + relative) * absolute;
    interval.slack = interval.radius >= magnitudes[i];
  }
  allow_overflows<H>(products, inflation, survey, narrowest.largest, evaluation.contract,
                     bounds.intervals);
  if (survey.has_non_finite) {
    allow_non_finite<H>(products, survey, narrowest.finest, evaluation.contract, bounds.intervals);
  }
  return bounds;
}

}  // namespace

template <class S>
Bounds bound_sum(const std::vector<Product<S>>& products, const Evaluation& evaluation) {
  const Survey survey = survey_of(products);
  // Only float64 data can take a term out of double's range, and Wide is several times slower.
  if constexpr (!std::is_same_v<S, double>) {
    if (survey.amplification > 0x1p900 || survey.attenuation < 0x1p-900) {
      return bound_in<Wide>(products, survey, evaluation);
    }
  }
  return bound_in<double>(products, survey, evaluation);
}

template Bounds bound_sum(const std::vector<Product<double>>&, const Evaluation&);
template Bounds bound_sum(const std::vector<Product<Wide>>&, const Evaluation&);
template Bounds bound_sum(const std::vector<Product<Precise>>&, const Evaluation&);

}  // namespace opconform::spline
