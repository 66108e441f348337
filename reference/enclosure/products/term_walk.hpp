// Visits the terms of a Product, whatever stands in the place of its factors' elements.
#pragma once

#include <map>

#include "reference/enclosure/evaluator.hpp"

#if defined(__x86_64__) && !defined(__clang__)
// Compiles a function, and all that it calls, for AVX2 too. Nothing is fused or reordered, so both
// forms give the same bits.
#define OPCONFORM_WITH_AVX2 [[gnu::target_clones("avx2", "default"), gnu::flatten]]
#else
#define OPCONFORM_WITH_AVX2
#endif

namespace opconform {

inline bool has_letter(std::string_view letters, char letter) {
  return letters.find(letter) != std::string_view::npos;
}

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
    if (strides_.empty()) return visit_terms(factors, one, sums);
    std::vector<std::vector<T>> near;
    for (const std::vector<T>& factor : factors)
      near.push_back(rearranged(factor, places_in(near.size())));
    const std::vector<int64_t> places = places_in(factors.size());
    std::vector<T> near_sums = rearranged(sums, places);
    visit_terms(near, one, near_sums);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = near_sums[places[i]];
  }

 private:
  // Where each element of a factor, or of the sums, goes when it is rearranged.
  std::vector<int64_t> places_in(size_t tensor) const;

  template <class T>
  static std::vector<T> rearranged(const std::vector<T>& elements,
                                   const std::vector<int64_t>& places) {
    std::vector<T> result(elements.size());
    for (size_t i = 0; i < elements.size(); ++i) result[places[i]] = elements[i];
    return result;
  }

  template <class T>
  void visit_terms(const std::vector<std::vector<T>>& factors, const T& one,
                   std::vector<T>& sums) const {
    if constexpr (requires { one.centre; } && sizeof(T) <= 64) {
      visit_in_vectors(factors, one, sums);
    } else {
      visit_each(factors, one, sums);
    }
  }

  template <class T>
  OPCONFORM_WITH_AVX2 void visit_in_vectors(const std::vector<std::vector<T>>& factors,
                                            const T& one, std::vector<T>& sums) const {
    visit_each(factors, one, sums);
  }

  template <class T>
  void visit_each(const std::vector<std::vector<T>>& factors, const T& one,
                  std::vector<T>& sums) const {
    constexpr bool kIsFinite = requires { one.is_nothing(); };
    Cursor at(*this);
    const size_t last = factors.size();
    const int64_t length = loops_[0].extent;
    const int64_t rows = loops_[1].extent;
    const int64_t* row_steps = loops_[1].strides.data();
    const auto start = [&](size_t f, int64_t row) {
      return &factors[f][at.places[f] + row * row_steps[f]];
    };
    const auto run = [&](auto term_of_row) {
      do {
        T common = one;
        for (const size_t f : fixed_) common = common * factors[f][at.places[f]];
        for (int64_t row = 0; row < rows; ++row) {
          T scale = common;
          for (const size_t f : by_row_) scale = scale * *start(f, row);
          if constexpr (kIsFinite) {
            if (scale.is_nothing()) continue;
          }
          T* sum = &sums[at.places[last] + row * row_steps[last]];
          const auto term = term_of_row(row);
          if (kIsFinite && !moves_sum_) {
            T total{};
            for (int64_t i = 0; i < length; ++i) total += term(i);
            *sum += scale * total;
          } else {
            const int64_t* steps = at.steps[last].data();
            for (int64_t i = 0; i < length; ++i) sum[steps[i]] += scale * term(i);
          }
        }
      } while (at.advance());
    };
    const auto moving = [&](size_t m, int64_t row) {
      return [first = start(moving_[m], row), steps = at.steps[moving_[m]].data()](
                 int64_t i) -> const T& { return first[steps[i]]; };
    };
    if (moving_.size() == 1) return run([&](int64_t row) { return moving(0, row); });
    if (moving_.size() == 2) {
      return run([&](int64_t row) {
        return [a = moving(0, row), b = moving(1, row)](int64_t i) { return a(i) * b(i); };
      });
    }
    run([&](int64_t row) {
      return [&, row](int64_t i) {
        T term = one;
        for (size_t m = 0; m < moving_.size(); ++m) term = term * moving(m, row)(i);
        return term;
      };
    });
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
    void restart(size_t tensor);
    void look_up();

    const TermWalk& walk;
    Shape position;
    Shape offsets;
    Shape places;  // the offsets, with what the index maps add
    // How far from its place each term of the innermost loop has its element, in each tensor.
    std::vector<Shape> steps;
  };

  std::map<char, int64_t> extents_;
  std::vector<std::string> subscripts_;
  std::vector<Loop> loops_;  // innermost first, and no index map depends on the second
  // Of the factors and the sums, if they are rearranged for those loops.
  std::vector<Shape> shapes_;
  std::vector<Shape> strides_;
  std::vector<Lookup> lookups_;
  std::vector<std::vector<int64_t>> positions_;
  // The factors that neither of those loops moves, that only the second does, and the rest.
  std::vector<size_t> fixed_;
  std::vector<size_t> by_row_;
  std::vector<size_t> moving_;
  bool moves_sum_ = false;  // the innermost loop does
  int64_t terms_ = 1;
};

}  // namespace opconform
