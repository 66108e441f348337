// The primitives that change one element at a time: conversions, stores and narrowed operands.
#include <algorithm>

#include "reference/enclosure/evaluator.hpp"

namespace opconform {
namespace {

// The doubts of x after widen(centre, doubt) on each element that is not certain to be kept.
template <class Keeps, class Widen>
std::vector<Doubt> doubts_after(const Enclosure& x, Keeps keeps, Widen widen) {
  std::vector<Doubt> doubts = x.doubts();
  const bool is_certain = doubts.empty();
  const auto visit = [&](int64_t flat, auto centre) {
    const auto as_double = static_cast<double>(centre);
    if (as_double == centre && (is_certain || doubts[flat].radius == 0) && keeps(as_double)) return;
    if (std::isnan(centre)) return;
    Doubt doubt = is_certain ? Doubt{} : doubts[flat];
    widen(centre, doubt);
    if (doubt.is_none()) return;
    if (doubts.empty()) doubts.resize(x.size());
    doubts[flat] = doubt;
  };
  if (x.tensor() != nullptr && x.tensor()->dtype() != DType::kInt64) {
    for_each_centre<double>(x, visit);
  } else {
    for_each_centre<Wide>(x, visit);
  }
  return doubts;
}

// An optional conversion keeps its centre, and any other moves it to the nearest value of the type.
class Conversion {
 public:
  Conversion(DType from, DType to, bool is_optional, const Contract& contract)
      : to_(to),
        step_(step_in(to, contract)),
        is_optional_(is_optional),
        keeps_infinity_(from == to || step_.keeps_infinity()),
        flush_below_(std::max(flush_threshold(from, contract), flush_threshold(to, contract))) {}

  bool keeps(double value) const {
    if (std::isinf(value)) return keeps_infinity_;
    return value == 0 || (round_to(to_, value) == value && std::abs(value) >= flush_below_);
  }

  void widen(Wide value, Doubt& doubt) const {
    const auto as_double = static_cast<double>(value);
    const double nearest =
        as_double == value ? round_to(to_, as_double) : round_to(to_, value, Direction::kNearest);
    const Wide centre = is_optional_ ? value : nearest;
    const Wide reach = std::abs(value) + doubt.radius;
    bool overflows = std::isinf(nearest) && !keeps_infinity_;
    Wide furthest = 0;
    const auto admit = [&](Wide other) {
      if (other == centre) return;
      overflows = overflows || std::isinf(other - centre);
      if (std::isfinite(other - centre)) furthest = std::max(furthest, std::abs(other - centre));
    };
    admit(nearest);
    if (doubt.radius > 0) {
      doubt.allow_overflow(value + doubt.radius > step_.largest,
                           value - doubt.radius < -step_.largest, step_);
      doubt.radius += step_.unit * reach + step_.underflow + (is_optional_ ? 0 : furthest);
    } else {
      admit_other_roundings(value, admit);
      doubt.radius = furthest;
    }
    doubt.quantum = 0;
    if (!overflows) return;
    doubt.allow_overflow(value > 0, value < 0, step_);
    if (!is_optional_) doubt.also |= Doubt::kAnyFinite;
  }

 private:
  void admit_other_roundings(Wide value, const auto& admit) const {
    if (step_.may_round_inward) {
      admit(round_to(to_, value, Direction::kDown));
      admit(round_to(to_, value, Direction::kUp));
    }
    // Libraries reach a narrow type by way of float64, of float32, or of both.
    const auto as_double = static_cast<double>(value);
    admit(round_to(to_, as_double));
    if (to_ != DType::kFloat64) {
      admit(round_to(to_, double{static_cast<float>(value)}));
      admit(round_to(to_, double{static_cast<float>(as_double)}));
    }
    if (std::abs(value) < flush_below_) admit(0);
  }

