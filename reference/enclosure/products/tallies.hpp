// What the bound of a sum of products needs to know of its terms.
#pragma once

#include <deque>

#include "reference/enclosure/products/product_sum.hpp"

namespace opconform {

// What a bound needs to know of some terms. A NaN or an infinity counts as zero here, and a term is
// live unless one of its factors is certain to be zero.
template <class H>
struct TermTally {
  H centre = 0;
  H magnitude = 0;
  H count = 0;           // of live terms
  H peak = 0;            // their sum, with each factor raised to at least 1
  H error = 0;           // that the factors bring
  H quantum = HUGE_VAL;  // divides every live term; 0 if one has an inexact factor

  static TermTally of(H value, const Doubt& doubt) {
    if (!std::isfinite(value) || (value == 0 && doubt.radius == 0)) return {};
    const auto error = static_cast<H>(doubt.radius);
    const H quantum = doubt.radius == 0 ? lowest_bit_of(value) : doubt.quantum;
    return {value, std::abs(value), 1, std::max<H>(std::abs(value) + error, 1), error, quantum};
  }
  bool is_nothing() const { return count == 0; }
  friend TermTally operator*(const TermTally& a, const TermTally& b) {
    return {a.centre * b.centre,
            a.magnitude * b.magnitude,
            a.count * b.count,
            a.peak * b.peak,
            a.error * (b.magnitude + b.error) + a.magnitude * b.error,
            a.quantum * b.quantum};
  }
  void operator+=(const TermTally& other) {
    centre += other.centre;
    magnitude += other.magnitude;
    count += other.count;
    peak += other.peak;
    error += other.error;
    // A dead term with an inexact factor has a quantum of NaN, which this passes over.
    quantum = other.quantum < quantum ? other.quantum : quantum;
  }
};

// What holds for every term of the sum.
struct Survey {
  Wide finest_part = 1;    // divides every partial product of exact factors
  Wide amplification = 1;  // no partial product is larger
  Wide attenuation = 1;    // and none is smaller, zero aside
  bool has_non_finite = false;
  unsigned also = 0;  // of any factor
};

// What holds for every element of one factor.
template <class H>
struct FactorSurvey {
  void add(H value, const Doubt& doubt, const TermTally<H>& entry) {
    has_non_finite |= !std::isfinite(value);
    also |= doubt.also;
    has_dead |= entry.count == 0;
    has_error |= entry.error > 0;
    has_exact_error |= entry.error > 0 && entry.quantum > 0;
    finest = std::min(finest, entry.quantum > 0 ? entry.quantum : finest);
    largest = std::max(largest, entry.peak);
    smallest = std::min(smallest, entry.count > 0 ? entry.magnitude + entry.error : 1);
  }

  H finest = HUGE_VAL;  // divides every exact element
  H largest = 1;
  H smallest = 1;
  unsigned also = 0;
  bool has_non_finite = false;
  bool has_dead = false;
  bool has_error = false;
  bool has_exact_error = false;  // an element that is exact in spite of its error
};

// The tally of each element's terms, in the scalar H. One product may run as matrices, block by
// block. That leaves out each figure that no decision depends on, and gives a safe one in its
// place.
template <class H>
class Tallies {
 public:
  explicit Tallies(const ProductSum& sum) : size_(sum.size()) {
    for (const ProductSum::Part& part : sum.parts()) {
      if (std::is_same_v<H, double> && part.matrices && dense_ == nullptr) {
        take_matrices(part);
      } else {
        walk(part);
      }
    }
    for (const TermTally<H>& tally : walked_) most_terms = std::max(most_terms, tally.count);
    if (dense_ != nullptr) most_terms += static_cast<H>(dense_->matrices->depth());
  }

  // Whether it has a live term of more than two factors.
  bool has_long_term(int64_t flat) const { return !has_long_term_.empty() && has_long_term_[flat]; }

  struct Needs {
    bool peak;  // if not, any upper bound will do
    // The quantum matters only if the magnitude is between 2^least_bits and 2^most_bits times it.
    int least_bits;
    int most_bits;
  };

  // Calls visit(flat, tally) for each element, in any order.
  template <class Visit>
  void for_each(const Needs& needs, Visit visit) const {
    if constexpr (std::is_same_v<H, double>) {
      if (dense_ != nullptr) return for_each_in_matrices(needs, visit);
    }
    for (int64_t flat = 0; flat < size_; ++flat) visit(flat, walked_[flat]);
  }

  Survey survey;
  H most_terms = 0;  // no element has more

 private:
  template <class T, class Keep>
  std::vector<std::vector<T>> surveyed(const Product& product,
                                       std::vector<FactorSurvey<H>>& factors, Keep keep) {
    std::vector<std::vector<T>> all;
    Survey whole;
    for (const Enclosure& factor : product.factors) {
      FactorSurvey<H> found;
      all.push_back(entries_of<H, T>(factor, [&](H value, const Doubt& doubt) {
        const auto entry = TermTally<H>::of(value, doubt);
        found.add(value, doubt, entry);
        return keep(entry);
      }));
      factors.push_back(found);
      whole.finest_part *= std::min<H>(found.finest, 1);
      whole.amplification *= found.largest;
      whole.attenuation *= found.smallest;
      survey.has_non_finite |= found.has_non_finite;
      survey.also |= found.also;
    }
    survey.finest_part = std::min(survey.finest_part, whole.finest_part);
    survey.amplification = std::max(survey.amplification, whole.amplification);
    survey.attenuation = std::min(survey.attenuation, whole.attenuation);
    return all;
  }

