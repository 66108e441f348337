// Correct functions, conversions, scans, scatters and sorts, written as real kernels are.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numbers>
#include <type_traits>

#include "impl/variants/sets/tensor_correct/widths.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

template <class T>
using Wide = std::conditional_t<std::is_same_v<T, float>, double, long double>;

// A library function that errs by nearly its whole budget, to a side that its argument decides.
template <class T>
struct Function {
  T operator()(T a, T b = 1) const {
    const Wide<T> truth = exact(a, b);
    const T nearest = truth;
    const auto is_special = [](T x) { return x == 0 || !std::isfinite(x); };
    if (is_special(a) || is_special(b) || is_special(nearest) || std::abs(nearest) == 1) {
      return nearest;
    }
    // At a power of two, this is the smaller of the two spacings.
    const T size = std::abs(nearest);
    const Wide<T> reach = Wide<T>(0.99) * ulps * (size - std::nextafter(size, T(0)));
    T far = mix(std::bit_cast<uint64_t>(double{a})) % 2 == 0 ? truth + reach : truth - reach;
    if (std::abs(far - truth) > reach) far = std::nextafter(far, nearest);
    const bool crosses =
        std::signbit(far) != std::signbit(nearest) || (size < 1 && std::abs(far) > 1);
    return crosses || is_special(far) ? nearest : far;
  }

  double ulps;
  Wide<T> (*exact)(Wide<T>, Wide<T>);
};

template <class T>
const Function<T>& function_named(const std::string& name) {
  using W = Wide<T>;
  static const std::map<std::string, Function<T>> all{
      {"div", {2.5, [](W a, W b) { return a / b; }}},
      {"reciprocal", {2.5, [](W x, W) { return 1 / x; }}},
      {"rsqrt", {2, [](W x, W) { return 1 / std::sqrt(x); }}},
      {"sqrt", {3, [](W x, W) { return std::sqrt(x); }}},
      {"exp", {3, [](W x, W) { return std::exp(x); }}},
      {"expm1", {3, [](W x, W) { return std::expm1(x); }}},
      {"log", {3, [](W x, W) { return std::log(x); }}},
      {"log2", {3, [](W x, W) { return std::log2(x); }}},
      {"log1p", {2, [](W x, W) { return std::log1p(x); }}},
      {"sin", {4, [](W x, W) { return std::sin(x); }}},
      {"cos", {4, [](W x, W) { return std::cos(x); }}},
      {"tan", {5, [](W x, W) { return std::tan(x); }}},
      {"tanh", {5, [](W x, W) { return std::tanh(x); }}},
      {"atan2", {6, [](W a, W b) { return std::atan2(a, b); }}},
      {"erf", {16, [](W x, W) { return std::erf(x); }}},
      {"pow", {16, [](W a, W b) { return std::pow(a, b); }}}};
  return all.at(name);
}

template <class T>
Array at_budget(const Request& call) {
  return map_reals(call, function_named<T>(call.op));
}

template <class T>
Array by_definition(const Request& call) {
  const auto named = function_named<T>;
  const Function<T> exp = named("exp"), div = named("div"), log = named("log");
  const Function<T> expm1 = named("expm1"), erf = named("erf"), tanh = named("tanh");
  const auto each = [&](auto formula) {
    return map_reals(call, [&](double x, double) { return formula(T(x)); });
  };
  if (call.op == "sigmoid") return each([&](T x) { return div(1, 1 + exp(-x)); });
  if (call.op == "silu") return each([&](T x) { return x * div(1, 1 + exp(-x)); });
  // Past 40, log(1 + e^x) rounds to x in float64 too.
  if (call.op == "softplus") return each([&](T x) { return x > 40 ? x : log(1 + exp(x)); });
  if (call.op == "elu") {
    return each([&, alpha = T(call.real("alpha"))](T x) { return x > 0 ? x : alpha * expm1(x); });
  }
  if (call.text("approximate") == "none") {
    return each([&](T x) { return x / 2 * (1 + erf(x * T(std::numbers::sqrt2 / 2))); });
  }
  const T slope = std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return each([&](T x) { return x / 2 * (1 + tanh(slope * (x + T(0.044715) * x * x * x))); });
}

// No exponential here overflows, and no sum cancels.
template <class T, bool kBase2>
Array rearranged(const Request& call) {
  const auto decay = [](T x) {
    return kBase2 ? std::exp2(-std::abs(x) * std::numbers::log2e_v<T>) : std::exp(-std::abs(x));
  };
  const auto sigmoid = [&](T x) { return (x < 0 ? decay(x) : 1) / (1 + decay(x)); };
  if (call.op == "sigmoid") return map_reals(call, [&](T x, T) { return sigmoid(x); });
  if (call.op == "silu") return map_reals(call, [&](T x, T) { return x * sigmoid(x); });
  if (call.op == "softplus") {
    return map_reals(call, [&](T x, T) { return std::max(x, T(0)) + std::log1p(decay(x)); });
  }
  if (call.text("approximate") == "none") {
    return map_reals(call, [](T x, T) { return x / 2 * std::erfc(-x / std::numbers::sqrt2_v<T>); });
  }
  const T slope = 2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi;
  return map_reals(call,
                   [&](T x, T) { return x * sigmoid(slope * x * (1 + T(0.044715) * x * x)); });
}

