// How the model rounds. A double holds the product of two float32 values exactly, and rounds their
// sum or quotient so finely that rounding it again gives what one rounding would.
#pragma once

#include <array>
#include <random>

#include "impl/support/view.hpp"

namespace opconform::impl::ipu {

inline constexpr std::array kTypes{Type::kFloat32, Type::kFloat16, Type::kBool, Type::kUInt8,
                                   Type::kInt32};

// Throws Unsupported for a type outside kTypes.
void require_device_type(Type type);

// A tensor's values as operands: float32 subnormals read as zero.
std::vector<double> load(const View& tensor);

// Both switches concern float16 alone.
struct Flags {
  bool overflows_to_nan = false;  // or saturates
  bool stochastic = false;
  uint64_t seed = 0;
};

// Rounds results to one real type. Each call of an op starts the random stream afresh, so a failure
// replays.
class FloatUnit {
 public:
  FloatUnit(const Flags& flags, Type type);

  double round(double exact) { return is_half_ ? to_half(exact) : to_single(exact); }
  static double to_single(double exact);

 private:
  double to_half(double exact);

  Flags flags_;
  bool is_half_;
  std::mt19937_64 random_;
};

// A value whose every operation is rounded, so that formulas read as they are written.
class Rounded {
 public:
  Rounded(FloatUnit& unit, double exact) : unit_(&unit), value_(unit.round(exact)) {}

  double value() const { return value_; }
  Rounded operator+(Rounded other) const { return *this + other.value_; }
  Rounded operator-(Rounded other) const { return *this + -other.value_; }
  Rounded operator*(Rounded other) const { return other.value_ * *this; }
  Rounded operator+(double constant) const { return {*unit_, value_ + constant}; }
  Rounded operator/(double constant) const { return {*unit_, value_ / constant}; }
  friend Rounded operator*(double constant, Rounded x) { return {*x.unit_, constant * x.value_}; }
  friend Rounded operator-(double constant, Rounded x) { return {*x.unit_, constant - x.value_}; }

 private:
  FloatUnit* unit_;
  double value_;
};

}  // namespace opconform::impl::ipu
