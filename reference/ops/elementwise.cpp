// The ops whose each result comes from one element of each input.
#include <algorithm>

#include "reference/enclosure/map.hpp"
#include "reference/errors.hpp"
#include "reference/ops/ops.hpp"

namespace opconform::ops {
namespace {

using namespace input;
using enum Function;
using Real = Range (*)(const Range* x);

// The call's tensors, in order.
std::vector<const Tensor*> tensors_of(const Call& call) {
  std::vector<const Tensor*> tensors;
  for (const Argument& argument : call.args) {
    if (const auto* tensor = std::get_if<Tensor>(&argument.value)) tensors.push_back(tensor);
  }
  return tensors;
}

Signature pointwise(std::string name, std::vector<Input> inputs, std::vector<DType> dtypes,
                    Formula formula) {
  return {.name = std::move(name),
          .inputs = std::move(inputs),
          .dtypes = std::move(dtypes),
          .fold = Fold::kElements,
          .formula = std::move(formula),
          .is_elementwise = true};
}

enum Habit : unsigned { kSelects = 0, kComputes = 1, kFixesZeros = 2, kGivesBool = 4 };

// It takes real types if it has `real`, and integers if it has `integer`.
Signature op(std::string name, std::vector<Input> inputs, unsigned habits, Real real,
             IntegerMap integer = nullptr, bool takes_bool = false) {
  std::vector<DType> dtypes = real != nullptr ? real_dtypes() : std::vector<DType>{};
  if (integer != nullptr) dtypes = dtypes + integer_dtypes();
  if (takes_bool) dtypes = dtypes + std::vector{DType::kBool};
  Signature signature = pointwise(
      std::move(name), std::move(inputs), dtypes,
      [=](Evaluator& in, const Call& call, DType) -> Results {
        const std::vector<const Tensor*> tensors = tensors_of(call);
        const DType dtype = tensors[0]->dtype();
        const DType result = (habits & kGivesBool) != 0 ? DType::kBool : dtype;
        if (!is_real(dtype)) return {map_integers(tensors, result, integer)};
        return {map(in, tensors, {result, dtype, false, (habits & kComputes) != 0}, real)};
      });
  signature.fixes_zeros = (habits & kFixesZeros) != 0;
  return signature;
}

std::vector<Input> one() { return {data("x", "~")}; }
std::vector<Input> two(Holds second = Holds::kAnything) {
  return {data("a", "~"), data("b", "~").holding(second)};
}

template <Function kFunction>
Signature function_op(std::vector<Input> inputs = one()) {
  Signature signature = op(
      std::string(row_of(kFunction).name), std::move(inputs), kComputes | kFixesZeros,
      [](const Range* x) { return x->in->apply(kFunction, x[0], x[1].in != nullptr ? x[1] : 0); });
  signature.function = kFunction;
  return signature;
}

template <class Compare>
Signature comparison(std::string name) {
  return op(
      std::move(name), two(), kGivesBool,
      [](const Range* x) { return Range(Compare()(x[0].value(), x[1].value())); },
      [](const int64_t* x) -> int64_t { return Compare()(x[0], x[1]); }, true);
}

template <class Operation>
int64_t wrapping(const int64_t* x) {
  return static_cast<int64_t>(
      Operation()(static_cast<uint64_t>(x[0]), static_cast<uint64_t>(x[1])));
}

int64_t negated(const int64_t* x) { return static_cast<int64_t>(-static_cast<uint64_t>(*x)); }
bool is_nan(const Range& x) { return !x.has_finite() && std::isnan(x.value()); }
// NaN wins.
Range larger(const Range& a, const Range& b) { return is_nan(a) || a.value() > b.value() ? a : b; }
Range smaller(const Range& a, const Range& b) { return is_nan(a) || a.value() < b.value() ? a : b; }

Range sign_of(const Range* x) {
  return is_nan(*x) ? either(*x, 0) : Range((x->value() > 0) - (x->value() < 0));
}

// Where the budget reaches across one whole number, the true quotient's floor or the other.
template <bool kIsOther>
Range floor_of(const Range* x) {
  Range floors = exactly(floorl, x[0] / x[1]);
  if (floors.also != 0 || floors.high - floors.low != 1) return floors;
  const bool is_low = (floorl(x[0].value() / x[1].value()) <= floors.low) != kIsOther;
  floors.low = floors.high = is_low ? floors.low : floors.high;
  return floors;
}

template <bool kIsOther>
Range floored_quotient(const Range* x) {
  const Range floored = floor_of<kIsOther>(x);
  const Wide a = x[0].value();
  const Wide b = x[1].value();
  // Python works from the remainder, which makes a difference beside an infinity.
  if (std::isinf(a) && b != 0) return x->in->either(NAN, floored);
  return std::isinf(b) && a * b < 0 ? x->in->either(-1, floored) : floored;
}

// Hardware that flushes compares a subnormal as zero, and yet selects it with all its bits.
Range or_itself_if_tiny(const Range& tested, const Range& result) {
  const Step& step = tested.in->step;
  return step.may_flush && std::abs(tested.value()) < step.finest ? either(result, tested) : result;
}

template <bool kIsOther>
Range remainder_of(const Range* x) {
  const Wide b = x[1].value();
  const Wide truncated = std::fmod(x[0].value(), b);
  const Range rest(truncated, x->in);
  const Range exact = truncated != 0 && (truncated < 0) != (b < 0)
                          ? or_itself_if_tiny(rest, x[1] + truncated)
                          : rest;
  if (std::isnan(truncated)) return exact;
  const Range by_floor = x[0] - x[1] * floor_of<kIsOther>(x);
  return kIsOther ? by_floor : either(exact, by_floor);
}

int64_t floored_integers(const int64_t* x) {
  return x[0] / x[1] - (x[0] % x[1] != 0 && (x[0] < 0) != (x[1] < 0));
}

int64_t integer_remainder(const int64_t* x) {
  const int64_t rest = x[0] % x[1];
  return rest != 0 && (rest < 0) != (x[1] < 0) ? rest + x[1] : rest;
}

Signature dividing(const char* name, Real real, Real by_other_floor, IntegerMap integer) {
  Signature signature = op(name, two(Holds::kDivisors), kComputes, real, integer);
  signature.formula = [first = signature.formula,
                       other = op(name, {}, kComputes, by_other_floor, integer).formula](
                          Evaluator& in, const Call& call, DType index_type) {
    return (in.takes_other_way() ? other : first)(in, call, index_type);
  };
  signature.require = [](const Call& call, const Extents&, DType) {
    const DType dtype = call.tensor("a").dtype();
    if (is_real(dtype)) return;
    const Tensor lowest = Tensor::of_integers(dtype, {}, {limits_of(dtype).first});
    const Tensor overflows =
        map_integers({&call.tensor("a"), &call.tensor("b"), &lowest}, DType::kBool,
                     [](const int64_t* x) -> int64_t { return x[0] == x[2] && x[1] == -1; });
    require_specified(std::ranges::count(overflows.bytes(), std::byte{1}) == 0,
                      "the lowest integer is divided by -1");
  };
  return signature;
}

// Within a composite it may be exp2 of a product with log2(e).
Range exp(const Range& x) { return x.in->apply(kExp, x.in->rounded(x.in->rounded(x), 2)); }

// A function may err by so much however small its result, whichever form it has a part in.
Range with_underflow(Range result, const Range& x) {
  const Calculator& in = *x.in;
  if (!in.has_doubts() || !result.has_finite() || x.value() == 0) return result;
  const Wide error = (in.budget(kExp).ulps + in.budget(kDiv).ulps) * in.last_place(0) +
                     in.budget(kExp).absolute + in.budget(kDiv).absolute;
  result.include(result.low - error);
  result.include(result.high + error);
  return result;
}

// Two more roundings cover e^x / (1 + e^x) and 1 - sigmoid(-x) on the side where each is stable.
Range sigmoid(const Range& x) {
  const Calculator& in = *x.in;
  Range forms = with_underflow(in.rounded(1 / (1 + exp(-x)), 2), x);
  if (in.budget(kTanh).absolute > 0) forms = either(forms, 0.5 + 0.5 * in.apply(kTanh, 0.5 * x));
  const Budget declared = in.budget(kSigmoid);
  if ((declared.ulps == 0 && declared.absolute == 0) || !x.has_finite()) return forms;
  for (const Wide end : {x.low, x.high})
    forms = in.or_declared(kSigmoid, forms, 1 / (1 + in.exact(kExp, -end)));
  return forms;
}

// At -inf the product of an infinity and a zero is NaN, and its limit is zero.
Range gated(const Range& x, const Range& forms) {
  return x.also == Doubt::kMinusInfinity ? x.in->either(0, NAN) : with_underflow(forms, x);
}

Range gelu(const Range& x) {
  const Range scaled = x.in->rounded(x / std::sqrt(2.0L), 2);
  return gated(x, either(x * (0.5 * x.in->apply(kErfc, -scaled)),
                         x.in->rounded(0.5 * x * (1 + x.in->apply(kErf, scaled)), 2)));
}

Range gelu_by_tanh(const Range& x) {
  const Range inner = x.in->rounded(0.7978845608028653558799L * (x + 0.044715L * (x * x * x)), 3);
  return gated(x, either(x * sigmoid(2 * inner),
                         x.in->rounded(0.5 * x * (1 + x.in->apply(kTanh, inner)), 2)));
}

Range softplus(const Range& x) {
  const Calculator& in = *x.in;
  const Range positive = larger(x, 0);
  const Range small = exp(x.value() > 0 ? -x : x);
  const Range stable = positive + in.rounded(in.apply(kLog1p, small), 2);
  // The plain forms count where no error of the exponential could make it overflow.
  if (!(x.value() < std::log(static_cast<double>(in.step.largest)) - 0x1p-4)) return stable;
  return either(stable,
                in.rounded(either(in.apply(kLog, 1 + exp(x)), in.apply(kLog1p, exp(x))), 2));
}

Signature composite(Function name, std::vector<Input> inputs, RealMap (*forms_for)(const Call&)) {
  Signature signature =
      pointwise(std::string(row_of(name).name), std::move(inputs), real_dtypes(),
                [=](Evaluator& in, const Call& call, DType) -> Results {
                  const DType real = call.tensor("x").dtype();
                  const RealMap forms = forms_for(call);
                  const Budget declared = in.keys().budget_of(name);
                  if (declared.ulps == 0 && declared.absolute == 0)
                    return {map(in, tensors_of(call), {real, real, true}, forms)};
                  const Calculator exact(Evaluator::estimate(), real, true);
                  return {map(in, tensors_of(call), {real, real, true}, [&](const Range* x) {
                    const Range value(x->value(), &exact);
                    return x->in->or_declared(name, forms(x), forms(&value).value());
                  })};
                });
  signature.function = name;
  return signature;
}

template <Range (*kForms)(const Range&)>
RealMap plain(const Call&) {
  return [](const Range* x) { return kForms(*x); };
}

Range silu(const Range& x) { return gated(x, x * sigmoid(x)); }

RealMap elu(const Call& call) {
  return [alpha = call.get<double>("alpha")](const Range* x) {
    return x->value() > 0 ? *x : x->in->apply(kExpm1, *x) * alpha;
  };
}

Results where(Evaluator&, const Call& call, DType) {
  const Tensor& a = call.tensor("a");
  const Tensor& b = call.tensor("b");
  const Shape shape =
      broadcast_shape(call.tensor("condition").shape(), broadcast_shape(a.shape(), b.shape()));
  const std::vector<int64_t> condition = broadcast_to(call.tensor("condition"), shape).integers();
  const Positions in_b = broadcast_positions(b.shape(), shape);
  Positions chosen = broadcast_positions(a.shape(), shape);
  for (size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = condition[i] != 0 ? chosen[i] : a.size() + in_b[i];
  return {gathered(joined_elements({&a, &b}), shape, chosen)};
}

Signature clamp() {
  Signature signature = op(
      "clamp",
      {data("x", "~"), data("min", "~").or_none().with(&Input::instead_of, "max"),
       data("max", "~").or_none()},
      kSelects, [](const Range* x) { return smaller(larger(x[0], x[1]), x[2]); },
      [](const int64_t* x) { return std::min(std::max(x[0], x[1]), x[2]); });
  signature.require = [](const Call& call, const Extents&, DType) {
    require_valid(call.has("min") || call.has("max"), "min and max are both none");
  };
  signature.formula = [bounded = signature.formula](Evaluator& in, Call call, DType index_type) {
    const DType dtype = call.tensor("x").dtype();
    const auto end = [&](bool is_high) {
      if (is_real(dtype)) return Tensor::of_reals(dtype, {}, {is_high ? HUGE_VAL : -HUGE_VAL});
      return Tensor::of_integers(dtype, {},
                                 {is_high ? limits_of(dtype).second : limits_of(dtype).first});
    };
    if (!call.has("min")) call.at("min") = end(false);
    if (!call.has("max")) call.at("max") = end(true);
    return bounded(in, call, index_type);
  };
  return signature;
}

// C leaves open whether a signalling NaN is passed over, as a quiet one is in pow(NaN, 0).
Signature power() {
  Signature signature = function_op<kPow>(
      {data("a", "~").holding(Holds::kQuietNans), data("b", "~").holding(Holds::kQuietNans)});
  signature.require = [](const Call& call, const Extents&, DType) {
    for (const Tensor* tensor : tensors_of(call)) {
      const int quiet_bit = format_of(tensor->dtype()).precision - 2;
      for_each_centre<double>(*tensor, [&](int64_t flat, double value) {
        const std::byte byte = tensor->bytes()[flat * size_of(tensor->dtype()) + quiet_bit / 8];
        require_specified(
            !std::isnan(value) || (std::to_integer<int>(byte) >> quiet_bit % 8 & 1) != 0,
            "a NaN is signalling");
      });
    }
  };
  return signature;
}

Signature prelu() {
  Signature signature =
      op("prelu", {data("x", "*"), data("slope", "~")}, kComputes, [](const Range* x) {
        return x[0].value() >= 0 ? x[0] : or_itself_if_tiny(x[0], x[1] * x[0]);
      });
  signature.require = [](const Call& call, const Extents&, DType) {
    const Shape& shape = call.tensor("x").shape();
    require_valid(broadcast_shape(shape, call.tensor("slope").shape()) == shape,
                  "slope does not broadcast to x");
  };
  return signature;
}

Signature bitwise_not() {
  return pointwise("bitwise_not", one(), integer_dtypes() + std::vector{DType::kBool},
                   [](Evaluator&, const Call& call, DType) -> Results {
                     const Tensor& x = call.tensor("x");
                     const Tensor ones = Tensor::of_integers(x.dtype(), {}, {-1});
                     return {map_integers({&x, &ones}, x.dtype(), wrapping<std::bit_xor<>>)};
                   });
}

// The sign of a NaN is not kept by every conversion on the way.
Range with_sign(const Range* x) {
  const Range signed_value(std::copysign(x[0].value(), x[1].value()), x->in);
  return is_nan(x[1]) ? either(signed_value, -signed_value) : signed_value;
}

}  // namespace

Signatures elementwise() {
  constexpr unsigned kIeee = kComputes | kFixesZeros;
  Signature choice =
      pointwise("where", {side("condition", "~", {DType::kBool}), data("a", "~"), data("b", "~")},
                numbers_and_bool(), where);
  choice.fixes_zeros = true;
  // clang-format off
  return {
    op("abs", one(), kFixesZeros, [](auto* x) { return Range(std::abs(x->value())); }, [](auto* x) { return *x < 0 ? negated(x) : *x; }),
    op("neg", one(), kFixesZeros, [](auto* x) { return -*x; }, negated),
    op("sign", one(), kSelects, sign_of, [](auto* x) -> int64_t { return (*x > 0) - (*x < 0); }),
    op("relu", one(), kSelects, [](auto* x) { return larger(*x, 0); }, [](auto* x) { return std::max<int64_t>(*x, 0); }),
    op("floor", one(), kFixesZeros, [](auto* x) { return exactly(floorl, *x); }),
    op("ceil", one(), kFixesZeros, [](auto* x) { return exactly(ceill, *x); }),
    op("trunc", one(), kFixesZeros, [](auto* x) { return exactly(truncl, *x); }),
    op("round", one(), kFixesZeros, [](auto* x) { return exactly(rintl, *x); }),
    function_op<kSqrt>(), function_op<kRsqrt>(), function_op<kReciprocal>(), function_op<kExp>(),
    function_op<kExpm1>(), function_op<kLog>(), function_op<kLog2>(), function_op<kLog1p>(),
    function_op<kSin>(), function_op<kCos>(), function_op<kTan>(), function_op<kTanh>(), function_op<kErf>(),
    composite(kSigmoid, one(), plain<sigmoid>),
    composite(kSilu, one(), plain<silu>),
    composite(kSoftplus, one(), plain<softplus>),
    composite(kGelu, {data("x", "~"), word("approximate", {"none", "tanh"})}, [](const Call& call) {
      return call.get<std::string>("approximate") == "tanh" ? plain<gelu_by_tanh>(call) : plain<gelu>(call);
    }),
    composite(kElu, {data("x", "~"), number("alpha", {1, 1.6732632423543772, -0.5})}, elu),
    op("isnan", one(), kGivesBool, [](auto* x) { return Range(is_nan(*x)); }),
    op("isfinite", one(), kGivesBool, [](auto* x) { return Range(x->has_finite()); }),
    op("add", two(), kIeee, [](auto* x) { return x[0] + x[1]; }, wrapping<std::plus<>>),
    op("sub", two(), kIeee, [](auto* x) { return x[0] - x[1]; }, wrapping<std::minus<>>),
    op("mul", two(), kIeee, [](auto* x) { return x[0] * x[1]; }, wrapping<std::multiplies<>>),
    function_op<kDiv>(two()), power(), function_op<kAtan2>(two()),
    op("copysign", two(), kFixesZeros, with_sign),
    prelu(),
    op("bitwise_and", two(), kSelects, nullptr, wrapping<std::bit_and<>>, true),
    op("bitwise_or", two(), kSelects, nullptr, wrapping<std::bit_or<>>, true),
    op("bitwise_xor", two(), kSelects, nullptr, wrapping<std::bit_xor<>>, true),
    bitwise_not(),
    op("shift_left", two(Holds::kBitCounts), kSelects, nullptr, [](auto* x) { return x[0] << x[1]; }),
    op("shift_right", two(Holds::kBitCounts), kSelects, nullptr, [](auto* x) { return x[0] >> x[1]; }),
    op("maximum", two(), kSelects, [](auto* x) { return larger(x[0], x[1]); }, [](auto* x) { return std::max(x[0], x[1]); }),
    op("minimum", two(), kSelects, [](auto* x) { return smaller(x[0], x[1]); }, [](auto* x) { return std::min(x[0], x[1]); }),
    dividing("floor_divide", floored_quotient<false>, floored_quotient<true>, floored_integers),
    dividing("remainder", remainder_of<false>, remainder_of<true>, integer_remainder),
    comparison<std::equal_to<>>("eq"), comparison<std::not_equal_to<>>("ne"), comparison<std::less<>>("lt"),
    comparison<std::less_equal<>>("le"), comparison<std::greater<>>("gt"), comparison<std::greater_equal<>>("ge"),
    choice,
    clamp()};
  // clang-format on
}

}  // namespace opconform::ops
