// The interval of a sum of products, in any order and any factoring (docs/bounds.md).
//
// A formula is linear in each operand and only adds and multiplies. Run on the operands'
// magnitudes it therefore gives the sum of each element's terms' magnitudes, run on ones and zeros
// it counts the terms, and so on: the reference itself supplies all that its bound needs.
#pragma once

#include <bit>
#include <cmath>
#include <functional>
#include <tuple>
#include <vector>

#include "properties/judge/arithmetic.hpp"
#include "properties/judge/interval.hpp"
#include "reference/spline/array.hpp"

namespace opconform::spline {

// How far from the reference a backend's value of a computed entry, such as a basis value, may be.
struct Doubt {
  double error = 0;
  // If the backend's value is exact, a power of two that divides it; otherwise 0.
  double quantum = 1;
};

// The value of the lowest set bit; infinity for zero and for what is not finite.
inline double last_place_of(double value) {
  if (value == 0 || !std::isfinite(value)) return HUGE_VAL;
  const auto bits = std::bit_cast<uint64_t>(std::abs(value));
  const bool is_power_of_two = bits << 12 == 0;
  return std::abs(value) - (is_power_of_two ? 0 : std::bit_cast<double>(bits & (bits - 1)));
}

template <class S>
struct Operand {
  static Operand of(const Tensor& tensor) { return {Array<S>::of(tensor)}; }

  Array<S> values;
  std::vector<Doubt> doubts;  // empty for an input, which is exact
  int multiplications = 0;    // within one entry; their rounding is in its doubt
};

template <class S>
using Formula = std::function<Array<S>(const std::vector<const Array<S>*>&)>;

template <class S>
struct Product {
  // `formula` takes one Array for each operand, of any scalar. It has `terms` terms in all.
  template <class Generic, class... Operands>
  Product(int64_t terms, Generic formula, const Operands&... factors)
      : terms(terms),
        operands{&factors...},
        value(spread<S>(formula, std::index_sequence_for<Operands...>{})),
        bound(spread<double>(formula, std::index_sequence_for<Operands...>{}),
              spread<Wide>(formula, std::index_sequence_for<Operands...>{})) {}

  int64_t terms;
  std::vector<const Operand<S>*> operands;
  Formula<S> value;
  std::tuple<Formula<double>, Formula<Wide>> bound;

 private:
  template <class T, class Generic, size_t... kIndex>
  static Formula<T> spread(Generic formula, std::index_sequence<kIndex...>) {
    return [=](const std::vector<const Array<T>*>& arrays) { return formula(*arrays[kIndex]...); };
  }
};

struct Evaluation {
  DType dtype;
  Contract contract;
  // How often one term may be rounded to the storage type on its way.
  int stores = 0;
};

struct Bounds {
  std::vector<Interval> intervals;
  int64_t length = 0;  // the most non-zero terms in one element
  int64_t terms = 0;
};

// Of the sum of the products, which all have one shape.
template <class S>
Bounds bound_sum(const std::vector<Product<S>>& products, const Evaluation& evaluation);

}  // namespace opconform::spline
