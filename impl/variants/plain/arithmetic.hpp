// Any binary arithmetic up to float64's, carried in doubles and rounded after each operation.
#pragma once

#include <span>

#include "impl/support/view.hpp"

namespace opconform::impl::variants {

struct Format {
  enum class Rounding { kNearest, kNearestAway, kTowardZero, kStochastic };
  enum class Overflow { kInfinity, kSaturate, kNan };

  static Format of(Type real);
  // float32's range, with the bits past `bits` cut off, as matrix units narrow an operand.
  static Format truncated_to(int bits);
  double largest() const;
  // The distance from a value of this magnitude to the next larger one.
  double spacing(double value) const;
  bool operator==(const Format&) const = default;

  int precision;
  int min_exponent;
  Rounding rounding = Rounding::kNearest;
  Overflow overflow = Overflow::kInfinity;
  bool flushes = false;
};

class Rounder {
 public:
  explicit Rounder(const Format& format);
  explicit Rounder(Type real) : Rounder(Format::of(real)) {}

  double operator()(double value) const {
    if (is_float_) return static_cast<float>(value);
    return is_double_ ? value : emulate(value);
  }
  // From left to right, rounding after each term.
  double sum(std::span<const double> terms) const;

 private:
  double emulate(double value) const;

  Format format_;
  bool is_float_;
  bool is_double_;
  double largest_;
  double smallest_normal_;
};

// Where each kind of result is rounded. The defaults keep the ieee contract.
struct Formats {
  explicit Formats(Type storage_type);

  Type storage;
  Format operand;     // both factors of a product, before it is formed
  Format product;     // a product that enters a sum
  Format compute;     // any other operation
  Format accumulate;  // a running sum
  Format store;
};

struct Arithmetic {
  explicit Arithmetic(const Formats& formats);

  double multiply(double a, double b) const { return compute(narrowed(a) * narrowed(b)); }
  double term(double a, double b) const { return product(narrowed(a) * narrowed(b)); }
  double narrowed(double value) const { return narrows ? operand(value) : value; }

  Rounder operand, product, compute, accumulate, store;
  bool narrows;
};

// A number whose every operation rounds, so that a polynomial reads as its formula.
struct Rounded {
  Rounded(double exact) : value(exact) {}  // NOLINT: a literal in a formula
  Rounded(double exact, const Rounder* rounder) : value((*rounder)(exact)), round(rounder) {}
  Rounded constant(double exact) const { return {exact, round}; }

  double value;
  const Rounder* round = nullptr;
};

Rounded operator+(Rounded a, Rounded b);
Rounded operator-(Rounded a, Rounded b);
Rounded operator*(Rounded a, Rounded b);
Rounded operator/(Rounded a, Rounded b);

// SplitMix64's output function.
inline uint64_t mix(uint64_t z) {
  z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
  z = (z ^ z >> 27) * 0x94d049bb133111eb;
  return z ^ z >> 31;
}

// Stands for what a kernel cannot predict, such as a thread's timing. The sequence is the same in
// every process, so that a self-test repeats.
uint64_t noise();

}  // namespace opconform::impl::variants
