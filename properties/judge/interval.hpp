// What one output element may be, and the comparison of outputs with that.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "properties/table/case.hpp"
#include "properties/table/op.hpp"
#include "reference/precise.hpp"

namespace opconform {

// The result before its last rounding. The comparison adds that rounding, with whatever the
// contract allows there: its direction, a flush to zero, and the ways to overflow.
struct Interval {
  enum Also : unsigned { kNan = 1, kPlusInfinity = 2, kMinusInfinity = 4, kAnyFinite = 8 };

  Wide centre = 0;  // the reference value, which may be infinite or NaN
  // Either the centre is exact in every tier, or the radius is at least one rounding of it.
  Wide radius = 0;
  unsigned also = 0;
  // The radius is as large as the terms themselves, so this element proves nothing.
  bool slack = false;

  // Admits what follows when an intermediate overflows upward, downward or both.
  void allow_overflow(bool upward, bool downward, const Contract& contract);
};

// Calls body(Scalar{}) with the scalar in which this tier evaluates data of that type. The
// hardware one has at least 11 bits more than any arithmetic that a contract asks for.
template <class Body>
auto in_scalar_of(Tier tier, DType widest, Body body) {
  if (tier == Tier::kPrecise) return body(Precise{});
  if (widest == DType::kFloat64) return body(Wide{});
  return body(double{});
}

// Places values of one output type against intervals whose centres came from one tier.
class Comparison {
 public:
  enum class Fit { kInside, kUndecided, kOutside };

  Comparison(DType dtype, const Contract& contract, Tier tier);

  Fit fit(double value, const Interval& interval) const;
  // How far this value may be from the centre, its last rounding included; infinite where an
  // overflow or a flush could have made it.
  Wide room(double value, const Interval& interval) const;
  // How much of its room the value uses: 0 at the centre, 1 at an end.
  double share(double value, const Interval& interval) const;
  // "exactly 2050", "0.25 to 0.2502, or nan"
  std::string expectation(const Interval& interval) const;

  // Checks the output's form, then each element.
  Verdict judge(std::string_view name, const Tensor& output, const Shape& shape,
                std::span<const Interval> intervals) const;

 private:
  std::pair<double, double> ends(const Interval& interval, Wide radius_scale) const;
  bool admits(double value, const Interval& interval, Wide radius_scale) const;

  DType dtype_;
  Contract contract_;
  Wide doubt_;
};

}  // namespace opconform
