// Interval arithmetic on single elements, for the steps whose order a formula fixes. See
// docs/method/function-bounds.md.
#pragma once

#include <cmath>

#include <array>

#include "reference/enclosure/evaluator.hpp"

namespace opconform {

class Calculator;

// All that one step may give. Its rounding is added by whatever uses it, so that a result's last
// rounding is left to the comparison.
struct Range {
  Range() = default;
  Range(Wide value, const Calculator* in = nullptr) : low(value), high(value), in(in) {
    if (std::isfinite(value)) return;
    std::tie(low, high) = std::pair(1, 0);
    include(value);
  }
  // Both must be finite.
  static Range around(Wide centre, Wide radius) {
    return radius == 0 ? Range(centre) : Range(centre - radius, centre + radius);
  }

  void include(Wide value) {
    if (!std::isfinite(value)) {
      also |= std::isnan(value) ? Doubt::kNan
              : value > 0       ? Doubt::kPlusInfinity
                                : Doubt::kMinusInfinity;
    } else if (!has_finite()) {
      low = high = value;
    } else if (value < low) {
      low = value;
    } else if (value > high) {
      high = value;
    }
  }
  void include(const Range& other) {
    also |= other.also;
    if (!other.has_finite()) return;
    include(other.low);
    include(other.high);
  }
  bool has_finite() const { return low <= high; }
  // Of a range that holds one value, as an input does.
  Wide value() const;
  // Centred between its ends.
  Interval interval() const;

  // Of the finite values.
  Wide low = 1;
  Wide high = 0;
  unsigned also = 0;  // as in Doubt
  bool is_rounded = false;
  const Calculator* in = nullptr;  // null for a constant

 private:
  Range(Wide low, Wide high) : low(low), high(high) {}
};

// How a backend may compute on elements of one type.
class Calculator {
 public:
  // Within a composite, equal forms meet a function at different places in its binades. So there a
  // unit in the last place counts for the most that it can be.
  Calculator(const Evaluator& evaluator, DType real, bool is_composite);

  // x after so many roundings.
  Range rounded(const Range& x, int times = 1) const;
  Range add(const Range& a, const Range& b) const;
  Range multiply(const Range& a, const Range& b) const;
  // Within its budget. It must be monotonic over a range of more than one value.
  Range apply(Function function, const Range& a, const Range& b) const;
  Range apply(Function function, const Range& a) const { return apply(function, a, zero_); }
  // Either form is right, and the first gives the reference value.
  Range either(Range first, const Range& second) const;
  // A composite's forms, or its true value within the budget that is declared under its own name.
  Range or_declared(Function composite, const Range& forms, Wide exact) const;

  // The function's true value, to at least 11 bits more than the arithmetic has.
  Wide exact(Function function, Wide a, Wide b = 0) const;
  Budget budget(Function function) const { return budgets_[static_cast<size_t>(function)]; }
  Wide last_place(Wide value) const;
  // Of a normal result. A division may be a product with a reciprocal.
  Wide relative_error(Function function) const;
  bool has_doubts() const { return has_doubts_; }

  const Step step;

 private:
  bool holds(Wide value) const;
  Range within_budget(Function function, Wide a, Wide b) const;

  Range zero_ = 0;  // the second operand of a function that takes one
  bool has_doubts_;
  bool is_precise_;
  bool is_composite_;
  std::array<Budget, kFunctionTable.size()> budgets_;
};

// One operand of each of these has a calculator.
inline const Calculator& calculator_of(const Range& a, const Range& b) {
  return a.in != nullptr ? *a.in : *b.in;
}
Range operator-(const Range& x);
inline Range operator+(const Range& a, const Range& b) { return calculator_of(a, b).add(a, b); }
inline Range operator-(const Range& a, const Range& b) { return a + -b; }
inline Range operator*(const Range& a, const Range& b) {
  return calculator_of(a, b).multiply(a, b);
}
inline Range operator/(const Range& a, const Range& b) {
  return calculator_of(a, b).apply(Function::kDiv, a, b);
}
inline Range either(const Range& a, const Range& b) { return calculator_of(a, b).either(a, b); }
// A monotonic function that does not round, such as floor, of x once that is rounded.
Range exactly(Wide (*function)(Wide), const Range& x);

// Gathers an enclosure, one element after another.
class Elements {
 public:
  Elements(DType dtype, Shape shape);
  void add(const Interval& interval);
  Enclosure enclosure() &&;

 private:
  DType dtype_;
  Shape shape_;
  std::vector<Wide> centres_;
  std::vector<Doubt> doubts_;
};

// Any value at all.
constexpr unsigned kAnything =
    Doubt::kAnyFinite | Doubt::kNan | Doubt::kPlusInfinity | Doubt::kMinusInfinity;

}  // namespace opconform
