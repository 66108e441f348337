#include "reference/enclosure/arithmetic.hpp"

#include <algorithm>

namespace opconform {
namespace {

using Operands = Contract::Operands;

constexpr int kTf32Precision = 11;
constexpr int kShortSumPrecision = 14;

DType type_of(Contract::Width width, DType storage) {
  if (is_float8(storage)) return DType::kFloat32;
  if (width == Contract::Width::kFloat16 && storage == DType::kFloat32) return DType::kFloat16;
  const bool widens = width == Contract::Width::kFloat32 && storage != DType::kFloat64;
  return widens ? DType::kFloat32 : storage;
}

bool has_float16_range(Operands operands) {
  return operands == Operands::kFloat16 || operands == Operands::kAny;
}

Narrowing narrowing_of(const Contract& contract) {
  const Operands operands = contract.operands;
  const bool has_11_bits = operands == Operands::kTf32 || operands == Operands::kFloat16;
  Narrowing narrowing{step_in(DType::kBFloat16, contract)};
  if (has_11_bits) narrowing.precision = kTf32Precision;
  // Hardware often narrows by truncation, which costs a whole last place.
  narrowing.unit = shifted(Wide{1}, 1 - narrowing.precision);
  const Format& single = format_of(DType::kFloat32);
  narrowing.finest = single.smallest_normal * (narrowing.may_flush ? 1 : narrowing.unit);
  narrowing.largest = shifted(2 - narrowing.unit, single.max_exponent);
  if (has_float16_range(operands)) {
    narrowing.narrow_to(step_in(DType::kFloat16, contract));
    narrowing.may_round_inward = true;
  }
  narrowing.underflow = narrowing.finest;
  // An operand's share of the products that a split leaves out.
  if (operands == Operands::kBFloat16x3) narrowing.unit = 0x1.04p-14;
  if (operands == Operands::kBFloat16x6) narrowing.unit = 0x1.04p-22;
  // Six, and a seventh since the parts' magnitudes may add up to a little more than the whole.
  if (operands <= Operands::kBFloat16x3 || operands == Operands::kAny) narrowing.addends = 7;
  return narrowing;
}

}  // namespace

void Step::narrow_to(const Step& other) {
  precision = std::min(precision, other.precision);
  finest = std::max(finest, other.finest);
  largest = std::min(largest, other.largest);
  may_round_inward = may_round_inward || other.may_round_inward;
}

Step step_in(DType real, const Contract& contract) {
  const Format& format = format_of(real);
  const bool is_nearest = contract.rounding == Contract::Rounding::kNearest;
  const Wide places = is_nearest ? 0.5 : 1;
  const bool flushes = contract.flushes(real);
  return {.precision = format.precision,
          .unit = shifted(places, 1 - format.precision),
          .underflow = flushes ? format.smallest_normal : places * format.smallest_subnormal,
          .finest = flushes ? format.smallest_normal : format.smallest_subnormal,
          .largest = format.largest,
          .may_round_inward = !is_nearest,
          .may_round_outward = contract.rounding == Contract::Rounding::kStochastic,
          .may_flush = flushes,
          .may_saturate = contract.may_saturate(),
          .may_overflow_to_nan = contract.may_overflow_to_nan()};
}

Arithmetic::Arithmetic(DType storage, const Contract& contract)
    : held(is_float8(storage) ? DType::kFloat32 : held_type(storage, contract)),
      store(step_in(held, contract)),
      compute(step_in(type_of(contract.arithmetic, storage), contract)),
      multiply(compute),
      add(step_in(type_of(contract.accumulate, storage), contract)),
      adder_truncates(contract.truncating_adder) {
  if (is_float8(storage) && contract.short_float8_sums) {
    add.precision = kShortSumPrecision;
    adder_truncates = true;
  }
  if (adder_truncates) {
    // It cuts the smaller addend to the larger one's last place, and then cuts the sum.
    add.unit = shifted(Wide{1}, 2 - add.precision);
    add.underflow = 2 * add.finest;
    add.may_round_inward = true;
  }
  if (contract.operands == Operands::kFull || storage == DType::kFloat64) return;
  const Narrowing narrow = narrowing_of(contract);
  if (narrow.precision >= compute.precision && !has_float16_range(contract.operands)) return;
  narrowing = narrow;
  multiply.narrow_to(narrow);
  multiply.unit = compound(compound(compute.unit, growth(add.unit, narrow.addends - 1)),
                           growth(narrow.unit, 2));
  multiply.underflow = narrow.addends * compute.underflow + 2 * narrow.underflow;
}

DType held_type(DType dtype, const Contract& contract) {
  const bool is_halved =
      std::max(contract.arithmetic, contract.accumulate) == Contract::Width::kFloat16;
  return dtype == DType::kFloat32 && is_halved ? DType::kFloat16 : dtype;
}

double flush_threshold(DType dtype, const Contract& contract) {
  for (const DType type : {held_type(dtype, contract), dtype}) {
    if (is_real(type) && step_in(type, contract).may_flush) return format_of(type).smallest_normal;
  }
  return 0;
}

Wide large_growth(Wide unit, Wide count) {
  // Far past any use, and still finite when multiplied by a magnitude.
  return std::expm1(std::min<Wide>(count * std::log1p(unit), 2000));
}

}  // namespace opconform
