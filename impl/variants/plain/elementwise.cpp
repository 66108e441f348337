// The elementwise ops and the conversions.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "impl/variants/plain/tensor_ops.hpp"

namespace opconform::impl::variants {
namespace tensor_ops {
namespace {

using OnReals = double (*)(double, double);
using OnIntegers = int64_t (*)(int64_t, int64_t);

struct Elementwise {
  const char* op;
  OnReals reals;
  OnIntegers integers = nullptr;
};

double maximum(double a, double b) { return a > b || std::isnan(a) ? a : b; }
double minimum(double a, double b) { return a < b || std::isnan(a) ? a : b; }
double sigmoid(double x, double) { return 1 / (1 + std::exp(-x)); }
int64_t negated(int64_t x, int64_t) { return static_cast<int64_t>(-static_cast<uint64_t>(x)); }

template <class Operator>
int64_t wrapping(int64_t a, int64_t b) {
  return static_cast<int64_t>(Operator()(static_cast<uint64_t>(a), static_cast<uint64_t>(b)));
}

template <class T>
bool signs_differ(T rest, T divisor) {
  return rest != 0 && (rest < 0) != (divisor < 0);
}

double floor_quotient(double a, double b) {
  if (b == 0) return a / b;
  const double rest = std::fmod(a, b);
  return std::nearbyint((a - rest) / b) - (signs_differ(rest, b) ? 1 : 0);
}

double floor_rest(double a, double b) {
  const double rest = std::fmod(a, b);
  return signs_differ(rest, b) ? rest + b : rest;
}

constexpr Elementwise kElementwise[] = {
    {"abs", [](double x, double) { return std::abs(x); },
     [](int64_t x, int64_t) { return x < 0 ? negated(x, 0) : x; }},
    {"neg", [](double x, double) { return -x; }, negated},
    {"sign", [](double x, double) { return x > 0 ? 1.0 : (x < 0 ? -1.0 : 0.0); },
     [](int64_t x, int64_t) { return std::clamp<int64_t>(x, -1, 1); }},
    {"relu", [](double x, double) { return maximum(x, 0); },
     [](int64_t x, int64_t) { return std::max<int64_t>(x, 0); }},
    {"floor", [](double x, double) { return std::floor(x); }},
    {"ceil", [](double x, double) { return std::ceil(x); }},
    {"trunc", [](double x, double) { return std::trunc(x); }},
    {"round", [](double x, double) { return std::nearbyint(x); }},
    {"sqrt", [](double x, double) { return std::sqrt(x); }},
    {"rsqrt", [](double x, double) { return 1 / std::sqrt(x); }},
    {"reciprocal", [](double x, double) { return 1 / x; }},
    {"exp", [](double x, double) { return std::exp(x); }},
    {"expm1", [](double x, double) { return std::expm1(x); }},
    {"log", [](double x, double) { return std::log(x); }},
    {"log2", [](double x, double) { return std::log2(x); }},
    {"log1p", [](double x, double) { return std::log1p(x); }},
    {"sin", [](double x, double) { return std::sin(x); }},
    {"cos", [](double x, double) { return std::cos(x); }},
    {"tan", [](double x, double) { return std::tan(x); }},
    {"tanh", [](double x, double) { return std::tanh(x); }},
    {"erf", [](double x, double) { return std::erf(x); }},
    {"sigmoid", sigmoid},
    {"silu", [](double x, double) { return x * sigmoid(x, 0); }},
    {"softplus",
     [](double x, double) { return maximum(x, 0) + std::log1p(std::exp(-std::abs(x))); }},
    {"add", [](double a, double b) { return a + b; }, wrapping<std::plus<>>},
    {"sub", [](double a, double b) { return a - b; }, wrapping<std::minus<>>},
    {"mul", [](double a, double b) { return a * b; }, wrapping<std::multiplies<>>},
    {"div", [](double a, double b) { return a / b; }},
    {"pow", [](double a, double b) { return std::pow(a, b); }},
    {"atan2", [](double a, double b) { return std::atan2(a, b); }},
    {"copysign", [](double a, double b) { return std::copysign(a, b); }},
    {"prelu", [](double x, double slope) { return x >= 0 ? x : slope * x; }},
    {"bitwise_and", nullptr, wrapping<std::bit_and<>>},
    {"bitwise_or", nullptr, wrapping<std::bit_or<>>},
    {"bitwise_xor", nullptr, wrapping<std::bit_xor<>>},
    {"bitwise_not", nullptr, [](int64_t x, int64_t) { return ~x; }},
    {"shift_left", nullptr, [](int64_t a, int64_t b) { return a << b; }},
    {"shift_right", nullptr, [](int64_t a, int64_t b) { return a >> b; }},
    {"maximum", maximum, [](int64_t a, int64_t b) { return std::max(a, b); }},
    {"minimum", minimum, [](int64_t a, int64_t b) { return std::min(a, b); }},
    {"floor_divide", floor_quotient,
     [](int64_t a, int64_t b) { return a / b - (signs_differ(a % b, b) ? 1 : 0); }},
    {"remainder", floor_rest,
     [](int64_t a, int64_t b) { return a % b + (signs_differ(a % b, b) ? b : 0); }}};

Array apply(const Request& call, const Elementwise& row) {
  if (is_real(data_type(call))) return map_reals(call, row.reals);
  Operands in(call);
  for (size_t i = 0; i < in.a.integers.size(); ++i) {
    in.a.integers[i] = wrapped(in.a.type, row.integers(in.a.integers[i], in.b.integers[i]));
  }
  return std::move(in.a);
}

template <class Test>
Results compare(Request& call, const Model&) {
  const Operands in(call);
  Array out(kBool, in.a.shape);
  std::ranges::transform(in.a.reals, in.b.reals, out.integers.begin(), Test());
  std::ranges::transform(in.a.integers, in.b.integers, out.integers.begin(), Test());
  return {out};
}

Results gelu(Request& call, const Model&) {
  const bool by_tanh = call.text("approximate") == "tanh";
  return {map_reals(call, [&](double x, double) {
    if (!by_tanh) return x / 2 * std::erfc(-x / std::numbers::sqrt2);
    return x / 2 * (1 + std::tanh(std::sqrt(2 / std::numbers::pi) * (x + 0.044715 * x * x * x)));
  })};
}

Results elu(Request& call, const Model&) {
  const double alpha = call.real("alpha");
  return {map_reals(call, [&](double x, double) { return x > 0 ? x : alpha * std::expm1(x); })};
}

Results where(Request& call, const Model&) {
  const Operands in(call);
  const Shape shape = broadcast_shape(in.a.shape, call["condition"].shape);
  const Shape chosen = expanded(call["condition"], shape).integers;
  Array out = expanded(in.a, shape);
  const Array other = expanded(in.b, shape);
  for (size_t i = 0; i < chosen.size(); ++i) {
    if (chosen[i] != 0) continue;
    if (is_real(out.type)) {
      out.reals[i] = other.reals[i];
    } else {
      out.integers[i] = other.integers[i];
    }
  }
  return {out};
}

Results clamp(Request& call, const Model& model) {
  Results out{call["x"]};
  for (const auto& [bound, op] : {std::pair{"min", "maximum"}, {"max", "minimum"}}) {
    if (call.has(bound)) out = model.run(Request(op).set("a", out[0]).set("b", call[bound]));
  }
  return out;
}

Results cast(Request& call, const Model&) {
  const Array& x = call["x"];
  Array out(call.dtype(x.type), x.shape);
  const bool is_whole = x.reals.empty();
  for (int64_t i = 0; i < std::ssize(out.reals); ++i) {
    // By way of float64, a large integer would be rounded twice.
    const bool narrows = is_whole && out.type != kFloat64;
    out.reals[i] = narrows ? static_cast<float>(x.integers[i]) : x.value(i);
  }
  for (int64_t i = 0; i < std::ssize(out.integers); ++i) {
    if (out.type == kBool) {
      out.integers[i] = x.value(i) != 0 ? 1 : 0;
    } else {
      out.integers[i] =
          wrapped(out.type, is_whole ? x.integers[i] : std::llrint(std::trunc(x.reals[i])));
    }
  }
  return {out};
}

// A scale or a zero point for each element of x.
Array per_element(const Request& call, const char* name) {
  Array parameter = call[name];
  if (parameter.rank() == 1) parameter.shape.resize(call["x"].rank() - axis_of(call), 1);
  return expanded(parameter, call["x"].shape);
}

Results dequantize(Request& call, const Model&) {
  Array out = per_element(call, "scale");
  const Shape zero = per_element(call, "zero_point").integers;
  const Shape& x = call["x"].integers;
  for (size_t i = 0; i < x.size(); ++i) out.reals[i] *= static_cast<double>(x[i] - zero[i]);
  return {out};
}

}  // namespace

Operands::Operands(const Request& call) {
  const Array& first = call[call.has("x") ? "x" : "a"];
  const Array& second = call.has("b") ? call["b"] : (call.has("slope") ? call["slope"] : first);
  const Shape shape = broadcast_shape(first.shape, second.shape);
  a = expanded(first, shape);
  b = expanded(second, shape);
}

Array map_reals(const Request& call, const std::function<double(double, double)>& function) {
  Operands in(call);
  std::ranges::transform(in.a.reals, in.b.reals, in.a.reals.begin(), function);
  return std::move(in.a);
}

int64_t wrapped(Type type, int64_t value) {
  if (type == kBool) return value & 1;
  if (type == kUInt8) return static_cast<uint8_t>(value);
  if (type == kInt8) return static_cast<int8_t>(value);
  return type == kInt32 ? static_cast<int32_t>(value) : value;
}

Array quantize(const Request& call, const std::function<double(double, double, double)>& level) {
  Array out = per_element(call, "zero_point");
  const Values scale = per_element(call, "scale").reals;
  const Values& x = call["x"].reals;
  const double lowest = out.type == kInt8 ? -128 : 0;
  size_t next = 0;
  out.map([&](double zero_point) {
    const size_t i = next++;
    return std::clamp(level(x[i], scale[i], zero_point), lowest, lowest + 255);
  });
  return out;
}

}  // namespace tensor_ops

void add_plain_elementwise(Model& model) {
  using namespace tensor_ops;
  const auto add = [&](const char* op, Step step) {
    model.steps[op] = std::move(step);
    model.validators[op] = [](const Request&) {};
  };
  for (const Elementwise& row : kElementwise) {
    add(row.op, [&row](Request& call, const Model&) { return Results{apply(call, row)}; });
  }
  add("eq", compare<std::equal_to<>>);
  add("ne", compare<std::not_equal_to<>>);
  add("lt", compare<std::less<>>);
  add("le", compare<std::less_equal<>>);
  add("gt", compare<std::greater<>>);
  add("ge", compare<std::greater_equal<>>);
  add("isnan", compare<std::not_equal_to<>>);
  add("isfinite", compare<decltype([](auto x, auto) { return std::isfinite(x); })>);
  add("gelu", gelu);
  add("elu", elu);
  add("where", where);
  add("clamp", clamp);
  add("cast", cast);
  add("dequantize", dequantize);
  add("quantize", [](Request& call, const Model&) {
    return Results{quantize(call, [](double x, double scale, double zero) {
      return std::nearbyint(x / scale) + zero;
    })};
  });
}

}  // namespace opconform::impl::variants
