// The comparison of outputs with what each element may be.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "properties/table/case.hpp"
#include "properties/table/op.hpp"
#include "reference/enclosure/enclosure.hpp"

namespace opconform {

// Places values of one output type against intervals whose centres came from one tier.
class Comparison {
 public:
  enum class Fit { kInside, kUndecided, kOutside };

  Comparison(DType dtype, const Contract& contract, Tier tier);

  Fit fit(Wide value, const Interval& interval) const;
  // How far this value may be from the centre, its last rounding included; infinite where an
  // overflow or a flush could have made it.
  Wide room(double value, const Interval& interval) const;
  // Holds each value that is not outside, but for NaN, the infinities, the largest values and zero.
  std::pair<double, double> span_of(const Interval& interval) const;
  // "exactly 2050", "0.25 to 0.2502, or nan"
  std::string expectation(const Interval& interval) const;

  // The output has the shape of the enclosure.
  Verdict judge(std::string_view name, const Tensor& output, const Enclosure& expected) const;

 private:
  struct Findings;

  template <class H>
  void place_reals(const Tensor& output, const Enclosure& expected, Findings& findings) const;
  template <class H>
  H room(double value, H radius, unsigned also) const;
  std::pair<double, double> ends(const Interval& interval, Wide radius_scale) const;
  bool admits(double value, const Interval& interval, Wide radius_scale) const;

  DType dtype_;
  Step last_;  // of a real type
  double tiny_;
  Wide doubt_;
};

}  // namespace opconform
