// The bound of a sum of products, in any order and any factoring. docs/method/bounds.md derives it.
#include <array>

#include "reference/enclosure/products/product_sum.hpp"

namespace opconform {
namespace {

// How many terms have only factors of each sort, and the sum of the products of their signs. A
// factor is tame unless it may overflow, and lasts if it is too large to vanish.
struct Census {
  enum Sort { kAll, kFinite, kTame, kLasting, kLastingFinite, kLastingNumber, kSigns, kSorts };
  std::array<double, kSorts> of{};

  friend Census operator*(Census a, const Census& b) {
    for (int sort = 0; sort < kSorts; ++sort) a.of[sort] *= b.of[sort];
    return a;
  }
  void operator+=(const Census& other) {
    for (int sort = 0; sort < kSorts; ++sort) of[sort] += other.of[sort];
  }
};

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
  return sum.run<S>(S(1), [=](const S& centre, const Doubt&) {
    return drops_non_finite && !std::isfinite(to_wide(centre)) ? S(0) : centre;
  });
}

// H is the scalar in which the bound is computed.
template <class H>
class Bound {
 public:
  Bound(const ProductSum& sum, const Arithmetic& arithmetic, int stores)
      : sum_(sum),
        any_(arithmetic, sum.factors, stores),
        lone_(arithmetic, std::min(sum.factors, 2), 0),
        tallies_(sum.tallies<H>(survey_, has_long_term_)) {}

  // Only float64 data can take a term out of double's range.
  bool is_in_range() const {
    return survey_.amplification < 0x1p900 && survey_.attenuation > 0x1p-900;
  }

  int64_t most_terms() const {
    H most = 0;
    for (const TermTally<H>& tally : tallies_) most = std::max(most, tally.count);
    return static_cast<int64_t>(most);
  }

  template <class S>
  Enclosure enclosure(DType real, const Shape& shape, bool asks_about_nan) {
    std::vector<S> centres;
    if constexpr (std::is_same_v<S, H>) {
      centres.reserve(tallies_.size());
      for (const TermTally<H>& tally : tallies_) centres.push_back(tally.centre);
    } else {
      centres = centres_of<S>(sum_, survey_.has_non_finite);
    }
    add_radii();
    allow_overflows(asks_about_nan);
    if (survey_.has_non_finite || survey_.also != 0) allow_non_finite(centres);
    return {real, shape, std::move(centres), std::move(doubts_)};
  }

 private:
  // The result of one short product has no intermediate: to store that is to store the result.
  const Roundings& roundings_of(size_t i) const {
    return tallies_[i].count == 1 && !has_long_term_[i] ? lone_ : any_;
  }

  Doubt& doubt_of(size_t i) {
    doubts_.resize(tallies_.size());
    return doubts_[i];
  }

  bool is_exact(const TermTally<H>& tally, const Roundings& roundings) {
    const Step& narrowest = roundings.narrowest;
    // Strictly below, so that a magnitude which was itself rounded down cannot pass.
    const auto is_within = [&](int bits) {
      return tally.magnitude < tally.quantum * static_cast<H>(uint64_t{1} << bits);
    };
    if (!is_within(roundings.bits) || survey_.finest_part < narrowest.finest) return false;
    if (tally.magnitude >= narrowest.largest) return false;
    if (is_within(narrowest.precision)) return true;
    if (!partial_sums_fit_) partial_sums_fit_ = sum_.partial_sums_fit(narrowest.precision);
    return *partial_sums_fit_;
  }

  void add_radii() {
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const TermTally<H>& tally = tallies_[i];
      const Roundings& roundings = roundings_of(i);
      if (tally.count == 0 || is_exact(tally, roundings)) continue;
      const Wide relative = roundings.relative_error(tally.count);
      const Wide absolute = tally.error + tally.peak * roundings.underflow;
      Doubt& doubt = doubt_of(i);
      doubt.radius = relative * tally.magnitude + (1 + relative) * absolute;
      doubt.slack = doubt.radius >= tally.magnitude;
    }
  }

