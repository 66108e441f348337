#include "properties/graph/draw/numbers.hpp"

namespace opconform::graph {
namespace {

int64_t wide_integer(Stream& random, DType dtype) {
  const auto [least, greatest] = limits_of(dtype);
  // The square of this is just past the range.
  const auto root = static_cast<int64_t>(std::sqrt(static_cast<double>(greatest))) + 1;
  const int64_t step = random.integer(0, 2);
  return random.pick<int64_t>({least + step, greatest - step, root + step, -root - step,
                               random.integer(least, greatest), random.integer(-3, 3)});
}

double draw_number(Stream& random, Numbers sort, DType dtype) {
  const int64_t most = dtype == DType::kBFloat16 ? 3 : 5;
  const auto whole = [&](int64_t low, int64_t high) {
    return static_cast<double>(random.integer(low, high));
  };
  const bool has_fractions = is_real(dtype);
  switch (sort) {
    case Numbers::kNegative:
      return whole(-most, -1);
    case Numbers::kPositive:
      return whole(1, most);
    case Numbers::kQuarters:
      return whole(-3 * most, 3 * most) / (has_fractions ? 4 : 1);
    case Numbers::kFull:
      if (!has_fractions) return whole(-100, 100);
      return std::ldexp(
          random.pick({-1, 1}) * (1 + static_cast<double>(random.bits() >> 12) * 0x1p-52), -1);
    case Numbers::kWide:
      return whole(-300, 300);
    case Numbers::kScales:
      return has_fractions ? random.pick({2.0, -2.0, 0.5, -0.5, -1.0, 3.0, 1.5, 0.25})
                           : random.pick({2, -2, -1, 3});
    case Numbers::kPowersOfTwo:
      return random.pick({0.25, 0.5, 1.0, 2.0});
    default:
      return whole(-most, most);
  }
}

}  // namespace

Tensor draw_numbers(Stream& random, Numbers sort, DType dtype, const Shape& shape) {
  if (is_real(dtype) || (sort != Numbers::kWide && dtype != DType::kBool)) {
    std::vector<double> values(element_count(shape));
    for (double& value : values) {
      value = draw_number(random, sort, dtype);
      if (dtype == DType::kUInt8) value = std::abs(value);
    }
    return Tensor::of_reals(dtype, shape, values);
  }
  std::vector<int64_t> values(element_count(shape));
  for (int64_t& value : values) {
    value = dtype == DType::kBool ? random.integer(0, 1) : wide_integer(random, dtype);
  }
  return Tensor::of_integers(dtype, shape, values);
}

void plant_specials(Stream& random, Tensor& tensor) {
  if (!is_real(tensor.dtype()) || tensor.size() == 0) return;
  const double special = random.pick<double>({NAN, NAN, NAN, HUGE_VAL, -HUGE_VAL});
  do {
    tensor.set_real(random.position(tensor.size()), special);
  } while (random.chance(0.4));
}

Numbers numbers_for(const Input& input, Numbers otherwise) {
  using enum Input::Holds;
  if (input.holds == kScales) return Numbers::kPowersOfTwo;
  const bool is_positive =
      input.holds == kVariances || input.holds == kDivisors || input.holds == kBitCounts;
  return is_positive ? Numbers::kPositive : otherwise;
}

}  // namespace opconform::graph
