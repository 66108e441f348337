// The functions whose error no derivation bounds, and that have a budget instead.
#pragma once

#include <array>
#include <string_view>

namespace opconform {

// From kSigmoid on they are composites, whose bounds follow from their parts'.
enum class Function {
  kDiv,
  kReciprocal,
  kRsqrt,
  kAtan2,
  kPow,
  kSqrt,
  kExp,
  kExpm1,
  kLog,
  kLog2,
  kLog1p,
  kSin,
  kCos,
  kTan,
  kTanh,
  kErf,
  kErfc,
  kSigmoid,
  kSilu,
  kSoftplus,
  kGelu,
  kElu
};

struct Budget {
  double ulps = 0;
  double absolute = 0;  // the larger of the two holds
};

struct FunctionRow {
  std::string_view name;  // in a contract
  double ulps;            // in the OpenCL 3.0 full profile
};

// In the order of Function. erfc counts as erf.
// clang-format off
inline constexpr auto kFunctionTable = std::to_array<FunctionRow>({
  {"div", 2.5}, {"reciprocal", 2.5}, {"rsqrt", 2}, {"atan2", 6}, {"pow", 16},
  {"sqrt", 3}, {"exp", 3}, {"expm1", 3}, {"log", 3}, {"log2", 3}, {"log1p", 2},
  {"sin", 4}, {"cos", 4}, {"tan", 5}, {"tanh", 5}, {"erf", 16}, {"erf", 16},
  {"sigmoid", 0}, {"silu", 0}, {"softplus", 0}, {"gelu", 0}, {"elu", 0}});
// clang-format on

constexpr const FunctionRow& row_of(Function function) {
  return kFunctionTable[static_cast<size_t>(function)];
}
constexpr bool is_composite(Function function) { return function >= Function::kSigmoid; }

}  // namespace opconform