  DType to_;
  Step step_;
  bool is_optional_;
  bool keeps_infinity_;
  double flush_below_;
};

// The bools or integers that the values of an interval convert to.
Interval truncated(const Interval& real, DType dtype) {
  Wide low = std::trunc(real.centre - real.radius);
  Wide high = std::trunc(real.centre + real.radius);
  if (dtype == DType::kBool) {
    low = std::abs(real.centre) <= real.radius || (real.also & Doubt::kAnyFinite) != 0 ? 0 : 1;
    high = real.centre == 0 && real.radius == 0 ? 0 : 1;
  } else if (real.also != 0 || !converts_to(dtype, low) || !converts_to(dtype, high)) {
    return {{.also = Doubt::kAnyFinite}};
  }
  return {{.radius = (high - low) / 2}, (low + high) / 2};
}

}  // namespace

Enclosure Evaluator::converted(const Enclosure& x, DType real, bool is_optional) const {
  const bool is_same = x.tensor() != nullptr && x.dtype() == real;
  const Enclosure centres = is_optional || is_same ? x : Enclosure(x.tensor()->as(real));
  // Every real type holds every byte.
  if (!has_doubts_ || (size_of(x.dtype()) == 1 && !is_real(x.dtype())) ||
      (is_same && flush_threshold(real, contract_) == 0)) {
    return centres;
  }
  const Conversion conversion(x.dtype(), real, is_optional, contract_);
  const auto keeps = [&](double value) { return conversion.keeps(value); };
  const auto widen = [&](Wide value, Doubt& doubt) { conversion.widen(value, doubt); };
  return centres.with(centres.dtype(), doubts_after(x, keeps, widen));
}

Enclosure Evaluator::cast(const Enclosure& x, DType dtype) const {
  if (!is_real(dtype)) return x.tensor()->as(dtype);
  const bool is_held_apart = held_type(x.dtype(), contract_) != x.dtype() && x.dtype() != dtype;
  return converted(is_held_apart ? read(x) : x, dtype, false);
}

Enclosure Evaluator::may_store(const Enclosure& x, DType real) const {
  return converted(x, held_type(real, contract_), true);
}

Enclosure Evaluator::read(const Enclosure& input) const {
  return is_real(input.dtype()) ? may_store(input, input.dtype()) : input;
}

Enclosure Evaluator::written(const Enclosure& result) const {
  const DType held = held_type(result.dtype(), contract_);
  return held == result.dtype() ? result : may_store(result, held);
}

Enclosure Evaluator::converted_last(const Enclosure& sums, DType dtype) const {
  if (!is_real(sums.dtype())) return cast(sums, dtype);
  // float64 may reach a 16-bit type by way of float32.
  const bool has_detour = sums.dtype() == DType::kFloat64 && size_of(dtype) == 2;
  const Enclosure stored = may_store(sums, has_detour ? DType::kFloat32 : sums.dtype());
  if (is_real(dtype)) return stored.with(dtype, stored.doubts());
  std::vector<Wide> centres;
  std::vector<Doubt> doubts;
  for (const Interval& sum : stored.intervals()) {
    const Interval integers = truncated(sum, dtype);
    centres.push_back(integers.centre);
    doubts.push_back(integers);
  }
  return {dtype, sums.shape(), std::move(centres), std::move(doubts)};
}

Enclosure Evaluator::narrowed(const Enclosure& x, DType real) const {
  const std::optional<Narrowing> narrowing = arithmetic(real).narrowing;
  if (!narrowing) return x;
  const auto keeps = [&](double value) {
    return narrowing->holds_exactly(std::abs(value), lowest_bit_of(value));
  };
  const auto widen = [&](Wide value, Doubt& doubt) {
    const Wide reach = std::abs(value) + doubt.radius;
    // A split subtracts an infinity from itself.
    if (narrowing->addends > 1 && reach > narrowing->largest) doubt.also |= Doubt::kNan;
    if (std::isinf(value) && narrowing->keeps_infinity()) return;
    if (!narrowing->holds_exactly(std::abs(value), doubt.quantum)) doubt.quantum = 0;
    if (std::isfinite(value)) doubt.radius += narrowing->unit * reach + narrowing->underflow;
    if (reach > narrowing->largest) doubt.allow_overflow(value > 0, value < 0, *narrowing);
  };
  return x.with(x.dtype(), doubts_after(x, keeps, widen));
}

// A matrix unit aligns up to 32 products by the sums of their operands' exponents, and a subnormal
// has the exponent of the smallest normal (docs/method/function-bounds.md).
Enclosure Evaluator::aligned(const Enclosure& x, DType real) const {
  const Arithmetic in = arithmetic(real);
  if (!in.adder_truncates || x.tensor() == nullptr || !is_real(x.dtype())) return x;
  const Format& half = format_of(DType::kFloat16);
  const bool is_halved = in.held == DType::kFloat16 || in.multiply.largest == half.largest;
  const double normal =
      std::max(format_of(x.dtype()).smallest_normal, is_halved ? half.smallest_normal : 0);
  const auto keeps = [&](double value) { return value == 0 || std::abs(value) >= normal; };
  const auto widen = [&](Wide value, Doubt& doubt) {
    if (keeps(static_cast<double>(value))) return;
    doubt.radius += 32 * in.add.unit * normal;
    doubt.quantum = 0;
  };
  return x.with(x.dtype(), doubts_after(x, keeps, widen));
}

Enclosure Evaluator::without_nan(const Tensor& x) {
  if (!is_real(x.dtype())) return x;
  std::optional<Tensor> copy;
  for_each_centre<double>(x, [&](int64_t flat, double value) {
    if (!std::isnan(value)) return;
    if (!copy) copy = x;
    copy->set_real(flat, 0);
  });
  return copy ? Enclosure(std::move(*copy)) : Enclosure(x);
}

bool converts_to(DType integer, Wide value) {
  const auto [least, greatest] = row_of(integer).limits;
  return value > Wide(least) - 1 && value < Wide(greatest) + 1;
}

}  // namespace opconform
