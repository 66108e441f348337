#include <nlohmann/json.hpp>

#include "properties/contract.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

using Json = nlohmann::ordered_json;

constexpr size_t kMaxContractBytes = 1 << 16;
constexpr int kMaxContractDepth = 4;

void require_object(const Json& value, std::string_view what) {
  if (!value.is_object()) throw UserError(fmt::format("{} must be an object of keys", what));
}

void add_rules(const std::string& ops, const Json& keys, Declaration& declaration) {
  for (const auto& [key, value] : keys.items()) {
    const std::string text = value.is_string() ? value.get<std::string>() : value.dump();
    Contract{}.set(key, text);
    declaration.rules.push_back({ops, key, text});
  }
}

Json parse_within_limits(std::string_view json) {
  if (json.size() > kMaxContractBytes) {
    throw UserError(fmt::format("the contract is past the limit of {} bytes", kMaxContractBytes));
  }
  try {
    return Json::parse(json, [](int depth, Json::parse_event_t, Json&) {
      if (depth > kMaxContractDepth) throw UserError("the contract is nested too deeply");
      return true;
    });
  } catch (const Json::exception& error) {
    throw UserError(fmt::format("the contract is not JSON: {}", error.what()));
  }
}

}  // namespace

Declaration Declaration::parse(std::string_view json) {
  Json keys = parse_within_limits(json);
  require_object(keys, "the contract");
  const Json overrides = keys.value("ops", Json::object());
  require_object(overrides, "the contract's \"ops\"");
  keys.erase("ops");

  Declaration declaration;
  add_rules("*", keys, declaration);
  for (const auto& [ops, op_keys] : overrides.items()) {
    require_object(op_keys, fmt::format("the contract of '{}'", ops));
    add_rules(ops, op_keys, declaration);
  }
  return declaration;
}

std::string Declaration::to_json() const {
  Json json = Json::object();
  for (const Rule& rule : rules) {
    Json& keys = rule.ops == "*" ? json : json["ops"][rule.ops];
    // Numbers and truth values are written bare.
    keys[rule.key] = Json::accept(rule.value) ? Json::parse(rule.value) : Json(rule.value);
  }
  return json.dump();
}

}  // namespace opconform
