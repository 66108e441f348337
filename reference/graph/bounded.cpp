#include "reference/graph/bounded.hpp"

#include <algorithm>

#include "reference/enclosure/range.hpp"

namespace opconform::graph {
namespace {

// The centres are computed in float64, which thus counts as one more backend.
constexpr Wide kOwnUnit = 0x1p-53;

void narrow(Terms& terms, const Step& step) {
  terms.precision = std::min(terms.precision, step.precision);
  terms.finest = std::max(terms.finest, step.finest);
  terms.largest = std::min(terms.largest, step.largest);
}

// A term may meet the roundings of both, since a rewrite may put them in one chain.
Terms joined(const Terms& a, const Terms& b) {
  Terms both = either_of(a, b);
  both.relative = compound(a.relative, b.relative);
  both.underflow = a.underflow + b.underflow;
  return both;
}

}  // namespace

void Terms::round(const Step& step) {
  relative = compound(relative, step.unit);
  underflow += step.underflow;
  narrow(*this, step);
}

// A node is rounded once, and once more in a constant that is folded or a product that is spread.
void Terms::compute(const Arithmetic& in) {
  const int addends = in.narrowing ? in.narrowing->addends : 1;
  const Wide unit = std::max(in.store.unit, in.multiply.unit);
  relative = compound(relative, compound(growth(unit, 2), kOwnUnit));
  sum_unit = std::max(sum_unit, addends * in.add.unit + kOwnUnit);
  underflow += 2 * (in.store.underflow + in.multiply.underflow + in.add.underflow);
  for (const Step* step : {&in.store, &in.multiply, &in.add}) narrow(*this, *step);
}

Terms either_of(Terms a, const Terms& b) {
  for (Wide Terms::*most : {&Terms::count, &Terms::relative, &Terms::sum_unit, &Terms::underflow,
                            &Terms::peak, &Terms::finest}) {
    a.*most = std::max(a.*most, b.*most);
  }
  a.quantum = std::min(a.quantum, b.quantum);
  a.precision = std::min(a.precision, b.precision);
  a.largest = std::min(a.largest, b.largest);
  return a;
}

Terms sum_of(const Terms& a, const Terms& b) {
  Terms sum = joined(a, b);
  sum.count = a.count + b.count;
  sum.peak = a.peak + b.peak;
  return sum;
}

Terms product_of(const Terms& a, const Terms& b) {
  Terms product = joined(a, b);
  product.count = a.count * b.count;
  product.peak = a.peak * b.peak;
  product.quantum = a.quantum * b.quantum;
  return product;
}

std::span<double> doubles(Tensor& tensor) {
  return {reinterpret_cast<double*>(tensor.bytes().data()), static_cast<size_t>(tensor.size())};
}

std::span<const double> doubles(const Tensor& tensor) {
  return doubles(const_cast<Tensor&>(tensor));
}

Bounded Bounded::sealed(DType dtype, Tensor centre, Tensor error) {
  Tensor magnitude(DType::kFloat64, centre.shape());
  Bounded value{dtype, std::move(centre), std::move(magnitude), std::move(error)};
  if (!is_real(dtype)) return value;
  const auto centres = doubles(value.centre);
  const auto errors = doubles(value.error);
  const auto magnitudes = doubles(value.magnitude);
  double peak = 1;
  double quantum = 1;
  for (size_t i = 0; i < centres.size(); ++i) {
    if (!std::isfinite(centres[i] + errors[i])) continue;
    magnitudes[i] = std::abs(centres[i]);
    peak = std::max(peak, magnitudes[i] + errors[i]);
    quantum = std::min(quantum, lowest_bit_of(centres[i]));
  }
  value.terms.peak = peak;
  value.terms.quantum = quantum;
  return value;
}

Bounded Bounded::leaf(const Tensor& tensor, const Contract& contract) {
  const DType dtype = tensor.dtype();
  Bounded value = sealed(dtype, tensor.as(is_real(dtype) ? DType::kFloat64 : dtype),
                         Tensor(DType::kFloat64, tensor.shape()));
  if (!is_real(dtype)) return value;
  const Arithmetic in(dtype, contract);
  if (in.held != dtype || value.terms.quantum < flush_threshold(dtype, contract)) {
    value.terms.round(in.store);
  }
  const bool keeps_infinity = in.store.keeps_infinity() && !in.narrowing;
  for (int64_t i = 0; i < tensor.size() && !keeps_infinity; ++i) {
    if (std::isinf(doubles(value.centre)[i])) doubles(value.error)[i] = HUGE_VAL;
  }
  value.settle();
  return value;
}

void Bounded::settle() {
  if (!is_real(dtype)) return;
  const bool may_overflow = terms.peak * (1 + terms.relative_error()) > terms.largest;
  const auto centres = doubles(centre);
  const auto magnitudes = doubles(magnitude);
  const auto errors = doubles(error);
  for (size_t i = 0; i < centres.size(); ++i) {
    if (!std::isfinite(errors[i]) || (may_overflow && !std::isnan(centres[i]))) {
      centres[i] = magnitudes[i] = 0;
      errors[i] = HUGE_VAL;
    } else if (!std::isfinite(centres[i])) {
      magnitudes[i] = errors[i] = 0;
    }
  }
}

Tensor Bounded::radii() const {
  Tensor all = error;
  if (!terms.is_rounded()) return all;
  const auto relative = static_cast<double>(terms.relative_error());
  const auto underflow =
      static_cast<double>(terms.underflow * terms.peak * terms.count * (1 + relative));
  // One bit is kept in hand, for a term that is moved across a comparison.
  const auto exact_to = static_cast<double>(
      terms.quantum >= terms.finest ? std::ldexp(terms.quantum, terms.precision - 1) : -1);
  const auto centres = doubles(centre);
  const auto magnitudes = doubles(magnitude);
  const auto radii = doubles(all);
  for (size_t i = 0; i < radii.size(); ++i) {
    if (!std::isfinite(centres[i]) || (radii[i] == 0 && magnitudes[i] <= exact_to)) continue;
    radii[i] += relative * (magnitudes[i] + radii[i]) + underflow;
    if (std::isnan(radii[i])) radii[i] = HUGE_VAL;
  }
  return all;
}

Bounded Bounded::reshaped(const Shape& shape) const {
  return {dtype, centre.reshaped(shape), magnitude.reshaped(shape), error.reshaped(shape), terms};
}

Enclosure Bounded::enclosure() const {
  const Tensor all = radii();
  std::vector<Doubt> doubts;
  // A zero that may only underflow is still a sharp bound.
  const double least = is_real(dtype) ? format_of(dtype).smallest_normal : 0;
  for (int64_t i = 0; i < all.size(); ++i) {
    const double radius = doubles(all)[i];
    if (radius == 0) continue;
    doubts.resize(all.size());
    doubts[i] =
        std::isinf(radius)
            ? Doubt{.also = kAnything}
            : Doubt{.radius = radius, .slack = radius >= std::max(doubles(magnitude)[i], least)};
  }
  if (!is_real(dtype)) return {dtype, shape(), centre, std::move(doubts)};
  return {dtype, shape(), centre.reals(), std::move(doubts)};
}

}  // namespace opconform::graph
