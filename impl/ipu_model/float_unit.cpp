#include "impl/ipu_model/float_unit.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>
#include <string>

namespace opconform::impl::ipu {
namespace {

constexpr double kLargestHalf = 65504;
constexpr double kSmallestNormalHalf = 0x1p-14;

// Between neighbouring float16 values of this magnitude, were the exponent unbounded above.
double half_spacing(double magnitude) {
  constexpr uint64_t kExponentBits = uint64_t{0x7ff} << 52;
  const auto bits = std::bit_cast<uint64_t>(std::max(magnitude, kSmallestNormalHalf));
  return std::bit_cast<double>(bits & kExponentBits) * 0x1p-10;
}

}  // namespace

void require_device_type(Type type) {
  if (std::ranges::count(kTypes, type) > 0) return;
  throw Unsupported(std::string("the IPU has no ") + name_of(type));
}

std::vector<double> load(const View& tensor) {
  require_device_type(tensor.type);
  std::vector<double> values = tensor.reals();
  if (tensor.type == Type::kFloat32) {
    std::ranges::transform(values, values.begin(), FloatUnit::to_single);
  }
  return values;
}

FloatUnit::FloatUnit(const Flags& flags, Type type)
    : flags_(flags), is_half_(type == Type::kFloat16), random_(flags.seed) {
  require_device_type(type);
}

double FloatUnit::to_single(double exact) {
  const auto nearest = static_cast<float>(exact);
  return std::abs(nearest) < std::numeric_limits<float>::min() ? std::copysign(0.0, exact)
                                                               : nearest;
}

double FloatUnit::to_half(double exact) {
  if (!std::isfinite(exact)) return exact;
  const double spacing = half_spacing(std::abs(exact));
  const double steps = std::abs(exact) / spacing;
  // Rounding up as often as the fraction says leaves the result unbiased.
  const double whole = flags_.stochastic
                           ? std::floor(steps + static_cast<double>(random_() >> 32) * 0x1p-32)
                           : std::rint(steps);
  if (whole * spacing <= kLargestHalf) return std::copysign(whole * spacing, exact);
  return flags_.overflows_to_nan ? std::numeric_limits<double>::quiet_NaN()
                                 : std::copysign(kLargestHalf, exact);
}

}  // namespace opconform::impl::ipu
