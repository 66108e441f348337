#include "impl/cpu/common/elementwise_arguments.hpp"

#include <string>

namespace opconform::impl {
namespace {

using enum Function;
using enum Domain;

constexpr ElementwiseOp kOps[] = {
    {"abs", kAbs, kNumber, {"x"}},
    {"neg", kNeg, kNumber, {"x"}},
    {"sign", kSign, kNumber, {"x"}},
    {"relu", kRelu, kNumber, {"x"}},
    {"floor", kFloor, kReal, {"x"}},
    {"ceil", kCeil, kReal, {"x"}},
    {"trunc", kTrunc, kReal, {"x"}},
    {"round", kRound, kReal, {"x"}},
    {"sqrt", kSqrt, kReal, {"x"}},
    {"rsqrt", kRsqrt, kReal, {"x"}},
    {"reciprocal", kReciprocal, kReal, {"x"}},
    {"exp", kExp, kReal, {"x"}},
    {"expm1", kExpm1, kReal, {"x"}},
    {"log", kLog, kReal, {"x"}},
    {"log2", kLog2, kReal, {"x"}},
    {"log1p", kLog1p, kReal, {"x"}},
    {"sin", kSin, kReal, {"x"}},
    {"cos", kCos, kReal, {"x"}},
    {"tan", kTan, kReal, {"x"}},
    {"tanh", kTanh, kReal, {"x"}},
    {"erf", kErf, kReal, {"x"}},
    {"sigmoid", kSigmoid, kReal, {"x"}},
    {"silu", kSilu, kReal, {"x"}},
    {"softplus", kSoftplus, kReal, {"x"}},
    {"gelu", kGelu, kReal, {"x"}},
    {"elu", kElu, kReal, {"x"}},
    {"isnan", kIsNan, kReal, {"x"}},
    {"isfinite", kIsFinite, kReal, {"x"}},
    {"add", kAdd, kNumber, {"a", "b"}},
    {"sub", kSub, kNumber, {"a", "b"}},
    {"mul", kMul, kNumber, {"a", "b"}},
    {"maximum", kMaximum, kNumber, {"a", "b"}},
    {"minimum", kMinimum, kNumber, {"a", "b"}},
    {"floor_divide", kFloorDivide, kNumber, {"a", "b"}},
    {"remainder", kRemainder, kNumber, {"a", "b"}},
    {"div", kDiv, kReal, {"a", "b"}},
    {"pow", kPow, kReal, {"a", "b"}},
    {"atan2", kAtan2, kReal, {"a", "b"}},
    {"copysign", kCopysign, kReal, {"a", "b"}},
    {"prelu", kPrelu, kReal, {"x", "slope"}},
    {"bitwise_and", kAnd, kBits, {"a", "b"}},
    {"bitwise_or", kOr, kBits, {"a", "b"}},
    {"bitwise_xor", kXor, kBits, {"a", "b"}},
    {"bitwise_not", kNot, kBits, {"x"}},
    {"shift_left", kShiftLeft, kInteger, {"a", "b"}},
    {"shift_right", kShiftRight, kInteger, {"a", "b"}},
    {"eq", kEq, kAll, {"a", "b"}},
    {"ne", kNe, kAll, {"a", "b"}},
    {"lt", kLt, kAll, {"a", "b"}},
    {"le", kLe, kAll, {"a", "b"}},
    {"gt", kGt, kAll, {"a", "b"}},
    {"ge", kGe, kAll, {"a", "b"}},
    {"where", kWhere, kAll, {"a", "b"}},
    {"clamp", kClamp, kNumber, {"x", "min", "max"}},
};

Function form_of(const Call& call, Function function, Type type) {
  if (function == kNot && type == Type::kBool) return kLogicalNot;
  if (function == kClamp) {
    require(call.has("min") || call.has("max"), "clamp needs min or max");
    return !call.has("max") ? kMaximum : !call.has("min") ? kMinimum : kClamp;
  }
  if (function != kGelu) return function;
  const std::string form = call.string("approximate");
  if (form != "none" && form != "tanh") {
    refuse({"approximate must be none or tanh, not '", form, "'"});
  }
  return form == "none" ? kGelu : kGeluTanh;
}

void check_second_operand(Function function, View b) {
  // A broadcast view may stand for more elements than memory holds.
  for (int64_t axis = 0; axis < b.rank(); ++axis) {
    if (b.strides[axis] == 0) b.shape[axis] = 1;
  }
  if (function == kShiftLeft || function == kShiftRight) {
    const int64_t most = 8 * size_of(b.type) - 1;
    for (const int64_t count : b.integers()) {
      if (count < 0 || count > most) refuse({"b must be from 0 to ", most, ", but holds ", count});
    }
  } else if ((function == kFloorDivide || function == kRemainder) && is_integer(b.type)) {
    for (const int64_t divisor : b.integers()) require(divisor != 0, "b holds an integer 0");
  }
}

}  // namespace

std::span<const ElementwiseOp> elementwise_ops() { return kOps; }

ElementwiseArguments read_elementwise_arguments(const Call& call, const ElementwiseOp& op) {
  std::vector<View> operands;
  operands.reserve(op.operands.size());
  const View& first = operands.emplace_back(tensor_in(call, op.operands[0], op.domain));
  for (const char* name : {op.operands[1], op.operands[2]}) {
    if (name == nullptr || (op.function == kClamp && !call.has(name))) continue;
    operands.push_back(tensor_like(call, name, first));
  }
  if (op.function == kWhere) {
    require_type("condition", operands.emplace_back(call.tensor("condition")), Type::kBool);
  }
  if (op.function == kPrelu) operands[1] = broadcast_to("slope", operands[1], first.shape);

  ElementwiseArguments a{.function = form_of(call, op.function, first.type),
                         .result_type = op.function >= kIsNan ? Type::kBool : first.type,
                         .alpha = op.function == kElu ? call.real("alpha") : 0};
  for (const View& operand : operands) {
    a.result_shape = broadcast_shape(a.result_shape, operand.shape);
  }
  bool empty = false;
  for (const int64_t extent : a.result_shape) empty = empty || extent == 0;
  if (!empty) check_second_operand(a.function, operands.back());
  for (View& operand : operands) operand = broadcast_to("an operand", operand, a.result_shape);
  a.operands = std::move(operands);
  return a;
}

}  // namespace opconform::impl
