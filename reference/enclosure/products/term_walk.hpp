// Visits the terms of a Product, whatever stands in the place of its factors' elements.
#pragma once

#include <map>

#include "reference/enclosure/evaluator.hpp"

namespace opconform {

class TermWalk {
 public:
  // `result` has the subscripts of the sums, and `shape` their shape.
  TermWalk(const Product& product, const std::vector<IndexMap>& maps, const std::string& result,
           const Shape& shape);

  int64_t terms() const { return terms_; }
  // The extent of every letter, and the subscripts of each factor and then of the result.
  const std::map<char, int64_t>& extents() const { return extents_; }
  const std::vector<std::string>& subscripts() const { return subscripts_; }

  // Adds each term to its sum. T needs * and +=. If it has is_nothing(), it must be finite: terms
  // that are nothing are then skipped, and common factors are taken out.
  template <class T>
  void add_terms(const std::vector<std::vector<T>>& factors, const T& one,
                 std::vector<T>& sums) const {
    if (terms_ == 0) return;
    if (places_.empty()) return visit_terms(factors, one, sums);
    std::vector<std::vector<T>> near;
    for (const std::vector<T>& factor : factors) near.push_back(rearranged(factor, near.size()));
    std::vector<T> near_sums = rearranged(sums, factors.size());
    visit_terms(near, one, near_sums);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = near_sums[places_.back()[i]];
  }

 private:
  template <class T>
  std::vector<T> rearranged(const std::vector<T>& elements, size_t tensor) const {
    std::vector<T> result(elements.size());
    for (size_t i = 0; i < elements.size(); ++i) result[places_[tensor][i]] = elements[i];
    return result;
  }

  template <class T>
  void visit_terms(const std::vector<std::vector<T>>& factors, const T& one,
                   std::vector<T>& sums) const {
    constexpr bool kIsFinite = requires { one.is_nothing(); };
    Cursor at(*this);
    const size_t last = factors.size();
    const int64_t length = loops_[0].extent;
    const int64_t rows = loops_[1].extent;
    const int64_t* steps = loops_[0].strides.data();
    const int64_t* row_steps = loops_[1].strides.data();
    do {
      T common = one;
      for (const size_t f : fixed_) common = common * factors[f][at.places[f]];
      for (int64_t row = 0; row < rows; ++row) {
        const auto start = [&](size_t f) { return &factors[f][at.places[f] + row * row_steps[f]]; };
        T scale = common;
        for (const size_t f : by_row_) scale = scale * *start(f);
        if constexpr (kIsFinite) {
          if (scale.is_nothing()) continue;
        }
        T* sum = &sums[at.places[last] + row * row_steps[last]];
        const auto run = [&, step = steps[last]](auto term) {
          if (kIsFinite && step == 0) {
            T total{};
            for (int64_t i = 0; i < length; ++i) total += term(i);
            *sum += scale * total;
          } else {
            for (int64_t i = 0; i < length; ++i) sum[i * step] += scale * term(i);
          }
        };
        const T* first = moving_.empty() ? &one : start(moving_[0]);
        const int64_t step = moving_.empty() ? 0 : steps[moving_[0]];
        if (moving_.size() <= 1) {
          run([=](int64_t i) -> const T& { return first[i * step]; });
          continue;
        }
        run([&](int64_t i) {
          T term = first[i * step];
          for (size_t m = 1; m < moving_.size(); ++m) {
            term = term * start(moving_[m])[i * steps[moving_[m]]];
          }
          return term;
        });
      }
    } while (at.advance());
  }

  // Strides and offsets are listed for the factors, then the result, then the index maps.
  struct Loop {
    int64_t extent;
    Shape strides;
  };
  struct Lookup {
    size_t tensor;
    size_t map;
    int64_t stride;
  };
  // The start of one run of the two innermost loops.
  struct Cursor {
    explicit Cursor(const TermWalk& walk);
    bool advance();
    void look_up();

    const TermWalk& walk;
    Shape position;
    Shape offsets;
    Shape places;  // the offsets, with what the index maps add
  };

  std::map<char, int64_t> extents_;
  std::vector<std::string> subscripts_;
  std::vector<Loop> loops_;  // innermost first, and no index map depends on the first two
  // Where each element of the factors and the sums goes, if they are rearranged for those loops.
  std::vector<std::vector<int64_t>> places_;
  std::vector<Lookup> lookups_;
  std::vector<std::vector<int64_t>> positions_;
  // The factors that neither of those loops moves, that only the second does, and the rest.
  std::vector<size_t> fixed_;
  std::vector<size_t> by_row_;
  std::vector<size_t> moving_;
  int64_t terms_ = 1;
};

}  // namespace opconform
