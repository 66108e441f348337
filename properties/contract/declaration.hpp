// A backend's contracts for all its ops and types, and the profiles that stand in for them.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "reference/contract.hpp"

namespace opconform {

struct Call;

struct Declaration {
  struct Rule {
    std::string ops;  // a glob
    std::string key;
    std::string value;
    std::optional<DType> dtype = {};  // every type, if empty

    // From "[ops.GLOB.][dtypes.TYPE.]KEY=VALUE", as --contract takes it. Throws UserError.
    static Rule parse(std::string_view text);
    std::string text() const;
  };
  std::vector<Rule> rules;  // the later rule wins

  // From {"key": value, ..., "ops": {"glob": {...}}, "dtypes": {"type": {...}}}. Throws UserError.
  static Declaration parse(std::string_view json);
  std::string to_json() const;
  // The same as the lines of a gate file's [contract].
  std::vector<std::string> to_toml() const;

  // Without a type, the rules that name one do not count.
  Contract contract_for(const std::string& op, std::optional<DType> dtype = {}) const;
  // That of the call's first type, weakened to admit what each of its other types may do.
  Contract contract_of(const Call& call) const;
  // These rules, and then those.
  Declaration overridden_by(const std::vector<Rule>& later) const;
};

struct Profile {
  std::string name;
  Declaration declaration;
  std::vector<std::string> required_ops;  // globs

  // Throws UserError, listing the profiles.
  static const Profile& named(std::string_view name);
  // The profile's arithmetic, with the further checks that the backend asked for.
  Declaration imposed_on(const Declaration& declared) const;
  bool requires_op(const std::string& op) const;
};

}  // namespace opconform
