#include "properties/random/envelope.hpp"

#include <algorithm>
#include <cmath>

#include "reference/enclosure/arithmetic.hpp"

namespace opconform {
namespace {

// The widest step between neighbouring values of the type, up to this magnitude.
Wide gap_up_to(Wide magnitude, DType dtype, const Contract& contract) {
  const Format& format = format_of(dtype);
  const int exponent = std::ilogb(std::nextafter(magnitude, Wide{0})) + 1;
  const Wide finest = contract.flushes(dtype) ? format.smallest_normal : format.smallest_subnormal;
  return std::max(std::ldexp(Wide{1}, exponent - format.precision), finest);
}

}  // namespace

Envelope::Envelope(const Uniform& uniform, const Contract& contract)
    : precision(format_of(uniform.dtype).precision) {
  const auto& [shape, dtype, low, high] = uniform;
  const Wide width = Wide{high} - low;
  const Wide magnitude = std::max(std::abs(low), std::abs(high));
  const Wide gap = gap_up_to(magnitude, dtype, contract);
  aligned = low == 0 && std::ldexp(gap, precision) == high;

  const Wide grid = std::ldexp(width, 1 - precision);
  const bool representable = round_to(dtype, low) == low && round_to(dtype, high) == high;
  const Wide bounds = representable ? gap : 2 * gap;
  const Wide rounding = contract.rounding == Contract::Rounding::kNearest ? 0.5 : 1;
  const Wide inner = 3 * rounding * gap_up_to(std::max(magnitude, width), dtype, contract);
  // The judge itself rounds three times in mapping a sample to [0, 1).
  const Wide inexact_scaling = aligned ? 0 : inner + 3 * 0x1p-53 * width;
  displacement =
      static_cast<double>(std::min((grid + bounds + inexact_scaling + gap) / width, 1.L));
  // Clamping adds nothing. Redrawing or wrapping moves the samples that cross a bound.
  slack = 2 * displacement;
}

Odds Envelope::around(double ideal, double leeway) {
  return {std::max(ideal - leeway, 0.0), std::min(ideal + leeway, 1.0)};
}

Odds Envelope::digit(int place) const {
  return around(0.5, aligned ? slack : slack + std::ldexp(displacement, place));
}

double Envelope::among(double count) const {
  return std::min(aligned ? std::ldexp(count, 1 - precision) + slack : count * 2 * slack, 1.0);
}

void Envelope::widen_to(const Envelope& other) {
  precision = std::min(precision, other.precision);
  aligned = aligned && other.aligned;
  displacement = std::max(displacement, other.displacement);
  slack = std::max(slack, other.slack);
}

bool width_may_overflow(const Uniform& uniform, const Contract& contract) {
  return Wide{uniform.high} - uniform.low > Arithmetic(uniform.dtype, contract).compute.largest;
}

}  // namespace opconform
