// The most that one operation may err under a contract. docs/bounds.md builds on this.
#pragma once

#include <span>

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

  // Whether every multiple of `quantum` up to `magnitude` comes out exact.
  bool holds_exactly(Wide magnitude, Wide quantum) const;
};

// Rounding a result to `real`.
Step step_in(DType real, const Contract& contract);

// How a backend may compute on data of one type.
struct Arithmetic {
  Arithmetic(DType storage, const Contract& contract);

  Step store;     // to the storage type
  Step compute;   // any operation outside a running sum
  Step multiply;  // `compute`, with its operands narrowed as the contract allows
  Step add;       // within a running sum
};

// (1 + unit)^count - 1: the relative error after `count` roundings.
Wide growth(Wide unit, Wide count);
// The relative error of one stage after another.
inline Wide compound(Wide first, Wide second) { return first + second + first * second; }

// The largest power of two that divides every finite value; infinity if all are zero.
Wide quantum_of(std::span<const double> values);

}  // namespace opconform
