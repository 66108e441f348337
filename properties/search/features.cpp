#include "properties/search/features.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cstring>
#include <utility>

#include "properties/judge/judge.hpp"
#include "properties/large/expansion.hpp"
#include "properties/table/axes.hpp"
#include "properties/table/op.hpp"

namespace opconform {
namespace {

// Reads the bits, since converting every input only to tally it would slow the gate.
template <class Bits>
void add_special_values(const Tensor& tensor, std::set<std::string>& features) {
  constexpr auto kMagnitude = static_cast<Bits>(static_cast<Bits>(~Bits{0}) >> 1);
  const Bits fraction = (Bits{1} << (format_of(tensor.dtype()).precision - 1)) - 1;
  const Bits infinity = kMagnitude ^ fraction;
  // As wide as the elements, so that the loop becomes vectors.
  Bits has_nan = 0;
  Bits has_infinity = 0;
  Bits has_subnormal = 0;
  Bits has_negative_zero = 0;
  const std::span<const std::byte> bytes = tensor.bytes();
  for (size_t flat = 0; flat < bytes.size() / sizeof(Bits); ++flat) {
    Bits bits;
    std::memcpy(&bits, &bytes[flat * sizeof bits], sizeof bits);
    has_negative_zero |= bits == static_cast<Bits>(~kMagnitude) ? 1 : 0;
    bits &= kMagnitude;
    has_nan |= bits > infinity ? 1 : 0;
    has_infinity |= bits == infinity ? 1 : 0;
    has_subnormal |= static_cast<Bits>(bits - 1) < fraction ? 1 : 0;
  }
  if (has_nan != 0) features.insert("nan");
  if (has_infinity != 0) features.insert("infinity");
  if (has_subnormal != 0) features.insert("subnormal");
  if (has_negative_zero != 0) features.insert("negative zero");
}

void add_tensor_features(const Tensor& tensor, std::set<std::string>& features) {
  if (tensor.size() == 0) features.insert("empty");
  if (const auto& layout = tensor.layout()) {
    features.insert(std::ranges::count(layout->strides, 0) > 0 ? "broadcast" : "strided");
  }
  if (has_wide_integer(tensor)) features.insert("wide integer");
  if (!is_real(tensor.dtype())) return;
  const int64_t bytes = size_of(tensor.dtype());
  if (bytes == 8) return add_special_values<uint64_t>(tensor, features);
  if (bytes == 4) return add_special_values<uint32_t>(tensor, features);
  if (bytes == 2) return add_special_values<uint16_t>(tensor, features);
  // float16 holds every float8, and has its infinities where this looks for them.
  add_special_values<uint16_t>(tensor.as(DType::kFloat16), features);
}

}  // namespace

bool has_wide_integer(const Tensor& tensor) {
  if (tensor.dtype() != DType::kInt64) return false;
  return !std::ranges::all_of(tensor.integers(),
                              [](int64_t value) { return std::in_range<int32_t>(value); });
}

std::set<std::string> features_of(const Case& test, const Declaration& declaration) {
  std::set<std::string> features;
  for (const Call& call : test.calls) {
    if (&call != test.calls.data() && call == test.calls[0]) continue;
    if (why_invalid(call, declaration.contract_of(call))) {
      features.insert("invalid");
      continue;
    }
    for (const Argument& argument : call.args) {
      if (const auto* tensor = std::get_if<Tensor>(&argument.value)) {
        add_tensor_features(*tensor, features);
      }
    }
    if (!call.recipe.empty()) features.insert(large::reach_of(call));
    for (const Axis& axis : call.recipe.empty() ? axes_of(call) : std::vector<Axis>()) {
      for (const int64_t mark : {1 << 20, 1 << 16, 1 << 12, 1 << 8}) {
        if (axis.extent <= mark) continue;
        features.insert(fmt::format("{} > {}", axis.name.substr(0, axis.name.find('=')), mark));
        break;
      }
    }
    if (const Op& op = op_named(call.op); op.features) {
      for (std::string& feature : op.features(call)) features.insert(std::move(feature));
    }
  }
  return features;
}

}  // namespace opconform
