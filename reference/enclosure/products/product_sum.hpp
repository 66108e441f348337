// A sum of products only adds and multiplies. Run on the factors' magnitudes it therefore gives the
// sum of each element's terms' magnitudes, run on ones and zeros it counts the terms, and so on.
#pragma once

#include <algorithm>

#include "reference/enclosure/products/matrix_form.hpp"
#include "reference/enclosure/products/term_walk.hpp"

namespace opconform {

// entry(centre, doubt) for each element.
template <class Number, class T, class Entry>
std::vector<T> entries_of(const Enclosure& factor, Entry entry) {
  std::vector<T> entries(factor.size());
  T* mapped = entries.data();
  const Doubt* doubts = factor.doubts().data();
  // Most factors have no doubts, and their loop is faster for knowing so.
  if (factor.doubts().empty()) {
    for_each_centre<Number>(
        factor, [&](int64_t i, const Number& centre) { mapped[i] = entry(centre, Doubt{}); });
  } else {
    for_each_centre<Number>(
        factor, [&](int64_t i, const Number& centre) { mapped[i] = entry(centre, doubts[i]); });
  }
  return entries;
}

class ProductSum {
 public:
  struct Part {
    template <class Number, class T, class Entry>
    std::vector<std::vector<T>> entries(Entry entry) const {
      std::vector<std::vector<T>> all;
      for (const Enclosure& factor : product.factors)
        all.push_back(entries_of<Number, T>(factor, entry));
      return all;
    }

    Product product;
    TermWalk walk;
    std::optional<MatrixForm> matrices;
  };

  ProductSum(const Shape& shape, std::vector<Product> products, const std::vector<IndexMap>& maps);

  int64_t size() const { return size_; }
  const std::vector<Part>& parts() const { return parts_; }

  // The sum with entry(centre, doubt) in the place of each element of each factor.
  template <class Number, class T, class Entry>
  std::vector<T> run(Entry entry) const {
    std::vector<T> sums(size_);
    for (const Part& part : parts_) add_terms(part, part.entries<Number, T>(entry), sums);
    return sums;
  }

  // Whether no product of some factors, summed over whole axes, has more bits than this. It is
  // enough to try the whole terms, since the other factors only add bits.
  bool partial_sums_fit(int bits) const;

  int64_t terms = 0;
  int factors = 0;

 private:
  template <class T>
  static void add_terms(const Part& part, const std::vector<std::vector<T>>& entries,
                        std::vector<T>& sums) {
    if constexpr (std::is_floating_point_v<T>) {
      if (part.matrices) {
        MatrixForm::Pass<T> pass{{entries[0].data(), entries[1].data()}};
        return part.matrices->for_each_sum<T>({&pass, 1}, [&](const MatrixForm::Cell& cell) {
          sums[cell.flat] += pass.sums[cell.slot];
        });
      }
    }
    part.walk.add_terms(entries, T(1), sums);
  }

  int64_t size_;
  const std::vector<IndexMap>& maps_;
  std::vector<Part> parts_;
};

}  // namespace opconform
