#include "properties/judge/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <climits>
#include <cmath>

namespace opconform {
namespace {

constexpr int kTf32Precision = 11;

Step step_for(Contract::Width width, DType storage, const Contract& contract) {
  const bool widens = width == Contract::Width::kFloat32 && storage != DType::kFloat64;
  return step_in(widens ? DType::kFloat32 : storage, contract);
}

// Hardware often narrows an operand by truncation, which costs a whole last place.
Step with_operands_of(int precision, Step step) {
  const Wide truncation = std::ldexp(Wide{1}, 1 - precision);
  const Wide spacing = format_of(DType::kFloat32).smallest_normal * truncation;
  step.precision = precision;
  step.unit = compound(step.unit, growth(truncation, 2));
  step.underflow += 2 * spacing;
  step.finest = std::max(step.finest, spacing);
  step.largest *= 1 - truncation;
  return step;
}

}  // namespace

bool Step::holds_exactly(Wide magnitude, Wide quantum) const {
  return quantum >= finest && magnitude <= largest &&
         magnitude <= quantum * static_cast<Wide>(uint64_t{1} << precision);
}

Step step_in(DType real, const Contract& contract) {
  const Format& format = format_of(real);
  const Wide places = contract.rounding == Contract::Rounding::kNearest ? 0.5 : 1;
  const bool flushes = contract.flushes(real);
  return {.precision = format.precision,
          .unit = std::ldexp(places, 1 - format.precision),
          .underflow = flushes ? format.smallest_normal : places * format.smallest_subnormal,
          .finest = flushes ? format.smallest_normal : format.smallest_subnormal,
          .largest = format.largest};
}

Arithmetic::Arithmetic(DType storage, const Contract& contract)
    : store(step_in(storage, contract)),
      compute(step_for(contract.arithmetic, storage, contract)),
      multiply(compute),
      add(step_for(contract.accumulate, storage, contract)) {
  if (compute.precision != format_of(DType::kFloat32).precision) return;
  if (contract.operands == Contract::Operands::kTf32 ||
      contract.operands == Contract::Operands::kFloat16) {
    multiply = with_operands_of(kTf32Precision, compute);
  } else if (contract.operands >= Contract::Operands::kBFloat16) {
    multiply = with_operands_of(format_of(DType::kBFloat16).precision, compute);
  }
}

Wide growth(Wide unit, Wide count) {
  const Wide first_order = unit * count;
  // e^x - 1 <= x + x^2 for x <= 1, and so small an x loses nothing by it.
  if (first_order < 0x1p-10) return first_order + first_order * first_order;
  // Far past any use, and still finite when multiplied by a magnitude.
  return std::expm1(std::min<Wide>(count * std::log1p(unit), 2000));
}

Wide quantum_of(std::span<const double> values) {
  int lowest = INT_MAX;
  for (const double value : values) {
    const auto bits = std::bit_cast<uint64_t>(value);
    const auto exponent = static_cast<int>(bits >> 52 & 0x7ff);
    const int last_bit = std::max(exponent, 1) - 1075 + std::countr_zero(bits | uint64_t{1} << 52);
    lowest = std::min(lowest, value == 0 || exponent == 0x7ff ? INT_MAX : last_bit);
  }
  return lowest == INT_MAX ? std::numeric_limits<Wide>::infinity() : std::ldexp(Wide{1}, lowest);
}

}  // namespace opconform
