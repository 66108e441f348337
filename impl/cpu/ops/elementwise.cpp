// Elementwise ops: operands are widened a run at a time, so each function needs three loops at
// most.
#include <algorithm>
#include <cmath>
#include <cstring>
#include <optional>
#include <stdexcept>
#include <type_traits>

#include "impl/cpu/common/formulas.hpp"
#include "impl/cpu/ops/ops.hpp"
#include "impl/cpu/runs.hpp"

namespace opconform::impl::cpu {
namespace {

// Three operands and a result of this length stay in the first cache.
constexpr int64_t kElementRun = 1024;

struct Alpha {
  double value;
};

template <class T, class Formula>
void loop(const void* const* operands, void* result, int64_t n, [[maybe_unused]] double alpha) {
  const auto* a = static_cast<const T*>(operands[0]);
  [[maybe_unused]] const auto* b = static_cast<const T*>(operands[1]);
  [[maybe_unused]] const auto* c = static_cast<const T*>(operands[2]);
  const auto value = [=](int64_t i) {
    if constexpr (std::is_invocable_v<Formula, T>) {
      return Formula{}(a[i]);
    } else if constexpr (std::is_invocable_v<Formula, T, T>) {
      return Formula{}(a[i], b[i]);
    } else if constexpr (std::is_invocable_v<Formula, T, Alpha>) {
      return Formula{}(a[i], Alpha{alpha});
    } else {
      return Formula{}(a[i], b[i], c[i]);
    }
  };
  using Result = std::conditional_t<std::is_same_v<decltype(value(0)), bool>, bool, T>;
  auto* __restrict to = static_cast<Result*>(result);
  for (int64_t i = 0; i < n; ++i) to[i] = static_cast<Result>(value(i));
}

struct Loops {
  ElementLoop floats, doubles, integers;
};

template <class Formula>
Loops reals(Formula) {
  return {loop<float, Formula>, loop<double, Formula>, nullptr};
}

// Only float64 goes through the formula.
template <class Formula>
Loops reals(ElementLoop vector_form, Formula) {
  return {vector_form, loop<double, Formula>, nullptr};
}

template <class Formula>
Loops integers(Formula) {
  return {nullptr, nullptr, loop<int64_t, Formula>};
}

template <class Real, class Integer>
Loops numbers(Real, Integer) {
  return {loop<float, Real>, loop<double, Real>, loop<int64_t, Integer>};
}

template <class Formula>
Loops numbers(Formula formula) {
  return numbers(formula, formula);
}

// Integers wrap as unsigned ones do, and narrowing keeps their low bits.
Loops loops_of(Function function, const FunctionKernels& vector) {
  using enum Function;
  using Bits = uint64_t;
  // clang-format off
  switch (function) {
    case kAbs: return numbers([](auto x) { return std::abs(x); },
                              [](int64_t x) { return x < 0 ? -Bits(x) : Bits(x); });
    case kNeg: return numbers([](auto x) { return -x; }, [](Bits x) { return -x; });
    case kSign: return numbers([]<class T>(T x) { return x > 0 ? T{1} : x < 0 ? T{-1} : x; });
    case kRelu: return numbers([]<class T>(T x) { return x < 0 ? T{0} : x; });
    case kFloor: return reals([](auto x) { return std::floor(x); });
    case kCeil: return reals([](auto x) { return std::ceil(x); });
    case kTrunc: return reals([](auto x) { return std::trunc(x); });
    case kRound: return reals([](auto x) { return std::rint(x); });
    case kSqrt: return reals([](auto x) { return std::sqrt(x); });
    case kRsqrt: return reals([](auto x) { return 1 / std::sqrt(x); });
    case kReciprocal: return reals([](auto x) { return 1 / x; });
    case kExp: return reals(vector.exp, [](double x) { return std::exp(x); });
    case kExpm1: return reals([](auto x) { return std::expm1(x); });
    case kLog: return reals([](auto x) { return std::log(x); });
    case kLog2: return reals([](auto x) { return std::log2(x); });
    case kLog1p: return reals([](auto x) { return std::log1p(x); });
    case kSin: return reals([](auto x) { return std::sin(x); });
    case kCos: return reals([](auto x) { return std::cos(x); });
    case kTan: return reals([](auto x) { return std::tan(x); });
    case kTanh: return reals([](auto x) { return std::tanh(x); });
    case kErf: return reals(vector.erf, [](double x) { return std::erf(x); });
    case kSigmoid: return reals(vector.sigmoid, [](double x) { return 1 / (1 + std::exp(-x)); });
    case kSilu: return reals(vector.silu, [](double x) { return x / (1 + std::exp(-x)); });
    case kSoftplus: return reals([](auto x) { return softplus(x); });
    case kGelu: return reals(vector.gelu, [](double x) { return gelu(x); });
    case kGeluTanh: return reals(vector.gelu_tanh, [](double x) { return gelu_tanh(x); });
    case kElu: return reals([]<class T>(T x, Alpha alpha) {
      return x > 0 ? x : static_cast<T>(alpha.value) * std::expm1(x);
    });
    case kAdd: return numbers([](auto a, auto b) { return a + b; },
                              [](Bits a, Bits b) { return a + b; });
    case kSub: return numbers([](auto a, auto b) { return a - b; },
                              [](Bits a, Bits b) { return a - b; });
    case kMul: return numbers([](auto a, auto b) { return a * b; },
                              [](Bits a, Bits b) { return a * b; });
    case kDiv: return reals([](auto a, auto b) { return a / b; });
    case kPow: return reals([](auto a, auto b) { return power(a, b); });
    case kAtan2: return reals([](auto a, auto b) { return std::atan2(a, b); });
    case kCopysign: return reals([](auto a, auto b) { return std::copysign(a, b); });
    case kPrelu: return reals([](auto x, auto slope) { return x >= 0 ? x : slope * x; });
    case kAnd: return integers([](Bits a, Bits b) { return a & b; });
    case kOr: return integers([](Bits a, Bits b) { return a | b; });
    case kXor: return integers([](Bits a, Bits b) { return a ^ b; });
    case kNot: return integers([](Bits x) { return ~x; });
    case kLogicalNot: return integers([](Bits x) { return x == 0; });
    case kShiftLeft: return integers([](Bits a, Bits b) { return a << b; });
    case kShiftRight: return integers([](int64_t a, int64_t b) { return a >> b; });
    case kMaximum: return numbers([](auto a, auto b) { return maximum(a, b); });
    case kMinimum: return numbers([](auto a, auto b) { return minimum(a, b); });
    case kFloorDivide: return numbers([](double a, double b) { return floor_divide(a, b); },
                                      [](auto a, auto b) { return floor_divide_integers(a, b); });
    case kRemainder: return numbers(
        [](auto a, auto b) { return floored_rest(std::fmod(a, b), b); },
        [](auto a, auto b) { return b == -1 ? 0 : floored_rest(a % b, b); });
    case kClamp: return numbers([](auto x, auto low, auto high) {
      return minimum(maximum(x, low), high);
    });
    case kIsNan: return reals([](auto x) { return std::isnan(x); });
    case kIsFinite: return reals([](auto x) { return std::isfinite(x); });
    case kEq: return numbers([](auto a, auto b) { return a == b; });
    case kNe: return numbers([](auto a, auto b) { return a != b; });
    case kLt: return numbers([](auto a, auto b) { return a < b; });
    case kLe: return numbers([](auto a, auto b) { return a <= b; });
    case kGt: return numbers([](auto a, auto b) { return a > b; });
    case kGe: return numbers([](auto a, auto b) { return a >= b; });
    case kWhere: break;
  }
  // clang-format on
  throw std::logic_error("where moves stored elements, and has no formula");
}

template <int64_t kBytes>
void choose(const void* const* operands, void* result, int64_t n, double) {
  const auto* condition = static_cast<const uint8_t*>(operands[2]);
  for (int64_t i = 0; i < n; ++i) {
    const auto* side = static_cast<const std::byte*>(operands[condition[i] != 0 ? 0 : 1]);
    std::memcpy(static_cast<std::byte*>(result) + i * kBytes, side + i * kBytes, kBytes);
  }
}

ElementLoop loop_for(const Machine& machine, Function function, Type type) {
  if (function == Function::kWhere) {
    const int64_t bytes = size_of(type);
    return bytes == 1 ? choose<1> : bytes == 2 ? choose<2> : bytes == 4 ? choose<4> : choose<8>;
  }
  const Loops loops = loops_of(function, machine.kernels().functions);
  return type == Type::kFloat64 ? loops.doubles : is_real(type) ? loops.floats : loops.integers;
}

template <class T>
void compute(const Machine& machine, const ElementwiseArguments& a, const View& result,
             int64_t first, int64_t end) {
  const ElementLoop run = loop_for(machine, a.function, a.operands[0].type);
  const bool moves = a.function == Function::kWhere;
  const bool narrows =
      !moves && a.function < Function::kIsNan && a.function != Function::kLogicalNot;
  std::optional<Reader> readers[3];
  for (size_t k = 0; k < a.operands.size(); ++k) readers[k].emplace(machine, a.operands[k]);
  Writer writer(machine, result);
  for (int64_t i = first; i < end; i += kElementRun) {
    const int64_t n = std::min(kElementRun, end - i);
    const void* operands[3] = {};
    for (size_t k = 0; k < a.operands.size(); ++k) {
      operands[k] = moves ? readers[k]->stored(i, n) : readers[k]->wide<T>(i, n);
    }
    if (narrows) {
      run(operands, writer.open<T>(i, n), n, a.alpha);
      writer.close<T>();
    } else {
      run(operands, result.as<std::byte>() + i * size_of(result.type), n, a.alpha);
    }
  }
}

}  // namespace

void elementwise(const Machine& machine, Call& call, const ElementwiseOp& op) {
  const ElementwiseArguments a = read_elementwise_arguments(call, op);
  const View result = call.output(a.result_type, a.result_shape);
  const int64_t size = result.size();
  machine.parallel_ranges(size, 64 * kElementRun, size, [&](int64_t first, int64_t end) {
    with_wide_type(a.operands[0].type,
                   [&]<class T>(T) { compute<T>(machine, a, result, first, end); });
  });
}

}  // namespace opconform::impl::cpu
