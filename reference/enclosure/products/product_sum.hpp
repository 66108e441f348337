// A sum of products only adds and multiplies. Run on the factors' magnitudes it therefore gives the
// sum of each element's terms' magnitudes, run on ones and zeros it counts the terms, and so on.
#pragma once

#include <algorithm>

#include "reference/enclosure/products/term_walk.hpp"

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

class ProductSum {
 public:
  ProductSum(const Shape& shape, std::vector<Product> products, const std::vector<IndexMap>& maps)
      : shape_(shape), products_(std::move(products)), maps_(maps) {
    for (const Product& product : products_) {
      const std::string result = product.subscripts.substr(product.subscripts.find('>') + 1);
      terms += walks_.emplace_back(product, maps, result, shape).terms();
      factors = std::max(factors, static_cast<int>(product.factors.size()));
    }
  }

  // The sum with entry(centre, doubt) in the place of each element of each factor.
  template <class Number, class T, class Entry>
  std::vector<T> run(const T& one, Entry entry) const {
    std::vector<T> sums(element_count(shape_));
    for (size_t p = 0; p < products_.size(); ++p) {
      walks_[p].add_terms(entries<Number, T>(products_[p], entry), one, sums);
    }
    return sums;
  }

  // Also says which elements have a live term of more than two factors.
  template <class H>
  std::vector<TermTally<H>> tallies(Survey& survey, std::vector<bool>& has_long_term) const {
    std::vector<TermTally<H>> sums(element_count(shape_));
    has_long_term.assign(sums.size(), false);
    const auto entry = [&](H value, const Doubt& doubt) {
      if (!std::isfinite(value)) survey.has_non_finite = true;
      if (doubt.also != 0) survey.also |= doubt.also;
      return TermTally<H>::of(value, doubt);
    };
    for (size_t p = 0; p < products_.size(); ++p) {
      const auto all = entries<H, TermTally<H>>(products_[p], entry);
      widen(survey, all);
      walks_[p].add_terms(all, {1, 1, 1, 1, 0, 1}, sums);
      if (all.size() <= 2) continue;
      for (size_t i = 0; i < sums.size(); ++i) has_long_term[i] = sums[i].count > 0;
    }
    return sums;
  }

  // Whether no product of some factors, summed over whole axes, has more bits than this. It is
  // enough to try the whole terms, since the other factors only add bits.
  bool partial_sums_fit(int bits) const;

  int64_t terms = 0;
  int factors = 0;

 private:
  template <class Number, class T, class Entry>
  static std::vector<std::vector<T>> entries(const Product& product, Entry entry) {
    std::vector<std::vector<T>> all;
    for (const Enclosure& factor : product.factors) {
      T* mapped = all.emplace_back(factor.size()).data();
      const Doubt* doubts = factor.doubts().data();
      // Most factors have no doubts, and their loop is faster for knowing so.
      if (factor.doubts().empty()) {
        for_each_centre<Number>(
            factor, [&](int64_t i, const Number& centre) { mapped[i] = entry(centre, Doubt{}); });
      } else {
        for_each_centre<Number>(
            factor, [&](int64_t i, const Number& centre) { mapped[i] = entry(centre, doubts[i]); });
      }
    }
    return all;
  }

  template <class H>
  static void widen(Survey& survey, const std::vector<std::vector<TermTally<H>>>& factors) {
    Survey product;
    for (const auto& factor : factors) {
      H finest = 1;
      H largest = 1;
      H smallest = 1;
      for (const TermTally<H>& entry : factor) {
        finest = std::min(finest, entry.quantum > 0 ? entry.quantum : 1);
        largest = std::max(largest, entry.peak);
        smallest = std::min(smallest, entry.count > 0 ? entry.magnitude + entry.error : 1);
      }
      product.finest_part *= finest;
      product.amplification *= largest;
      product.attenuation *= smallest;
    }
    survey.finest_part = std::min(survey.finest_part, product.finest_part);
    survey.amplification = std::max(survey.amplification, product.amplification);
    survey.attenuation = std::min(survey.attenuation, product.attenuation);
  }

  const Shape& shape_;
  std::vector<Product> products_;
  const std::vector<IndexMap>& maps_;
  std::vector<TermWalk> walks_;
};

}  // namespace opconform
