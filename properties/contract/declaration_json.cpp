#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <nlohmann/json.hpp>

#include "properties/contract/declaration.hpp"
#include "properties/table/json_limits.hpp"
#include "properties/table/op.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

using Json = nlohmann::ordered_json;

constexpr JsonLimits kLimits{.bytes = 1 << 16, .nesting = 9, .values = 1 << 16};

void require_object(const Json& value, std::string_view what) {
  if (!value.is_object()) throw UserError(fmt::format("{} must be an object of keys", what));
}

// The budgets of functions are objects within objects, and their keys are joined with dots.
void add_rule(const std::string& key, const Json& value, const Declaration::Rule& scope,
              Declaration& declaration) {
  if (value.is_object() && (boost::iequals(key, "functions") || is_budget_key(key))) {
    for (const auto& [part, inner] : value.items())
      add_rule(key + "." + part, inner, scope, declaration);
    return;
  }
  const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
  Contract{}.set(key, text);
  declaration.rules.push_back({scope.ops, key, text, scope.dtype});
}

// `scope` holds the glob and the type that the enclosing objects have named.
void add_rules(const Json& keys, const Declaration::Rule& scope, Declaration& declaration) {
  const auto is_scope = [](const std::string& key) {
    return boost::iequals(key, "ops") || boost::iequals(key, "dtypes");
  };
  for (const auto& [key, value] : keys.items()) {
    if (!is_scope(key)) add_rule(key, value, scope, declaration);
  }
  for (const auto& [key, overrides] : keys.items()) {
    if (!is_scope(key)) continue;
    const bool by_op = boost::iequals(key, "ops");
    if (by_op ? scope.ops != "*" : scope.dtype.has_value()) {
      throw UserError(fmt::format("the contract has \"{0}\" within \"{0}\"", key));
    }
    require_object(overrides, fmt::format("the contract's \"{}\"", key));
    for (const auto& [name, inner] : overrides.items()) {
      require_object(inner, fmt::format("the contract of '{}'", name));
      add_rules(inner,
                {.ops = by_op ? name : scope.ops, .dtype = by_op ? scope.dtype : dtype_named(name)},
                declaration);
    }
  }
}

// Each glob and type stands once in it, so the rules may lose their order.
Json json_of(const std::vector<Declaration::Rule>& rules) {
  Json json = Json::object();
  for (const Declaration::Rule& rule : rules) {
    Json& by_op = rule.ops == "*" ? json : json["ops"][rule.ops];
    Json& keys = rule.dtype ? by_op["dtypes"][std::string(name_of(*rule.dtype))] : by_op;
    // Beside `functions: correct`, a budget keeps its dotted key.
    const auto names_all = [](const Declaration::Rule& other) {
      return boost::iequals(other.key, "functions");
    };
    const bool nests = is_budget_key(rule.key) && std::ranges::none_of(rules, names_all);
    Json& place = nests
                      ? keys[Json::json_pointer("/" + boost::replace_all_copy(rule.key, ".", "/"))]
                      : keys[rule.key];
    // Numbers and truth values are written bare.
    place = Json::accept(rule.value) ? Json::parse(rule.value) : Json(rule.value);
  }
  return json;
}

// Rules for this op alone that give what the declaration gives, whatever stands before them.
std::vector<Declaration::Rule> spelled_out(const Declaration& declaration, const std::string& op) {
  std::vector<Declaration::Rule> rules;
  for (const Declaration::Rule& given : declaration.rules) {
    const std::string usual(declaration.contract_for(op).get(given.key));
    if (!usual.empty()) rules.push_back({op, given.key, usual});
    for (const DType dtype : all_dtypes()) {
      const std::string value(declaration.contract_for(op, dtype).get(given.key));
      if (value != usual) rules.push_back({op, given.key, value, dtype});
    }
  }
  return rules;
}

// An op whose contract depends on the order that json_of loses is spelled out at the end.
Json faithful_json(const Declaration& declaration) {
  Json json = json_of(declaration.rules);
  const Declaration written = Declaration::parse(json.dump());
  for (const Op& op : all_ops()) {
    const auto agrees = [&](std::optional<DType> dtype) {
      return written.contract_for(op.name, dtype) == declaration.contract_for(op.name, dtype);
    };
    if (agrees({}) && std::ranges::all_of(all_dtypes(), agrees)) continue;
    Json ops = json.value("ops", Json::object());
    ops.erase(op.name);
    ops[op.name] = json_of(spelled_out(declaration, op.name))["ops"][op.name];
    json.erase("ops");
    json["ops"] = std::move(ops);
  }
  return json;
}

void add_toml(const std::string& table, const Json& keys, std::vector<std::string>& lines) {
  const auto is_table = [](const Json& value) { return value.is_object(); };
  if (lines.empty() || !std::ranges::all_of(keys, is_table)) lines.push_back("[" + table + "]");
  for (const auto& [key, value] : keys.items()) {
    if (!is_table(value))
      lines.push_back((is_budget_key(key) ? Json(key).dump() : key) + " = " + value.dump());
  }
  for (const auto& [key, value] : keys.items()) {
    const std::string name = table.ends_with(".ops") ? Json(key).dump() : key;
    if (is_table(value)) add_toml(table + "." + name, value, lines);
  }
}

Json parse_within_limits(std::string_view json) {
  require_within(kLimits, json, "the contract");
  try {
    return Json::parse(json);
  } catch (const Json::exception& error) {
    throw UserError(fmt::format("the contract is not JSON: {}", error.what()));
  }
}

}  // namespace

Declaration Declaration::parse(std::string_view json) {
  const Json keys = parse_within_limits(json);
  require_object(keys, "the contract");
  Declaration declaration;
  add_rules(keys, {"*"}, declaration);
  return declaration;
}

std::string Declaration::to_json() const { return faithful_json(*this).dump(); }

std::vector<std::string> Declaration::to_toml() const {
  std::vector<std::string> lines;
  add_toml("contract", faithful_json(*this), lines);
  return lines;
}

}  // namespace opconform
