// The bound of a sum of products, in any order and any factoring. docs/method/bounds.md derives it.
#include "reference/enclosure/products/tallies.hpp"

namespace opconform {
namespace {

// The roundings that one term may meet.
struct Roundings {
  Roundings(const Arithmetic& in, int factors, int stores)
      : narrowest(in.compute), add(in.add), cuts_lone_term(in.adder_truncates) {
    // A value is converted where it passes between formats: into a sum, and out of one.
    const int conversions = in.compute.precision == add.precision ? 0 : factors;
    if (in.store.precision >= std::max(in.compute.precision, add.precision)) stores = 0;
    fixed =
        compound(growth(in.compute.unit, factors - 1), growth(in.store.unit, conversions + stores));
    underflow = (factors - 1) * in.compute.underflow + factors * add.underflow +
                (conversions + stores) * in.store.underflow;
    narrowest.narrow_to(add);
    if (stores > 0) narrowest.narrow_to(in.store);
    bits = narrowest.precision;
    if (!in.narrowing) return;
    addends = in.narrowing->addends;
    underflow *= addends;
    fixed = compound(fixed, growth(add.unit, (factors - 1) * (addends - 1)));
    if (factors <= 2) return;
    // All but the last product are operands in their turn.
    fixed = compound(fixed, growth(in.narrowing->unit, factors - 2));
    underflow += (factors - 2) * in.narrowing->underflow;
    narrowest.narrow_to(*in.narrowing);
  }

  Wide relative_error(Wide count) const {
    return compound(fixed, growth(add.unit, (count - 1) * addends + (cuts_lone_term ? 1 : 0)));
  }

  Step narrowest;  // holds exactly only what every format on the way does
  int bits;        // its precision, if no sum is narrowed
  Step add;
  int addends = 1;
  bool cuts_lone_term;
  Wide fixed;
  Wide underflow;
};

template <class S>
std::vector<S> centres_of(const ProductSum& sum, bool drops_non_finite) {
  return sum.run<S, S>([=](const S& centre, const Doubt&) {
    return drops_non_finite && !std::isfinite(to_wide(centre)) ? S(0) : centre;
  });
}

// H is the scalar in which the bound is computed.
template <class H>
class ProductBound {
 public:
  ProductBound(const ProductSum& sum, const Arithmetic& arithmetic, int stores)
      : sum_(sum),
        any_(arithmetic, sum.factors, stores),
        lone_(arithmetic, std::min(sum.factors, 2), 0),
        tallies_(sum),
        surely_finite_(any_.narrowest.largest / inflation(tallies_.most_terms) / 2) {}

  // Only float64 data can take a term out of double's range.
  bool is_in_range() const {
    return survey().amplification < 0x1p900 && survey().attenuation > 0x1p-900;
  }

  template <class S>
  Enclosure enclosure(DType real, const Shape& shape, bool asks_about_nan) {
    constexpr bool kHasCentres = std::is_same_v<S, H>;
    std::vector<S> centres =
        kHasCentres ? std::vector<S>(sum_.size()) : centres_of<S>(sum_, survey().has_non_finite);
    // No intermediate exceeds the sum with each factor raised to at least 1.
    const bool may_overflow = sum_.terms * survey().amplification * inflation(tallies_.most_terms) >
                              any_.narrowest.largest;
    const auto raised = [](H centre, const Doubt& doubt) {
      return std::max<H>(TermTally<H>::of(centre, doubt).peak, 1);
    };
    const std::vector<H> peaks =
        may_overflow && asks_about_nan ? sum_.run<H, H>(raised) : std::vector<H>{};
    // With the centres in double, no radius leaves its range either.
    const bool fits_double = kHasCentres && inflation(tallies_.most_terms) < 0x1p100;
    Errors<H> narrow;
    Errors<Wide> wide;
    H most = 0;
    tallies_.for_each(needs(may_overflow), [&](int64_t i, const TermTally<H>& tally) {
      if constexpr (kHasCentres) centres[i] = tally.centre;
      most = std::max(most, tally.count);
      const bool is_rounded =
          fits_double ? add_radius(i, tally, narrow) : add_radius(i, tally, wide);
      if (may_overflow) allow_overflow(i, tally, is_rounded, peaks.empty() ? 0 : peaks[i]);
    });
    most_terms = static_cast<int64_t>(most);
    if (survey().has_non_finite || survey().also != 0) allow_non_finite(centres);
    return {real, shape, std::move(centres), std::move(doubts_)};
  }

