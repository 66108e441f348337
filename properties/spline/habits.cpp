#include "properties/spline/habits.hpp"

#include <algorithm>
#include <cmath>

#include "properties/spline/structure.hpp"
#include "reference/enclosure/arithmetic.hpp"

namespace opconform::spline {
namespace {

using builder::Factors;

// Where a sum cannot be exact, this many bits' worth of terms keeps its bound below one of them.
constexpr int kBitsOfInexactSum = 10;

// The largest kernel size at which the contract's arithmetic still tells the cells apart.
int64_t largest_kernel_size(const Setting& setting) {
  const int precision = Arithmetic(setting.dtype, setting.contract).multiply.precision;
  return int64_t{1} << std::min(precision - 4, 20);
}

// Makes pseudo as fine as an exact sum has room for.
int fill_pseudo(Draw& draw, Call& call, const builder::Chosen& chosen, int bits, double terms) {
  const DType dtype = draw.setting.dtype;
  Tensor& pseudo = call.tensor("pseudo");
  Sizes sizes{{{'E', pseudo.extent(0)}, {'D', pseudo.extent(1)}},
              call.get<int64_t>("degree"),
              call.tensor("kernel_size").integers()};
  Tensor& open = call.tensor("is_open_spline");
  for (int64_t d = 0; d < open.size(); ++d) {
    if (sizes.kernel_size[d] < sizes.degree) open.set_integer(d, 0);
  }
  sizes.is_open = open.integers();

  const bool is_conv = call.op.starts_with("spline_conv");
  if (is_conv) bits = std::min(bits, format_of(dtype).precision);
  int fineness = 3;
  const auto basis_bits = [&] {
    return static_cast<int>(sizes['D'] * (sizes.degree * (fineness + 1) - 1));
  };
  while (fineness > 1 && std::log2(terms) + basis_bits() > bits - 3) --fineness;

  const auto sort = chosen.get<Factors>("values");
  pseudo = chosen.get<bool>("pseudo") ? draw_knot_pseudo(draw.data, sizes, dtype)
           : sort == Factors::kEqual  ? centred_pseudo(draw.data, sizes, dtype)
           : is_whole(sort)           ? draw_dyadic_pseudo(draw.data, sizes, dtype, fineness)
                                      : draw_scattered_pseudo(draw.data, sizes, dtype);
  const bool is_mean = is_conv && call.get<bool>("norm") &&
                       chosen.get<builder::Pattern>("indices") != builder::Pattern::kRegular;
  const bool is_exact = sizes.degree < 3 && basis_bits() <= bits - 2 && !is_mean;
  // In a 16-bit convolution, the storage roundings leave less room still.
  return is_exact ? bits - basis_bits() : std::min(bits - 4, kBitsOfInexactSum);
}

}  // namespace

builder::Habits habits_of(const Signature& signature) {
  if (signature.in_role(Input::Role::kFactors) == nullptr) return {};
  return {fill_pseudo, largest_kernel_size};
}

}  // namespace opconform::spline
