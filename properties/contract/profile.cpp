#include <fmt/format.h>

#include <algorithm>
#include <boost/algorithm/string/predicate.hpp>
#include <nlohmann/json.hpp>

#include "properties/contract/declaration.hpp"
#include "reference/errors.hpp"

namespace opconform {

const Profile& Profile::named(std::string_view name) {
  static const std::vector<Profile> profiles = [] {
    // The build quotes profiles.json.
    const auto table = nlohmann::ordered_json::parse(
#include "profiles.inc"
    );
    std::vector<Profile> all;
    for (const auto& [key, entry] : table.items()) {
      all.push_back({key, Declaration::parse(entry.at("contract").dump()),
                     entry.at("required_ops").get<std::vector<std::string>>()});
    }
    return all;
  }();
  std::vector<std::string> names;
  for (const Profile& profile : profiles) {
    if (boost::iequals(name, profile.name)) return profile;
    names.push_back(profile.name);
  }
  throw UserError(
      fmt::format("unknown profile '{}'; the profiles are {}", name, fmt::join(names, ", ")));
}

Declaration Profile::imposed_on(const Declaration& declared) const {
  Declaration imposed = declaration;
  for (const Declaration::Rule& rule : declared.rules) {
    if (!contract_key_named(rule.key).weakens) imposed.rules.push_back(rule);
  }
  return imposed;
}

bool Profile::requires_op(const std::string& op) const {
  return std::ranges::any_of(required_ops, [&](const auto& ops) { return glob_matches(ops, op); });
}

}  // namespace opconform