  int64_t most_terms = 0;  // in one element, once there is an enclosure

 private:
  const Survey& survey() const { return tallies_.survey; }

  Wide inflation(H count) const { return 1 + any_.relative_error(std::max<H>(count, 1)); }

  // Where underflow makes up less than 2^-20 of any radius, the largest peak can stand for each.
  typename Tallies<H>::Needs needs(bool may_overflow) const {
    const bool may_underflow = survey().amplification * std::max(any_.underflow, lone_.underflow) >
                               0x1p-20 * survey().attenuation * lone_.fixed;
    return {may_overflow || may_underflow,
            std::min(any_.narrowest.precision, lone_.narrowest.precision),
            std::max(any_.bits, lone_.bits)};
  }

  // The result of one short product has no intermediate: to store that is to store the result.
  const Roundings& roundings_of(int64_t i, const TermTally<H>& tally) const {
    return tally.count == 1 && !tallies_.has_long_term(i) ? lone_ : any_;
  }

  Doubt& doubt_of(int64_t i) {
    if (doubts_.empty()) doubts_.resize(sum_.size());
    return doubts_[i];
  }

  bool is_exact(const TermTally<H>& tally, const Roundings& roundings) {
    const Step& narrowest = roundings.narrowest;
    // Strictly below, so that a magnitude which was itself rounded down cannot pass.
    const auto is_within = [&](int bits) {
      return tally.magnitude < tally.quantum * power_of_two(bits);
    };
    if (!is_within(roundings.bits) || survey().finest_part < narrowest.finest) return false;
    if (tally.magnitude >= narrowest.largest) return false;
    if (is_within(narrowest.precision)) return true;
    if (!partial_sums_fit_) partial_sums_fit_ = sum_.partial_sums_fit(narrowest.precision);
    return *partial_sums_fit_;
  }

  // What the elements with one count of terms share, in the scalar R. Neighbours mostly have one.
  template <class R>
  struct Errors {
    const Roundings* roundings = nullptr;
    H count = 0;
    R relative = 0;
    R underflow = 0;
  };

  // False if the element needs none.
  template <class R>
  bool add_radius(int64_t i, const TermTally<H>& tally, Errors<R>& errors) {
    const Roundings& roundings = roundings_of(i, tally);
    if (tally.count == 0 || is_exact(tally, roundings)) return false;
    if (errors.roundings != &roundings || errors.count != tally.count) {
      errors = {&roundings, tally.count, static_cast<R>(roundings.relative_error(tally.count)),
                static_cast<R>(roundings.underflow)};
    }
    const R absolute = tally.error + tally.peak * errors.underflow;
    const R radius = errors.relative * tally.magnitude + (1 + errors.relative) * absolute;
    Doubt& doubt = doubt_of(i);
    doubt.radius = radius;
    doubt.slack = radius >= tally.magnitude;
    return true;
  }

  // An intermediate that is later multiplied by zero can leave a NaN behind, but never a wrong
  // finite value. So only `with_dead_terms`, the peak of all terms, decides on NaN alone.
  void allow_overflow(int64_t i, const TermTally<H>& tally, bool is_rounded, H with_dead_terms) {
    // Inflation matters only near the end of the range, and takes long to work out.
    if (std::max(with_dead_terms, tally.peak) <= surely_finite_) return;
    const Wide limit = any_.narrowest.largest / (is_rounded ? inflation(tally.count) : 1);
    if (with_dead_terms > limit) doubt_of(i).also |= Doubt::kNan;
    if (tally.peak > limit) doubt_of(i).allow_overflow(true, true, any_.narrowest);
  }

