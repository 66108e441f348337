#include "properties/explain/diagnosis.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "properties/judge/judge.hpp"

namespace opconform {
namespace {

bool has_float32(const Call& call) {
  return std::ranges::any_of(call.args, [](const Argument& argument) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    return tensor != nullptr && tensor->dtype() == DType::kFloat32;
  });
}

}  // namespace

std::vector<std::string> conforming_departures(const Case& test, const std::vector<Reply>& replies,
                                               const Declaration& declaration, Outcome weakest) {
  const auto passes_with = [&](const std::vector<Declaration::Rule>& rules) {
    Declaration weaker = declaration;
    weaker.rules.insert(weaker.rules.end(), rules.begin(), rules.end());
    const Outcome outcome = judge(test, replies, weaker, Oracle::kAuto).outcome;
    return outcome == Outcome::kPass || outcome == weakest;
  };
  const Contract contract = declaration.contract_of(test.calls.front());
  std::vector<std::string> departures;
  for (const ContractKey& key : contract_keys()) {
    // Eleven-bit operands would also admit float16 arithmetic, under a misleading name.
    if (!key.weakens || (key.name == "operands" && !has_float32(test.calls.front()))) continue;
    const auto declared = std::ranges::find(key.values, contract.get(key.name));
    const auto mildest = std::find_if(declared + 1, key.values.end(), [&](std::string_view value) {
      return passes_with({{"*", std::string(key.name), std::string(value)}});
    });
    if (mildest != key.values.end()) departures.push_back(fmt::format("{}={}", key.name, *mildest));
  }
  if (departures.empty() &&
      passes_with({{"*", "arithmetic", "storage"}, {"*", "accumulate", "storage"}})) {
    departures.emplace_back("arithmetic=storage and accumulate=storage");
  }
  return departures;
}

}  // namespace opconform