  void walk(const ProductSum::Part& part) {
    std::vector<FactorSurvey<H>> factors;
    walked_.resize(size_);
    part.walk.add_terms(surveyed<TermTally<H>>(part.product, factors, std::identity()),
                        {1, 1, 1, 1, 0, 1}, walked_);
    if (factors.size() <= 2) return;
    has_long_term_.resize(size_);
    for (int64_t flat = 0; flat < size_; ++flat) has_long_term_[flat] = walked_[flat].count > 0;
  }

  void take_matrices(const ProductSum::Part& part) {
    dense_ = &part;
    centres_ =
        surveyed<H>(part.product, factors_, [](const TermTally<H>& entry) { return entry.centre; });
  }

  TermTally<H> entry_at(size_t factor, int64_t place) const {
    const std::vector<Doubt>& doubts = dense_->product.factors[factor].doubts();
    return TermTally<H>::of(centres_[factor][place], doubts.empty() ? Doubt{} : doubts[place]);
  }

  // That of the sum's terms, or 0 if it is `too_fine` or finer.
  H quantum_of(const MatrixForm::Cell& cell, H too_fine) const {
    TermTally<H> sum;
    for (int64_t term = 0; term < dense_->matrices->depth(); ++term) {
      const auto [first, second] = dense_->matrices->places_of(cell, term);
      sum += entry_at(0, first) * entry_at(1, second);
      if (sum.quantum <= too_fine) return 0;
    }
    return sum.quantum;
  }

  template <class Visit>
  void for_each_in_matrices(const Needs& needs, Visit visit) const {
    using Tally = TermTally<H>;
    std::deque<std::vector<H>> kept;
    const auto entries = [&](size_t factor, auto figure) {
      return kept
          .emplace_back(entries_of<H, H>(
              dense_->product.factors[factor],
              [=](H value, const Doubt& doubt) { return figure(Tally::of(value, doubt)); }))
          .data();
    };
    const auto of_both = [&](auto figure) {
      return std::array<const H*, 2>{entries(0, figure), entries(1, figure)};
    };
    const auto error = [](const Tally& entry) { return entry.error; };
    std::vector<MatrixForm::Pass<H>> passes{
        {{centres_[0].data(), centres_[1].data()}},
        {of_both([](const Tally& entry) { return entry.magnitude; })}};
    // The number of the pass, or 0 for none.
    const auto pass_if = [&](bool is_needed, auto factors) -> size_t {
      if (is_needed) passes.push_back({factors()});
      return is_needed ? passes.size() - 1 : 0;
    };
    const size_t counts = pass_if(factors_[0].has_dead || factors_[1].has_dead, [&] {
      return of_both([](const Tally& entry) { return entry.count; });
    });
    const size_t peaks =
        pass_if(needs.peak, [&] { return of_both([](const Tally& entry) { return entry.peak; }); });
    const size_t first_errors = pass_if(factors_[0].has_error, [&] {
      return std::array<const H*, 2>{entries(0, error), entries(1, [](const Tally& entry) {
                                       return entry.magnitude + entry.error;
                                     })};
    });
    const size_t second_errors = pass_if(factors_[1].has_error, [&] {
      return std::array<const H*, 2>{passes[1].factors[0], entries(1, error)};
    });

    const auto depth = static_cast<H>(dense_->matrices->depth());
    const H most = factors_[0].largest * factors_[1].largest;
    const H finest = factors_[0].finest * factors_[1].finest;
    const H surely_exact = shifted(finest, needs.least_bits);
    const H finest_share = power_of_two(-needs.most_bits);
    const bool has_exact_error = factors_[0].has_exact_error || factors_[1].has_exact_error;
    dense_->matrices->template for_each_sum<H>(passes, [&](const MatrixForm::Cell& cell) {
      const auto sum_or = [&](size_t pass, H otherwise) {
        return pass == 0 ? otherwise : passes[pass].sums[cell.slot];
      };
      Tally own{passes[0].sums[cell.slot], passes[1].sums[cell.slot], sum_or(counts, depth)};
      own.peak = sum_or(peaks, own.count * most);
      own.error = sum_or(first_errors, 0) + sum_or(second_errors, 0);
      Tally all = walked_.empty() ? Tally{} : walked_[cell.flat];
      const H magnitude = all.magnitude + own.magnitude;
      const H too_fine = magnitude * finest_share;
      // Without an error, `finest` divides each term. None has a coarser quantum than their sum.
      if (own.error > 0) {
        own.quantum = has_exact_error ? quantum_of(cell, too_fine) : 0;
      } else if (own.count > 0) {
        const bool is_decided = magnitude < surely_exact || lowest_bit_of(own.centre) <= too_fine;
        own.quantum = is_decided ? finest : quantum_of(cell, too_fine);
      }
      all += own;
      visit(cell.flat, all);
    });
  }

  int64_t size_;
  // Of the products that are walked.
  std::vector<TermTally<H>> walked_;
  std::vector<bool> has_long_term_;
  // The one that runs as matrices, with zero for a factor's NaN or infinity.
  const ProductSum::Part* dense_ = nullptr;
  std::vector<std::vector<H>> centres_;
  std::vector<FactorSurvey<H>> factors_;
};

}  // namespace opconform