  // A NaN or an infinity must reach the result if its term's other factors are too large to vanish.
  // Beside a factor that may be zero it may give NaN, or be skipped. It reaches no other element.
  template <class S>
  void allow_non_finite(std::vector<S>& centres) {
    constexpr unsigned kInfinities = Doubt::kPlusInfinity | Doubt::kMinusInfinity;
    const auto lasting =
        static_cast<double>(std::pow(any_.narrowest.finest, Wide{1} / sum_.factors));
    // How many terms have only factors of this sort.
    const auto count_of = [&](auto is_of_sort) {
      return sum_.run<double, double>(
          [=](double value, const Doubt& doubt) { return is_of_sort(value, doubt) ? 1.0 : 0; });
    };
    const auto all = count_of([](double, const Doubt&) { return true; });
    if (const unsigned also = survey().also; also != 0) {
      const auto tame = count_of([](double, const Doubt& doubt) { return doubt.also == 0; });
      for (int64_t i = 0; i < sum_.size(); ++i) {
        if (tame[i] == all[i]) continue;
        doubt_of(i).also |= also | Doubt::kNan | ((also & kInfinities) != 0 ? kInfinities : 0);
      }
    }
    if (!survey().has_non_finite) return;

    // A factor lasts if it is too large to vanish.
    const auto lasts = [=](double value, const Doubt& doubt) {
      return !std::isfinite(value) || std::abs(value) - doubt.radius >= lasting;
    };
    const auto finite = count_of([](double value, const Doubt&) { return std::isfinite(value); });
    const auto lasting_all = count_of(lasts);
    const auto lasting_finite = count_of([=](double value, const Doubt& doubt) {
      return std::isfinite(value) && lasts(value, doubt);
    });
    const auto lasting_numbers = count_of([=](double value, const Doubt& doubt) {
      return !std::isnan(value) && lasts(value, doubt);
    });
    const auto signs = sum_.run<double, double>([](double value, const Doubt&) {
      return std::isfinite(value) ? (value > 0) - (value < 0) : value;
    });
    for (int64_t i = 0; i < sum_.size(); ++i) {
      const double touched = all[i] - finite[i];
      const double reached = lasting_all[i] - lasting_finite[i];
      if (touched == 0) continue;
      Doubt& doubt = doubt_of(i);
      if (lasting_numbers[i] < lasting_all[i]) {
        centres[i] = std::numeric_limits<double>::quiet_NaN();
        doubt = {};
        continue;
      }
      if (reached > 0) {
        centres[i] = signs[i];
        doubt = {.also = doubt.also};
      }
      // Factoring can turn inf - inf into inf times a finite sum.
      if (reached < touched || std::isnan(signs[i])) doubt.also |= Doubt::kNan | kInfinities;
      if (!any_.narrowest.keeps_infinity()) doubt.allow_overflow(true, true, any_.narrowest);
    }
  }

  const ProductSum& sum_;
  Roundings any_;
  Roundings lone_;
  Tallies<H> tallies_;
  H surely_finite_;
  std::vector<Doubt> doubts_;
  std::optional<bool> partial_sums_fit_;
};

}  // namespace

Enclosure Evaluator::contract(const Shape& shape, std::vector<Product> products,
                              const std::vector<IndexMap>& maps, int stores) {
  const DType real = products.at(0).factors.at(0).dtype();
  if (is_outline_) return Tensor(real, shape);
  for (Product& product : products) {
    for (Enclosure& factor : product.factors) {
      factor = narrowed(factor.tensor() != nullptr ? aligned(read(factor), real) : factor, real);
    }
  }
  const ProductSum sum(shape, std::move(products), maps);
  if (!has_doubts_ && !is_precise_) return {real, shape, centres_of<double>(sum, false)};
  if (!has_doubts_) return {real, shape, centres_of<Precise>(sum, false)};
  const auto finish = [&](auto& bound) {
    Enclosure sums = in_scalar_of(
        real, [&]<class S>(S) { return bound.template enclosure<S>(real, shape, asks_about_nan); });
    count_terms(bound.most_terms, sum.terms);
    return sums;
  };
  if (ProductBound<double> bound(sum, arithmetic(real), stores); bound.is_in_range()) {
    return finish(bound);
  }
  ProductBound<Wide> bound(sum, arithmetic(real), stores);
  return finish(bound);
}

}  // namespace opconform
