// From findings to a contract.
#include <algorithm>
#include <map>
#include <set>

#include "properties/probe/probe.hpp"

namespace opconform::probe {
namespace {

using ValueByOp = std::map<std::string, std::string>;

// These are settings of the machine, which every op is likely to share.
bool is_machine_wide(std::string_view key) {
  return key == "rounding" || key == "subnormals" || key == "overflow" || key == "index";
}

std::string family_of(const std::string& op) { return op.substr(0, op.find('_')) + "_*"; }

ValueByOp observed(const std::vector<Finding>& findings, const std::string& key) {
  ValueByOp values;
  for (const Finding& finding : findings) {
    if (finding.key != key || finding.value.empty()) continue;
    std::string& value = values.emplace(finding.op, finding.value).first->second;
    value = weaker_of(key, value, finding.value);
  }
  return values;
}

// Whether at least two of these ops showed the key, and all that did showed one value.
bool agree(const ValueByOp& values, const std::string& glob) {
  std::multiset<std::string> seen;
  for (const auto& [op, value] : values) {
    if (glob_matches(glob, op)) seen.insert(value);
  }
  return seen.size() >= 2 && *seen.begin() == *seen.rbegin();
}

}  // namespace

Declaration contract_from(const std::vector<Finding>& findings) {
  Declaration contract;
  for (const ContractKey& contract_key : contract_keys()) {
    const std::string key(contract_key.name);
    const ValueByOp values = observed(findings, key);
    for (const auto& [op, value] : values) {
      if (value == contract.contract_for(op).get(key)) continue;
      const std::string nearest = agree(values, family_of(op)) ? family_of(op) : op;
      const bool everywhere = is_machine_wide(key) && agree(values, "*");
      contract.rules.push_back({everywhere ? "*" : nearest, key, value});
    }
  }
  // The later rule wins, in JSON too, so wider globs come first.
  std::ranges::stable_sort(contract.rules, {}, [](const Declaration::Rule& rule) {
    return rule.ops == "*" ? 0 : rule.ops.ends_with('*') ? 1 : 2;
  });
  return contract;
}

}  // namespace opconform::probe
