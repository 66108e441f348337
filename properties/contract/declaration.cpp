#include "properties/contract/declaration.hpp"

#include <algorithm>
#include <boost/algorithm/string.hpp>
#include <set>

#include "properties/table/compound.hpp"
#include "properties/table/op.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

void weaken(Contract& contract, const Contract& other) {
  for (const ContractKey& key : contract_keys()) {
    if (!key.weakens) continue;
    contract.set(key.name, weaker_of(key.name, contract.get(key.name), other.get(key.name)));
  }
}

void widen_budgets(Contract& contract, const Contract& other) {
  contract.correct_functions = contract.correct_functions && other.correct_functions;
  for (const auto& [key, number] : other.budgets) {
    std::string& own = contract.budgets.emplace(key, number).first->second;
    if (std::stod(own) < std::stod(number)) own = number;
  }
}

}  // namespace

Declaration::Rule Declaration::Rule::parse(std::string_view text) {
  const size_t equals = text.find('=');
  std::vector<std::string> path;
  boost::split(path, text.substr(0, equals), [](char letter) { return letter == '.'; });
  // A function with neither `ulps` nor `absolute` is told of them.
  if (path.size() == 2 && is_budget_key(text)) contract_key_named(text.substr(0, equals));
  if (equals == std::string::npos || path.size() % 2 == 0) {
    throw UserError(fmt::format("expected [ops.GLOB.][dtypes.TYPE.]KEY=VALUE, not '{}'", text));
  }
  for (std::string& word : path) boost::trim_if(word, boost::is_any_of(" \t\""));
  // A budget's key has three words.
  if (path.size() >= 3 && boost::iequals(path[path.size() - 3], "functions")) {
    const std::string budget = boost::join(std::vector(path.end() - 3, path.end()), ".");
    path.resize(path.size() - 2);
    path.back() = budget;
  }
  const ContractKey& key = contract_key_named(path.back());
  Contract contract;
  contract.set(key.name, boost::trim_copy_if(std::string(text.substr(equals + 1)),
                                             boost::is_any_of(" \t\"")));
  Rule rule{"*", std::string(key.name), std::string(contract.get(key.name))};
  for (size_t i = 0; i + 1 < path.size(); i += 2) {
    if (boost::iequals(path[i], "ops")) {
      rule.ops = path[i + 1];
    } else if (boost::iequals(path[i], "dtypes")) {
      rule.dtype = dtype_named(path[i + 1]);
    } else {
      throw UserError(fmt::format("'{}' in '{}' is neither ops nor dtypes", path[i], text));
    }
  }
  return rule;
}

std::string Declaration::Rule::text() const {
  return fmt::format("{}{}{}={}", ops == "*" ? "" : "ops." + ops + ".",
                     dtype ? fmt::format("dtypes.{}.", name_of(*dtype)) : "", key, value);
}

Contract Declaration::contract_for(const std::string& op, std::optional<DType> dtype) const {
  Contract contract;
  for (const Rule& rule : rules) {
    if ((!rule.dtype || rule.dtype == dtype) && glob_matches(rule.ops, op)) {
      contract.set(rule.key, rule.value);
    }
  }
  return contract;
}

Contract Declaration::contract_of(const Call& call) const {
  const Op& op = op_named(call.op);
  std::vector<std::string> ops{call.op};
  if (op.compound && std::ranges::any_of(rules, [](const Rule& rule) { return rule.ops != "*"; })) {
    std::ranges::copy(op.compound->ops(call), std::back_inserter(ops));
  }
  std::vector<std::optional<DType>> dtypes;
  if (std::ranges::any_of(rules, [](const Rule& rule) { return rule.dtype.has_value(); })) {
    std::ranges::copy(data_types(call), std::back_inserter(dtypes));
    if (op.inner_types) std::ranges::copy(op.inner_types(call), std::back_inserter(dtypes));
  }
  if (dtypes.empty()) dtypes.emplace_back();
  Contract contract = contract_for(call.op, dtypes.front());
  for (const std::optional<DType> dtype : std::set(dtypes.begin(), dtypes.end())) {
    for (const std::string& name : ops) {
      if (name == call.op && dtype == dtypes.front()) continue;
      const Contract other = contract_for(name, dtype);
      weaken(contract, other);
      if (op.compound) widen_budgets(contract, other);
    }
  }
  return contract;
}

Declaration Declaration::overridden_by(const std::vector<Rule>& later) const {
  Declaration result = *this;
  for (const Rule& rule : later) {
    std::erase_if(result.rules, [&](const Rule& earlier) {
      return boost::iequals(earlier.key, rule.key) &&
             (rule.ops == "*" || rule.ops == earlier.ops) &&
             (!rule.dtype || rule.dtype == earlier.dtype);
    });
    result.rules.push_back(rule);
  }
  return result;
}

}  // namespace opconform
