// The settings that both a gate file and the command line can give.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/table/op.hpp"

namespace opconform {

struct Settings {
  std::optional<std::string> backend;
  std::map<std::string, std::string> options;
  std::optional<std::string> python;
  std::optional<std::vector<std::string>> launcher;  // its words
  std::optional<std::string> worker;
  const Profile* profile = nullptr;
  std::optional<Effort> effort;
  std::optional<uint64_t> seed;
  bool seed_is_random = false;
  std::optional<double> timeout;
  std::optional<int> max_shapes;
  std::optional<int> opset;
  std::vector<Declaration::Rule> contract;  // over the profile or the declaration
  std::vector<std::string> ops;             // globs
  std::vector<DType> dtypes;
  std::optional<std::string> model;
  std::map<std::string, int64_t> dims;
  std::vector<std::string> definitions;  // the files, whose ops are added as each is set

  // By the gate file's key. A list takes "a, b" and grows with each call. Throws UserError.
  void set(const std::string& key, const std::string& value);
};

// The keys that Settings::set takes.
const std::vector<std::string>& setting_keys();

std::string name_of(Effort effort);
// These three throw UserError.
Effort effort_named(const std::string& name);
int count_from(const std::string& text, int least);
// The items between commas, without the spaces around them. An empty list is an error.
std::vector<std::string> split_list(const std::string& text);

// True for a library's or a script's path, and false for the name of a backend that we ship.
bool is_path(const std::string& backend);

}  // namespace opconform
