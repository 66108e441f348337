// The rules that rest on an op's own formula, run at the ends of its operands' intervals.
#include <algorithm>

#include "reference/enclosure/positions.hpp"
#include "reference/enclosure/range.hpp"
#include "reference/graph/rules.hpp"

namespace opconform::graph {
namespace {

using enum DType;

// All that one result of some calls may be, on every route.
class Hull {
 public:
  void include(const Enclosure& result, Wide radius_scale) {
    if (ranges_.empty()) {
      dtype_ = result.dtype();
      shape_ = result.shape();
      ranges_.resize(result.size());
    }
    for_each_centre<Wide>(result, [&](int64_t i, Wide centre) {
      const Doubt doubt = result.doubts().empty() ? Doubt{} : result.doubts()[i];
      ranges_[i].include(centre - radius_scale * doubt.radius);
      ranges_[i].include(centre + radius_scale * doubt.radius);
      if (doubt.also != 0) ranges_[i].also = kAnything;
    });
  }

  Bounded bounded(const Contract& contract) const {
    Tensor centres(is_real(dtype_) ? kFloat64 : dtype_, shape_);
    Tensor errors(kFloat64, shape_);
    bool is_stored = true;
    for (int64_t i = 0; i < errors.size(); ++i) {
      const Range& range = ranges_[i];
      double& error = doubles(errors)[i];
      if (range.also != 0 && (range.has_finite() || !std::has_single_bit(range.also))) {
        error = HUGE_VAL;
      } else if (!is_real(dtype_)) {
        centres.set_integer(i, static_cast<int64_t>(range.low));
        error = range.low == range.high ? 0 : HUGE_VAL;
      } else if (range.also != 0) {
        doubles(centres)[i] = static_cast<double>(range.value());
      } else {
        const double centre = doubles(centres)[i] =
            static_cast<double>((range.low + range.high) / 2);
        error =
            round_to(kFloat64, std::max(range.high - centre, centre - range.low), Direction::kUp);
        is_stored = is_stored && error == 0 && round_to(dtype_, centre) == centre;
      }
    }
    Bounded value = Bounded::sealed(dtype_, std::move(centres), std::move(errors));
    if (!is_stored) {
      value.terms.compute(Arithmetic(dtype_, contract));
      value.terms.round(step_in(dtype_, contract));
    }
    value.settle();
    return value;
  }

