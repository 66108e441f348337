// The most that one operation may err under a contract. docs/method/bounds.md builds on this. The
// primitives learn from here, and from nowhere else, what the keys about single operations say.
#pragma once

#include <bit>
#include <cmath>
#include <optional>

#include "reference/contract.hpp"

namespace opconform {

// An operation whose exact result is r gives r(1 + d) + e, with |d| <= unit and |e| <= underflow.
// It gives r itself if r is a multiple of a power of two q >= finest, and |r| <= q * 2^precision.
struct Step {
  int precision;
  Wide unit;
  Wide underflow;
  Wide finest;
  Wide largest;  // past this it may overflow
  // Besides rounding to nearest, and overflowing to infinity.
  bool may_round_inward;  // and so stop at the largest value
  bool may_round_outward;
  bool may_flush;
  bool may_saturate;
  bool may_overflow_to_nan;

  bool keeps_infinity() const { return !may_saturate && !may_overflow_to_nan; }
  // Whether every multiple of `quantum` up to `magnitude` comes out exact.
  bool holds_exactly(Wide magnitude, Wide quantum) const {
    return quantum >= finest && magnitude <= largest &&
           magnitude <= quantum * static_cast<Wide>(uint64_t{1} << precision);
  }
  // From now on, holds exactly only what the other does too.
  void narrow_to(const Step& other);
};

// Rounding a result to `real`.
Step step_in(DType real, const Contract& contract);

// What `operands` does to one operand of a product.
struct Narrowing : Step {
  int addends = 1;  // that one product may become, where operands are split
};

// How a backend may compute on data of one type.
struct Arithmetic {
  Arithmetic(DType storage, const Contract& contract);

  DType held;  // the storage type, or float16 where float32 is computed in that; float32 for float8
  Step store;  // to `held`
  Step compute;   // any operation outside a running sum
  Step multiply;  // `compute`, with both operands narrowed
  Step add;       // within a running sum
  bool adder_truncates;
  std::optional<Narrowing> narrowing;
};

// The narrowest arithmetic in which a mean may divide.
inline const Step& division_of(const Arithmetic& in) {
  return in.add.precision < in.compute.precision ? in.add : in.compute;
}

// The type that a backend may keep data of this type in.
DType held_type(DType dtype, const Contract& contract);
// The magnitude below which the contract lets a value of this type be flushed to zero.
double flush_threshold(DType dtype, const Contract& contract);

// (1 + unit)^count - 1: the relative error after `count` roundings.
Wide growth(Wide unit, Wide count);
// The relative error of one stage after another.
inline Wide compound(Wide first, Wide second) { return first + second + first * second; }

// The largest power of two that divides a finite value; infinity for zero.
inline double lowest_bit_of(double value) {
  const auto bits = std::bit_cast<uint64_t>(std::abs(value));
  const bool is_power_of_two = bits << 12 == 0;
  if (bits == 0) return HUGE_VAL;
  return std::abs(value) - std::bit_cast<double>(is_power_of_two ? 0 : bits & (bits - 1));
}

}  // namespace opconform