  // No intermediate exceeds the sum with each factor raised to at least 1. One that is later
  // multiplied by zero can leave a NaN behind, but never a wrong finite value.
  void allow_overflows(bool asks_about_nan) {
    const Wide largest = any_.narrowest.largest;
    const auto inflation = [&](H count) { return 1 + any_.relative_error(std::max<H>(count, 1)); };
    if (sum_.terms * survey_.amplification * inflation(most_terms()) <= largest) return;
    const auto raised = [](H centre, const Doubt& doubt) {
      return std::max<H>(TermTally<H>::of(centre, doubt).peak, 1);
    };
    const std::vector<H> peaks = asks_about_nan ? sum_.run<H>(H(1), raised) : std::vector<H>{};
    for (size_t i = 0; i < tallies_.size(); ++i) {
      const bool is_rounded = !doubts_.empty() && doubts_[i].radius > 0;
      const Wide limit = largest / (is_rounded ? inflation(tallies_[i].count) : 1);
      if (asks_about_nan && peaks[i] > limit) doubt_of(i).also |= Doubt::kNan;
      if (tallies_[i].peak <= limit) continue;
      doubt_of(i).allow_overflow(true, true, any_.narrowest);
    }
  }

  // A NaN or an infinity must reach the result if its term's other factors are too large to vanish.
  // Beside a factor that may be zero it may give NaN, or be skipped. It reaches no other element.
  template <class S>
  void allow_non_finite(std::vector<S>& centres) {
    constexpr unsigned kInfinities = Doubt::kPlusInfinity | Doubt::kMinusInfinity;
    const Wide lasting = std::pow(any_.narrowest.finest, Wide{1} / sum_.factors);
    const auto entry = [&](double value, const Doubt& doubt) -> Census {
      const double finite = std::isfinite(value) ? 1 : 0;
      const double lasts = finite == 0 || std::abs(value) - doubt.radius >= lasting ? 1 : 0;
      return {{1, finite, doubt.also == 0 ? 1.0 : 0, lasts, lasts * finite,
               std::isnan(value) ? 0 : lasts, finite == 0 ? value : (value > 0) - (value < 0)}};
    };
    const auto censuses = sum_.run<double>(Census{{1, 1, 1, 1, 1, 1, 1}}, entry);
    for (size_t i = 0; i < censuses.size(); ++i) {
      using enum Census::Sort;
      const auto& of = censuses[i].of;
      if (of[kTame] < of[kAll]) {
        doubt_of(i).also |= survey_.also | Doubt::kNan;
        if ((survey_.also & kInfinities) != 0) doubt_of(i).also |= kInfinities;
      }
      const double touched = of[kAll] - of[kFinite];
      const double reached = of[kLasting] - of[kLastingFinite];
      if (touched == 0) continue;
      Doubt& doubt = doubt_of(i);
      if (of[kLastingNumber] < of[kLasting]) {
        centres[i] = std::numeric_limits<double>::quiet_NaN();
        doubt = {};
        continue;
      }
      if (reached > 0) {
        centres[i] = of[kSigns];
        doubt = {.also = doubt.also};
      }
      // Factoring can turn inf - inf into inf times a finite sum.
      if (reached < touched || std::isnan(of[kSigns])) doubt.also |= Doubt::kNan | kInfinities;
      if (!any_.narrowest.keeps_infinity()) doubt.allow_overflow(true, true, any_.narrowest);
    }
  }

  const ProductSum& sum_;
  Roundings any_;
  Roundings lone_;
  Survey survey_;
  std::vector<bool> has_long_term_;
  std::vector<TermTally<H>> tallies_;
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
    count_terms(bound.most_terms(), sum.terms);
    return in_scalar_of(
        real, [&]<class S>(S) { return bound.template enclosure<S>(real, shape, asks_about_nan); });
  };
  if (Bound<double> bound(sum, arithmetic(real), stores); bound.is_in_range()) {
    return finish(bound);
  }
  Bound<Wide> bound(sum, arithmetic(real), stores);
  return finish(bound);
}

}  // namespace opconform
