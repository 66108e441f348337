// How far a sound generator may stray from uniform. docs/method/statistics.md derives it.
// All figures are shares of the range's width, or probabilities.
#pragma once

#include "reference/contract.hpp"
#include "reference/random/uniform.hpp"

namespace opconform {

// The least and the greatest that a probability may be.
struct Odds {
  double least;
  double most;
};

struct Envelope {
  Envelope(const Uniform& uniform, const Contract& contract);

  // Of an event that has the probability `ideal`, give or take `leeway`.
  static Odds around(double ideal, double leeway);
  // That a sample lies below a point of [0, 1].
  Odds below(double point) const { return around(point, slack); }
  // That a sample lies in a given one of `parts` equal parts of the range.
  Odds in_part(int64_t parts) const { return around(1.0 / parts, 2 * slack); }
  // That the binary digit of weight 2^-place is 1.
  Odds digit(int place) const;
  // The most that a sample can be likely to equal one of `count` given values.
  double among(double count) const;
  // The most that (sample - 1/2)^2 can average.
  double mean_square() const { return 1.0 / 12 + slack / 2; }

  // Admits whatever `other` admits, too.
  void widen_to(const Envelope& other);
  bool operator==(const Envelope&) const = default;

  int precision;
  // The range is [0, 2^e), where scaling is exact and the 2^(precision - 1) cells fill evenly.
  bool aligned;
  // The furthest that a sample lies from the ideal point that it stands for.
  double displacement;
  // The furthest that the distribution function lies from the ideal one.
  double slack;
};

// Whether high - low is past the range of the arithmetic that the contract declares.
bool width_may_overflow(const Uniform& uniform, const Contract& contract);

}  // namespace opconform
