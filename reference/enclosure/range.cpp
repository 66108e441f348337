#include "reference/enclosure/range.hpp"

#include <algorithm>
#include <bit>

namespace opconform {
namespace {

constexpr unsigned kInfinities = Doubt::kPlusInfinity | Doubt::kMinusInfinity;
// Stands for a true value past the range of the hardware float that computed it.
constexpr Wide kBeyond = 0x1p5000L;
// The rounding of a Wide, twice over.
constexpr Wide kOwnUnit = 0x1p-63L;

// Calls visit(value) for both ends of the finite values, and for each special one.
template <class Visit>
void for_each_end(const Range& x, Visit visit) {
  if (x.has_finite()) visit(x.low);
  if (x.low < x.high) visit(x.high);
  if (x.also == 0) return;
  if ((x.also & Doubt::kNan) != 0) visit(NAN);
  if ((x.also & Doubt::kPlusInfinity) != 0) visit(HUGE_VALL);
  if ((x.also & Doubt::kMinusInfinity) != 0) visit(-HUGE_VALL);
}

// The hull of step(x, y) over the ends of both operands. Storing a Wide is slow, so this copies no
// operand that is rounded already, and starts from the first result.
template <class Step>
Range over_ends(const Calculator& in, const Range& a, const Range& b, Step step) {
  const auto is_ready = [&](const Range& x) { return x.is_rounded || !in.has_doubts(); };
  if (!is_ready(a)) return over_ends(in, in.rounded(a), b, step);
  if (!is_ready(b)) return over_ends(in, a, in.rounded(b), step);
  if ((a.also | b.also) == 0 && a.has_finite() && b.has_finite()) {
    Range result = step(a.low, b.low);
    if (b.low < b.high) result.include(step(a.low, b.high));
    if (a.low < a.high) result.include(step(a.high, b.low));
    if (a.low < a.high && b.low < b.high) result.include(step(a.high, b.high));
    result.in = &in;
    return result;
  }
  Range result;
  result.in = &in;
  for_each_end(a, [&](Wide x) { for_each_end(b, [&](Wide y) { result.include(step(x, y)); }); });
  if (((a.also | b.also) & Doubt::kAnyFinite) != 0) result.also = kAnything;
  return result;
}

bool spans_zero(const Range& x) { return x.low < x.high && x.low <= 0 && x.high >= 0; }

// A result that Wide itself has rounded may lie on the other side of a tie.
Range about(Wide value, bool is_exact) {
  if (is_exact || !std::isfinite(value)) return value;
  return Range::around(value, std::abs(value) * kOwnUnit);
}

template <class H>
H in_hardware(Function function, H a, H b) {
  using enum Function;
  // clang-format off
  switch (function) {
    case kDiv: return a / b;
    case kReciprocal: return 1 / a;
    case kRsqrt: return 1 / std::sqrt(a);
    case kAtan2: return std::atan2(a, b);
    case kPow: return std::pow(a, b);
    case kSqrt: return std::sqrt(a);
    case kExp: return std::exp(a);
    case kExpm1: return std::expm1(a);
    case kLog: return std::log(a);
    case kLog2: return std::log2(a);
    case kLog1p: return std::log1p(a);
    case kSin: return std::sin(a);
    case kCos: return std::cos(a);
    case kTan: return std::tan(a);
    case kTanh: return std::tanh(a);
    case kErf: return std::erf(a);
    default: return std::erfc(a);
  }
  // clang-format on
}

// Whether C's Annex F fixes this finite result.
bool is_fixed(Function function, Wide a, Wide b, Wide value) {
  using enum Function;
  if (value != 0 && std::abs(value) != 1) return false;
  const auto is_special = [](Wide x) { return x == 0 || !std::isfinite(x); };
  const bool takes_two = function == kDiv || function == kAtan2 || function == kPow;
  const bool is_unit = a == 1 && (function == kLog || function == kLog2 || function == kPow);
  return is_unit || is_special(a) || (takes_two && is_special(b));
}

}  // namespace

Wide Range::value() const {
  if (has_finite()) return low;
  return also == Doubt::kPlusInfinity    ? HUGE_VALL
         : also == Doubt::kMinusInfinity ? -HUGE_VALL
                                         : NAN;
}

Interval Range::interval() const {
  if (!has_finite()) {
    const Wide centre = (also & Doubt::kPlusInfinity) != 0    ? HUGE_VALL
                        : (also & Doubt::kMinusInfinity) != 0 ? -HUGE_VALL
                                                              : NAN;
    return {{.also = std::has_single_bit(also) && also != Doubt::kAnyFinite ? 0 : also}, centre};
  }
  const Wide centre = (low + high) / 2;
  const Wide radius = std::max(high - centre, centre - low);
  return {{.radius = radius, .also = also, .slack = radius > 0.5 && radius >= std::abs(centre)},
          centre};
}

Range operator-(const Range& x) {
  Range negated = x;
  if (x.has_finite()) std::tie(negated.low, negated.high) = std::pair(-x.high, -x.low);
  if (std::has_single_bit(x.also & kInfinities)) negated.also ^= kInfinities;
  return negated;
}

Range exactly(Wide (*function)(Wide), const Range& x) {
  const Range seen = x.in->rounded(x);
  Range result{};
  result.in = x.in;
  result.also = seen.also & Doubt::kAnyFinite;
  for_each_end(seen, [&](Wide value) { result.include(function(value)); });
  result.is_rounded = true;
  return result;
}

Calculator::Calculator(const Evaluator& evaluator, DType real, bool is_composite)
    : step(evaluator.arithmetic(real).compute),
      has_doubts_(evaluator.has_doubts()),
      is_precise_(evaluator.is_precise()),
      is_composite_(is_composite) {
  zero_.is_rounded = true;
  for (size_t i = 0; i < budgets_.size(); ++i)
    budgets_[i] = evaluator.keys().budget_of(static_cast<Function>(i));
  if (!is_composite) return;
  Budget& division = budgets_[static_cast<size_t>(Function::kDiv)];
  division.ulps = std::max(division.ulps, budget(Function::kReciprocal).ulps) +
                  (step.may_round_inward ? 1 : 0.5);
  division.absolute = std::max(division.absolute, budget(Function::kReciprocal).absolute);
}

bool Calculator::holds(Wide value) const {
  const auto narrow = static_cast<double>(value);
  if (narrow != value || value == 0) return value == 0;
  const Wide quantum = lowest_bit_of(narrow);
  const Wide magnitude = std::abs(value);
  return magnitude <= step.largest && magnitude <= quantum * power_of_two(step.precision) &&
         (step.may_flush ? magnitude : quantum) >= step.finest;
}

Range Calculator::rounded(const Range& given, int times) const {
  Range x = given;
  x.in = this;
  if (!has_doubts_ || (x.is_rounded && times == 1)) return x;
  x.is_rounded = true;
  unsigned overflows = step.keeps_infinity() ? 0 : x.also & kInfinities;
  if (x.has_finite() && !(x.low == x.high && (times == 1 ? holds(x.low) : x.low == 0))) {
    const Wide relative = times == 1 ? step.unit : growth(step.unit, times);
    const Wide normal = step.may_flush ? step.finest : step.finest * power_of_two(step.precision);
    const auto error = [&](Wide end) {
      return relative * std::abs(end) + (std::abs(end) < normal ? times * step.underflow : 0);
    };
    // No rounding crosses zero.
    x.low = x.low >= 0 ? std::max<Wide>(x.low - error(x.low), 0) : x.low - error(x.low);
    x.high = x.high <= 0 ? std::min<Wide>(x.high + error(x.high), 0) : x.high + error(x.high);
    if (x.high > step.largest) overflows |= Doubt::kPlusInfinity;
    if (x.low < -step.largest) overflows |= Doubt::kMinusInfinity;
  }
  if (overflows == 0) return x;
  x.also |= overflows | (step.may_overflow_to_nan ? Doubt::kNan : 0U);
  if (!step.may_saturate && !step.may_round_inward) return x;
  if ((overflows & Doubt::kPlusInfinity) != 0) x.include(step.largest);
  if ((overflows & Doubt::kMinusInfinity) != 0) x.include(-step.largest);
  return x;
}

Range Calculator::add(const Range& a, const Range& b) const {
  return over_ends(*this, a, b, [&](Wide x, Wide y) {
    const Wide sum = x + y;
    if (!std::isfinite(sum) || (sum - x == y && sum - y == x)) return Range(sum);
    return has_doubts_   ? about(sum, false)
           : is_precise_ ? Range((Precise(x) + y).wide())
                         : Range(sum);
  });
}

Range Calculator::multiply(const Range& a, const Range& b) const {
  Range result = over_ends(*this, a, b, [&](Wide x, Wide y) {
    const Wide product = x * y;
    if (!has_doubts_) return Range(is_precise_ ? (Precise(x) * y).wide() : product);
    if (step.precision < 32 || product == 0) return Range(product);
    const Wide quantum =
        Wide{lowest_bit_of(static_cast<double>(x))} * lowest_bit_of(static_cast<double>(y));
    return about(product, std::abs(product) * kOwnUnit <= quantum);
  });
  if ((spans_zero(a) && (b.also & kInfinities) != 0) ||
      (spans_zero(b) && (a.also & kInfinities) != 0))
    result.also |= Doubt::kNan;
  return result;
}

Wide Calculator::exact(Function function, Wide a, Wide b) const {
  using enum Function;
  const bool fits_double = step.precision < 32 && function > kReciprocal;
  const Wide value = is_precise_ ? Precise(a).apply(function, b).wide()
                     : fits_double
                         ? in_hardware(function, static_cast<double>(a), static_cast<double>(b))
                         : in_hardware(function, a, b);
  if (std::isfinite(value)) return std::clamp(value, -kBeyond, kBeyond);
  const bool may_be_beyond = function == kExp || function == kExpm1 || function == kPow;
  const bool is_beyond =
      may_be_beyond && std::isinf(value) && std::isfinite(a) && std::isfinite(b) && a != 0;
  return is_beyond ? std::copysign(kBeyond, value) : value;
}

Wide Calculator::last_place(Wide value) const {
  const Wide magnitude = std::abs(value);
  const double epsilon = power_of_two(1 - step.precision);
  constexpr uint64_t kExponent = uint64_t{0x7ff} << 52;
  const Wide binade =
      is_composite_ || magnitude > 0x1p1023
          ? magnitude
          : std::bit_cast<double>(std::bit_cast<uint64_t>(static_cast<double>(magnitude)) &
                                  kExponent);
  return std::max(binade * epsilon, step.may_flush ? step.finest * epsilon : step.finest);
}

Wide Calculator::relative_error(Function function) const {
  return shifted(Wide{budget(function).ulps} - 0.5, 1 - step.precision) + step.unit;
}

// The rounding that follows supplies the last half unit of the budget.
[[gnu::flatten]] Range Calculator::within_budget(Function function, Wide a, Wide b) const {
  Wide value = exact(function, a, b);
  const auto [ulps, absolute] = budget(function);
  if (!has_doubts_ || !std::isfinite(value) || (absolute == 0 && is_fixed(function, a, b, value)))
    return value;
  const Wide place = last_place(value);
  Wide radius = std::max<Wide>((ulps - 0.5) * place, absolute);
  // Below a power of two that rounding supplies only a quarter.
  if (radius > 0 && !is_composite_ && last_place(std::abs(value) - radius - place / 4) < place)
    radius += place / 4;
  // The hardware's own error could decide so tight a budget, but only beside a tie.
  const auto is_near_tie = [&](Wide end) {
    // Just below a power of two the places are half as long.
    const Wide places =
        end / place *
        (std::abs(end) < shifted(place, step.precision - 1) && place > step.finest ? 2 : 1);
    return std::abs(places - std::floor(places) - 0.5) < 0x1p-7;
  };
  if (ulps < 2 && !is_precise_ && (is_near_tie(value - radius) || is_near_tie(value + radius))) {
    value = std::clamp(Precise(a).apply(function, b).wide(), -kBeyond, kBeyond);
  }
  // tanh(100) is 1 in any scalar here, but a directed rounding knows that it is less.
  const bool is_algebraic = function <= Function::kRsqrt || function == Function::kSqrt;
  if (step.may_round_inward && !is_algebraic) radius = std::max(radius, std::abs(value) * kOwnUnit);
  return Range::around(value, radius);
}

Range Calculator::apply(Function function, const Range& a, const Range& b) const {
  Range result =
      over_ends(*this, a, b, [&](Wide x, Wide y) { return within_budget(function, x, y); });
  if (function == Function::kDiv && spans_zero(rounded(b))) result.also = kAnything;
  return result;
}

Range Calculator::either(Range first, const Range& second) const {
  if (!has_doubts_) return first;
  first.include(second);
  first.in = this;
  first.is_rounded = first.is_rounded && second.is_rounded;
  return first;
}

Range Calculator::or_declared(Function composite, const Range& forms, Wide exact) const {
  const auto [ulps, absolute] = budget(composite);
  if (!std::isfinite(exact)) return forms;
  const Wide radius = std::max<Wide>(ulps * last_place(exact), absolute);
  return either(either(forms, exact - radius), exact + radius);
}

Elements::Elements(DType dtype, Shape shape) : dtype_(dtype), shape_(std::move(shape)) {
  centres_.reserve(element_count(shape_));
}

void Elements::add(const Interval& interval) {
  if (!interval.is_none() && doubts_.empty()) {
    doubts_.reserve(centres_.capacity());
    doubts_.resize(centres_.size());
  }
  if (!interval.is_none() || !doubts_.empty()) doubts_.push_back(interval);
  centres_.push_back(interval.centre);
}

Enclosure Elements::enclosure() && {
  if (!is_real(dtype_) && doubts_.empty()) {
    return Tensor::of_integers(dtype_, shape_, {centres_.begin(), centres_.end()});
  }
  return {dtype_, std::move(shape_), std::move(centres_), std::move(doubts_)};
}

}  // namespace opconform
