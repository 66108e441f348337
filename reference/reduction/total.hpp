// The real sum of one output's terms, and what its error bound needs.
#pragma once

#include <algorithm>
#include <bit>
#include <cmath>

#include "reference/precise.hpp"

namespace opconform::reduction {

template <class Scalar>
struct Total {
  Scalar finite = 0;
  // The sum of the infinite and NaN terms, which decides the result if there are any.
  double special = 0;

  void add(auto term) {
    if (std::isfinite(term)) {
      finite += Scalar(term);
    } else {
      special += term;
    }
  }
  Scalar over(int64_t divisor) const {
    return (special == 0 ? finite : Scalar(special)) / Scalar(divisor);
  }
};

// The largest power of two that divides a finite, positive value.
inline double lowest_bit_of(double value) {
  const auto bits = std::bit_cast<uint64_t>(value);
  const bool is_power_of_two = bits << 12 == 0;
  return value - std::bit_cast<double>(is_power_of_two ? 0 : bits & (bits - 1));
}

// In a hardware Scalar.
template <class Scalar>
struct Tally {
  Total<Scalar> total;
  // These three are of the finite terms.
  Scalar magnitude = 0;
  double quantum = HUGE_VAL;  // the largest power of two that divides them all
  int32_t nonzero = 0;
  bool has_nan = false;
  // Among the terms and zero.
  double least = 0;
  double greatest = 0;

  void add(double term) {
    if (term == 0) return;
    total.add(term);
    least = std::min(least, term);
    greatest = std::max(greatest, term);
    if (std::isfinite(term)) {
      magnitude += std::abs(term);
      quantum = std::min(quantum, lowest_bit_of(std::abs(term)));
      ++nonzero;
    } else if (std::isnan(term)) {
      has_nan = true;
    }
  }
};

}  // namespace opconform::reduction