 private:
  DType dtype_ = kFloat32;
  Shape shape_;
  std::vector<Range> ranges_;
};

// A formula's radius is doubled. That covers a backend whose operand lies between two that were
// tried, in the next binade, and the error of the hardware floats that the formula runs in.
std::vector<Bounded> over_calls(const std::vector<Call>& calls, const Contract& contract) {
  const Signature& signature = signature_named(calls[0].op);
  std::vector<Hull> hulls(signature.outputs.size());
  for (const Call& call : calls) {
    for (int route = 0, forks = 0; route <= forks; ++route) {
      Evaluator in(contract, false, route);
      const std::vector<Enclosure> results = signature.formula(in, call, contract.index_type());
      for (size_t r = 0; r < results.size(); ++r) hulls[r].include(in.written(results[r]), 2);
      if (route == 0) forks = in.forks;
    }
  }
  std::vector<Bounded> results;
  for (const Hull& hull : hulls) results.push_back(hull.bounded(contract));
  return results;
}

// The operand's values at one end, rounded outward to its type, with so many further roundings.
Tensor end_of(const Bounded& operand, Direction direction, double roundings) {
  if (!is_real(operand.dtype)) return operand.centre;
  const double unit = std::ldexp(roundings, -format_of(operand.dtype).precision);
  const double sign = direction == Direction::kUp ? 1 : -1;
  Tensor ends = operand.radii();
  for (int64_t i = 0; i < ends.size(); ++i) {
    double& end = doubles(ends)[i];
    const Wide reach = std::isinf(end) ? 0 : end + unit * doubles(operand.magnitude)[i];
    end = round_to(operand.dtype, doubles(operand.centre)[i] + sign * reach, direction);
  }
  return ends.as(operand.dtype);
}

Call corner(const Application& at, Direction of_first, Direction of_others, double roundings) {
  const std::string& first = signature_named(at.node.op).inputs[0].name;
  return at.call([&](const Input& input, const Bounded& operand) {
    return input.name == first ? end_of(operand, of_first, roundings)
                               : end_of(operand, of_others, 0);
  });
}

// The result may be anything wherever `radii`, which broadcasts to it, is at least `least`.
void give_up(Bounded& result, Tensor radii, double least) {
  for (double& radius : doubles(radii)) radius = radius >= least ? HUGE_VAL : 0;
  result.error = zipped(result.error, radii, [](double a, double b) { return a + b; });
  result.settle();
}

// A parameter along one axis does not broadcast as the operands do.
bool broadcasts(const Application& at, const std::string& parameter) {
  const Signature& signature = signature_named(at.node.op);
  return signature.is_elementwise &&
         std::ranges::find(signature.inputs, parameter, &Input::name)->role == Input::Role::kPlain;
}

void give_up_beside(Bounded& result, const Application& at, double least_radius) {
  for (const auto& [parameter, operand] : at.operands) {
    Tensor radii = operand->radii();
    if (radii.size() == 0) continue;
    const bool is_apart = broadcasts(at, parameter);
    if (!is_apart) radii = Tensor::of_reals(kFloat64, {}, {std::ranges::max(doubles(radii))});
    give_up(result, std::move(radii), least_radius);
  }
}

constexpr double kAnyRadius = std::numeric_limits<double>::denorm_min();

}  // namespace

// One further rounding of the operand covers a sum that is moved into the function, or out of it.
Bounded mapped(const Application& at, double slope_at_bends) {
  using enum Direction;
  std::vector<Call> corners{corner(at, kDown, kDown, 1), corner(at, kUp, kUp, 1)};
  if (at.operands.size() > 1) {
    corners.insert(corners.end(), {corner(at, kDown, kUp, 1), corner(at, kUp, kDown, 1)});
  }
  Bounded result = std::move(over_calls(corners, at.contract)[0]);
  const Tensor low = std::get<Tensor>(corners[0].args[0].value).as(kFloat64);
  const Tensor high = std::get<Tensor>(corners[1].args[0].value).as(kFloat64);
  Tensor bends = zipped(high, low, [](double a, double b) { return a > b ? a - b : 0; });
  for (double& bend : doubles(bends)) bend *= slope_at_bends;
  result.error = zipped(result.error, bends, [](double a, double b) { return a + b; });
  // Graphs do not keep the sign of a zero, which decides that of a pole. An infinity is
  // a pole too, since a quotient may be scaled above and below.
  if (at.node.op == "reciprocal" || at.node.op == "rsqrt" || at.node.op == "pow") {
    give_up(
        result,
        zipped(low, high,
               [](double a, double b) { return (a <= 0 && b >= 0) || std::isinf(a) ? 1.0 : 0; }),
        1);
  }
  // Outside its domain, a function may still be cancelled against its inverse. And e^x
  // may be e^(x - m) e^m, which is NaN at infinity.
  give_up(result,
          zipped(low, result.centre,
                 [](double x, double y) {
                   return !std::isnan(x) && (std::isnan(y) || (std::isinf(x) && std::isinf(y)))
                              ? 1.0
                              : 0;
                 }),
          1);
  // A negative base has a power only at whole exponents.
  if (at.node.op == "pow") {
    give_up(result, zipped(low, at["b"].radii(), [](double a, double b) { return a < 0 ? b : 0; }),
            kAnyRadius);
  }
  give_up_beside(result, at, HUGE_VAL);
  return result;
}

Bounded stepped(const Application& at) {
  using enum Direction;
  Bounded result =
      std::move(over_calls({corner(at, kDown, kUp, 0), corner(at, kUp, kDown, 0)}, at.contract)[0]);
  give_up_beside(result, at, HUGE_VAL);
  return result;
}

std::vector<Bounded> exactly(const Application& at) {
  const Call call = at.stored_call();
  std::vector<Bounded> results = over_calls({call}, at.contract);
  for (Bounded& result : results) give_up_beside(result, at, kAnyRadius);
  const Signature& signature = signature_named(at.node.op);
  if (signature.has_free_ties && signature.has_free_ties(call)) {
    give_up(results.back(), Tensor(kFloat64, {}), 0);
  }
  return results;
}

Bounded with_own_error(Bounded result, const Application& at) {
  const Bounded own = std::move(over_calls({at.stored_call()}, at.contract)[0]);
  result.error = zipped(result.error, own.error, [](double a, double b) { return a + b; });
  result.settle();
  return result;
}

}  // namespace opconform::graph
