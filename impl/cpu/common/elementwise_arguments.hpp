// The elementwise ops: their operands, broadcast, and the shape and type of their result.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "impl/cpu/common/checks.hpp"

namespace opconform::impl {

// clang-format off
enum class Function {
  kAbs, kNeg, kSign, kRelu, kFloor, kCeil, kTrunc, kRound,
  kSqrt, kRsqrt, kReciprocal, kExp, kExpm1, kLog, kLog2, kLog1p, kSin, kCos, kTan, kTanh, kErf,
  kSigmoid, kSilu, kSoftplus, kGelu, kGeluTanh, kElu,
  kAdd, kSub, kMul, kDiv, kPow, kAtan2, kCopysign, kPrelu,
  kAnd, kOr, kXor, kNot, kLogicalNot, kShiftLeft, kShiftRight,
  kMaximum, kMinimum, kFloorDivide, kRemainder, kWhere, kClamp,
  // From here on the result is bool.
  kIsNan, kIsFinite, kEq, kNe, kLt, kLe, kGt, kGe,
};
// clang-format on

struct ElementwiseOp {
  const char* name;
  Function function;
  Domain domain;
  std::array<const char*, 3> operands;
};

std::span<const ElementwiseOp> elementwise_ops();

struct ElementwiseArguments {
  // Not always the op's own: gelu has two forms, bitwise_not of bool is logical, and clamp with one
  // bound is a maximum or a minimum.
  Function function;
  std::vector<View> operands;  // of the result's shape; the condition of `where` comes last
  Shape result_shape;
  Type result_type;
  double alpha;
};

// Throws Refusal on invalid input, a shift count out of range and an integer divisor of 0 included.
ElementwiseArguments read_elementwise_arguments(const Call& call, const ElementwiseOp& op);

}  // namespace opconform::impl