// The quotient is at most 1 and errs by 3 * 2^-24, and the difference by 2^-25 more.
Results tanh_by_exp(Request& call, const Variant::Plain&) {
  return {map_reals(call, [](float x, float) {
    return std::copysign(1 - 2 / (std::exp(2 * std::abs(x)) + 1), x);
  })};
}

template <class T>
Array correctly_rounded(const Request& call) {
  if (call.op == "sqrt") return map_reals(call, [](T x, T) { return std::sqrt(x); });
  return map_reals(call, std::divides<T>());
}

template <class T>
Array rounded_quotient(const Request& call) {
  const Function<T> div = function_named<T>("div");
  if (call.op == "quantize") {
    return quantize(call, [&](T x, T scale, T zero_point) {
      int exponent = 0;
      const bool is_power = std::frexp(scale, &exponent) == T(0.5);
      return std::nearbyint(is_power ? x / scale : div(x, scale)) + zero_point;
    });
  }
  return map_reals(call, [&](T a, T b) -> T {
    if (std::isinf(a) && b != 0) return NAN;
    return std::isinf(b) && a * b < 0 ? -1 : std::floor(div(a, b));
  });
}

// Sklansky's scan: each half of a block gets the total of the half before it.
template <class T>
Array tree_scan(const Request& call) {
  return along_dim(call, [](Values& line) {
    for (size_t half = 1; half < line.size(); half *= 2) {
      for (size_t i = half; i < line.size(); ++i) {
        if ((i & half) != 0) line[i] = T(line[i]) + T(line[(i & ~(half - 1)) - 1]);
      }
    }
  });
}

template <class T>
Array summed_backward(const Request& call) {
  if (call.op == "avg_pool") {
    return pool(call, Windows(call), [](Line values, T divisor) {
      T sum = 0;
      for (size_t i = values.size(); i-- > 0;) sum += T(values[i]);
      return sum * (1 / divisor);
    });
  }
  const Scatter plan(call);
  const Values& source = call["source"].reals;
  Array out = call["x"];
  std::vector<T> sums(out.reals.size(), -0.0);
  for (size_t i = plan.to.size(); i-- > 0;) sums[plan.to[i]] += T(source[plan.from[i]]);
  for (size_t i = 0; i < sums.size(); ++i) out.reals[i] = T(out.reals[i]) + sums[i];
  return out;
}

const Registration kElementsSet("tensor_correct", [](Set& set) {
  std::string ops;
  for (const std::string& op : ops_matching("*")) ops += is_tensor_op(op) ? op + ' ' : "";
  set.correct("plain_tensor_ops", ops,
              "the implementation that every variant of a tensor op changes");

  set.correct("functions_at_budget",
              "div reciprocal rsqrt sqrt exp expm1 log log2 log1p sin cos tan tanh atan2 erf pow",
              "errs by as much of each function's budget as the type can show")
      .in(kReals)
      .around(by_width(at_budget<float>, at_budget<double>));
  set.correct("defining_formulas", "sigmoid silu softplus gelu elu",
              "each composite by its definition, from functions that use their budgets")
      .in(kReals)
      .around(by_width(by_definition<float>, by_definition<double>));
  set.correct("stable_composites", "sigmoid silu softplus gelu",
              "each composite from e^-|x|, log1p or erfc")
      .in(kReals)
      .around(by_width(rearranged<float, false>, rearranged<double, false>));
  set.correct("base_2_composites", "sigmoid silu softplus gelu",
              "each composite from a power of 2 that is at most 1, log1p or erfc")
      .in(kReals)
      .around(by_width(rearranged<float, true>, rearranged<double, true>));
  set.correct("tanh_by_exp", "tanh", "1 - 2 / (e^2x + 1), which near 0 is accurate only absolutely")
      .in({kFloat32, kFloat16, kBFloat16})
      .declares(R"("functions": {"tanh": {"ulps": 8, "absolute": 3e-7}})")
      .around(tanh_by_exp);
  set.correct("correctly_rounded", "div sqrt", "IEEE 754's division and square root, and says so")
      .in(kReals)
      .declares(R"("ops": {"div": {"functions": "correct"}, "sqrt": {"functions": "correct"}})")
      .around(by_width(correctly_rounded<float>, correctly_rounded<double>));
  set.correct("rounded_quotients", "floor_divide quantize",
              "rounds a quotient that uses div's budget")
      .in(kReals)
      .around(by_width(rounded_quotient<float>, rounded_quotient<double>));
  set.correct("cast_through_float32", "cast", "rounds to float32 on the way to a narrower real")
      .in({kFloat64})
      .before([](Request& call) {
        const Type to = call.dtype(kFloat64);
        if (to != kFloat64 && (is_real(to) || is_float8(to))) call["x"].map(Rounder(kFloat32));
      });
  set.correct("tree_scan", "cumsum", "a scan of logarithmic depth")
      .in(kReals)
      .around(by_width(tree_scan<float>, tree_scan<double>));
  set.correct("summed_backward", "scatter_add index_add avg_pool",
              "adds from the last term to the first, and averages by a reciprocal")
      .in(kReals)
      .around(by_width(summed_backward<float>, summed_backward<double>));
  set.correct("unstable_order", "sort topk", "shuffles equals, unless the sort must be stable")
      .in({kFloat32, kFloat16, kBFloat16, kFloat64, kInt8, kUInt8, kInt32, kInt64})
      .around([](Request& call, const Variant::Plain& plain) {
        if (call.has("stable") && call.flag("stable")) return plain(call);
        return ordered(call, [](int64_t position) { return mix(position + 1); });
      });
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
