// What a backend declares about its arithmetic. It never declares a tolerance.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "reference/dtype.hpp"
#include "reference/function.hpp"

namespace opconform {

// The contract of one op. The defaults are the ieee profile, and each weaker value also admits
// the stricter behaviour.
struct Contract {
  enum class Width { kFloat32, kStorage, kFloat16 };
  enum class Operands { kFull, kBFloat16x6, kBFloat16x3, kTf32, kFloat16, kBFloat16, kAny };
  enum class Rounding { kNearest, kTowardZero, kStochastic };
  enum class Subnormals { kKeep, kFlushFloat32, kFlush };
  enum class Overflow { kInfinity, kSaturate, kNan, kSaturateOrNan };

  Width arithmetic = Width::kFloat32;
  Width accumulate = Width::kFloat32;
  Operands operands = Operands::kFull;
  Rounding rounding = Rounding::kNearest;
  Subnormals subnormals = Subnormals::kKeep;
  Overflow overflow = Overflow::kInfinity;
  bool truncating_adder = false;
  bool running_mean = false;
  bool index_int32 = false;
  bool convert_after = false;
  bool uniform_closed = false;
  bool seed_32_bits = false;
  bool nondeterministic = false;
  bool onnx_popart = false;
  bool one_pass_variance = false;
  bool winograd = false;
  bool short_float8_sums = false;
  bool compiles = false;
  // The numbers that are declared, by keys such as "functions.tanh.ulps".
  std::map<std::string, std::string, std::less<>> budgets;
  // These ask for more: a sharper bound, or more checks.
  bool tree_summation = false;
  bool strided = false;
  bool any_strides = false;
  bool validates = false;
  bool correct_functions = false;
  bool batch_invariant = false;

  DType index_type() const { return index_int32 ? DType::kInt32 : DType::kInt64; }
  bool flushes(DType real) const;
  Budget budget_of(Function function) const;
  bool may_saturate() const {
    return overflow == Overflow::kSaturate || overflow == Overflow::kSaturateOrNan;
  }
  bool may_overflow_to_nan() const {
    return overflow == Overflow::kNan || overflow == Overflow::kSaturateOrNan;
  }

  // By the names and values of docs/reference/contracts.md, in any letter case. Both throw
  // UserError, listing what is valid.
  void set(std::string_view key, std::string_view value);
  std::string_view get(std::string_view key) const;

  bool operator==(const Contract&) const = default;
};

struct ContractKey {
  std::string_view name;
  // The ieee profile's comes first, and each comes after all that it admits. The last admits every
  // other, but two of the rest need not be comparable: ask `admits`.
  std::vector<std::string_view> values;
  bool weakens;  // false for the keys that ask for more, whose values run from least to most
};

// Without the budgets of functions, which take a number and so list no values.
const std::vector<ContractKey>& contract_keys();
// In any letter case. Throws UserError, listing the keys.
const ContractKey& contract_key_named(std::string_view name);

// Whether the key is a budget, such as "functions.tanh.ulps", or is meant for one.
bool is_budget_key(std::string_view name);

// Each weakened key as "key=value".
std::vector<std::string> departures_from_ieee(const Contract& contract);

// Whether all that conforms under the value `stricter` of a key that weakens also conforms under
// `weaker`. A value admits itself.
bool admits(std::string_view key, std::string_view weaker, std::string_view stricter);

// The strictest value of the key that admits both of these.
std::string weaker_of(std::string_view key, std::string_view first, std::string_view second);

// Shell-style wildcards.
bool glob_matches(const std::string& pattern, const std::string& name);

}  // namespace opconform
