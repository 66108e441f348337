// Elementwise ops. A real function is taken in double and rounded once by the float unit.
#include <cmath>
#include <stdexcept>

#include "impl/cpu/common/formulas.hpp"
#include "impl/ipu_model/kernels.hpp"

namespace opconform::impl::ipu {
namespace {

using enum Function;

// clang-format off
// The functions that integers share with reals. No product of two 32-bit integers overflows T.
template <class T>
T of_numbers(Function function, T a, T b, T c) {
  switch (function) {
    case kAbs: return std::abs(a);
    case kNeg: return -a;
    case kSign: return a > 0 ? 1 : a < 0 ? -1 : a;
    case kRelu: return a < 0 ? 0 : a;
    case kAdd: return a + b;
    case kSub: return a - b;
    case kMul: return a * b;
    case kMaximum: return maximum(a, b);
    case kMinimum: return minimum(a, b);
    case kClamp: return minimum(maximum(a, b), c);
    case kWhere: return c != 0 ? a : b;
    case kEq: return a == b;
    case kNe: return a != b;
    case kLt: return a < b;
    case kLe: return a <= b;
    case kGt: return a > b;
    case kGe: return a >= b;
    default: throw std::logic_error("the function does not take this type");
  }
}

int64_t of_integers(Function function, int64_t a, int64_t b, int64_t c) {
  switch (function) {
    case kAnd: return a & b;
    case kOr: return a | b;
    case kXor: return a ^ b;
    case kNot: return ~a;
    case kLogicalNot: return a == 0;
    case kShiftLeft: return a << b;
    case kShiftRight: return a >> b;
    case kFloorDivide: return floor_divide_integers(a, b);
    case kRemainder: return floored_rest(a % b, b);
    default: return of_numbers(function, a, b, c);
  }
}

// A result that overflows even a double must still overflow in the float unit, as a finite one.
double finite_if(bool finite, double value) {
  constexpr double kHuge = 0x1p200;
  return finite && std::isinf(value) ? std::copysign(kHuge, value) : value;
}

double of_reals(Function function, double a, double b, double c, double alpha) {
  switch (function) {
    case kFloor: return std::floor(a);
    case kCeil: return std::ceil(a);
    case kTrunc: return std::trunc(a);
    case kRound: return std::rint(a);
    case kSqrt: return std::sqrt(a);
    case kRsqrt: return 1 / std::sqrt(a);
    case kReciprocal: return 1 / a;
    case kExp: return finite_if(std::isfinite(a), std::exp(a));
    case kExpm1: return finite_if(std::isfinite(a), std::expm1(a));
    case kLog: return std::log(a);
    case kLog2: return std::log2(a);
    case kLog1p: return std::log1p(a);
    case kSin: return std::sin(a);
    case kCos: return std::cos(a);
    case kTan: return std::tan(a);
    case kTanh: return std::tanh(a);
    case kErf: return std::erf(a);
    case kSigmoid: return 1 / (1 + std::exp(-a));
    case kSilu: return a / (1 + std::exp(-a));
    case kSoftplus: return softplus(a);
    case kGelu: return gelu(a);
    case kGeluTanh: return gelu_tanh(a);
    case kElu: return a > 0 ? a : alpha * std::expm1(a);
    case kDiv: return a / b;
    case kPow: return finite_if(a != 0 && std::isfinite(a + b), power(a, b));
    case kAtan2: return std::atan2(a, b);
    case kCopysign: return std::copysign(a, b);
    case kPrelu: return a >= 0 ? a : b * a;
    case kFloorDivide: return floor_divide(a, b);
    case kRemainder: return floored_rest(std::fmod(a, b), b);
    case kIsNan: return std::isnan(a);
    case kIsFinite: return std::isfinite(a);
    default: return of_numbers(function, a, b, c);
  }
}
// clang-format on

}  // namespace

void elementwise(const Flags& flags, Call& call, const ElementwiseOp& op) {
  const ElementwiseArguments a = read_elementwise_arguments(call, op);
  const Type type = a.operands[0].type;
  FloatUnit unit(flags, type);
  const View result = call.output(a.result_type, a.result_shape);
  std::vector<double> operands[3];
  for (size_t k = 0; k < 3; ++k) {
    operands[k] = k < a.operands.size() ? load(a.operands[k]) : std::vector<double>(result.size());
  }
  auto& [x, y, z] = operands;
  if (is_real(type)) {
    for (size_t i = 0; i < x.size(); ++i) {
      x[i] = unit.round(of_reals(a.function, x[i], y[i], z[i], a.alpha));
    }
    return result.assign(x);
  }
  std::vector<int64_t> values(x.size());
  for (size_t i = 0; i < x.size(); ++i) {
    values[i] = of_integers(a.function, static_cast<int64_t>(x[i]), static_cast<int64_t>(y[i]),
                            static_cast<int64_t>(z[i]));
  }
  result.assign(values);
}

}  // namespace opconform::impl::ipu
