// From findings to a contract.
#include <algorithm>
#include <set>

#include "properties/probe/probe.hpp"

namespace opconform::probe {
namespace {

// These are settings of the machine, which every op is likely to share.
bool is_machine_wide(std::string_view key) {
  return key == "rounding" || key == "subnormals" || key == "overflow" || key == "index";
}

// Whether the value means for the finding's type what the finding's own value does.
bool fits(const Finding& finding, std::string_view value) {
  const std::string& key = finding.key;
  if (!differs_by_type(key)) return admits(key, value, finding.value);
  if (!is_real(finding.dtype)) return admits(key, value, finding.value);
  const auto effect = [&](std::string_view of) -> std::string_view {
    Contract contract;
    contract.set(key, of);
    if (key == "subnormals") return contract.flushes(finding.dtype) ? "flush" : "keep";
    if (key == "operands" && finding.dtype != DType::kFloat32) return "full";
    if (key != "accumulate" && key != "arithmetic") return of;
    if (finding.dtype == DType::kFloat32 && of == "float16") return of;
    return of == "float32" || size_of(finding.dtype) > 2 ? "float32" : "storage";
  };
  return effect(value) == effect(finding.value);
}

std::vector<Finding> within(std::vector<Finding> findings, const std::string& glob) {
  std::erase_if(findings, [&](const Finding& finding) { return !glob_matches(glob, finding.op); });
  return findings;
}

std::string weakest_of(const std::vector<Finding>& findings) {
  std::string value = findings.at(0).value;
  for (const Finding& finding : findings) value = weaker_of(finding.key, value, finding.value);
  return value;
}

// Whether at least two ops showed the key, and all showed the same of it.
bool agree(const std::vector<Finding>& findings) {
  std::set<std::string> ops;
  for (const Finding& first : findings) {
    ops.insert(first.op);
    const auto differs = [&](const Finding& second) {
      return first.dtype == second.dtype && first.value != second.value;
    };
    if (differs_by_type(first.key)
            ? std::ranges::any_of(findings, differs)
            : weakest_of(within(findings, first.op)) != weakest_of(findings)) {
      return false;
    }
  }
  return ops.size() >= 2;
}

}  // namespace

// One run may miss the others in a type that has them, as it may miss a race.
bool differs_by_type(std::string_view key) {
  static const std::set<std::string_view> keys{"arithmetic",      "accumulate", "operands",
                                               "rounding",        "subnormals", "overflow",
                                               "uniform_interval"};
  return keys.contains(key);
}

void add_rules(Declaration& contract, const std::string& ops, const std::string& key,
               const std::vector<Finding>& findings) {
  const auto is_met = [&](const Finding& finding) {
    return fits(finding, contract.contract_for(ops, finding.dtype).get(key));
  };
  const std::string weakest = weakest_of(findings);
  const auto needs_weakest = [&](const Finding& one) { return !is_met(one) && fits(one, weakest); };
  if (std::ranges::any_of(findings, needs_weakest)) {
    contract = contract.overridden_by({{ops, key, weakest}});
  }
  for (const Finding& finding : findings) {
    if (!is_met(finding))
      contract = contract.overridden_by({{ops, key, finding.value, finding.dtype}});
  }
}

Declaration contract_from(const std::vector<Finding>& findings) {
  Declaration contract;
  for (const ContractKey& key : contract_keys()) {
    std::vector<Finding> shown = findings;
    std::erase_if(shown, [&](const Finding& finding) {
      return !key.weakens || finding.key != key.name || finding.value.empty() || !finding.is_needed;
    });
    std::set<std::string> ops;
    for (const Finding& finding : shown) ops.insert(finding.op);
    const bool is_everywhere = is_machine_wide(key.name) && agree(shown);
    for (const std::string& op : ops) {
      const std::string family = op.substr(0, op.find('_')) + "_*";
      const std::string glob = is_everywhere ? "*" : agree(within(shown, family)) ? family : op;
      add_rules(contract, glob, std::string(key.name), within(shown, glob));
    }
  }
  // The later rule wins, in JSON too, so wider globs come first.
  std::ranges::stable_sort(contract.rules, {}, [](const Declaration::Rule& rule) {
    return rule.ops == "*" ? 0 : rule.ops.ends_with('*') ? 1 : 2;
  });
  return contract;
}

}  // namespace opconform::probe
