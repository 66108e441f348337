// What an export was made from. By its digests `verify` notices every case that is missing or was
// changed.
#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "harness/request/request.hpp"

namespace opconform {

struct Manifest {
  BackendInfo backend;              // its declaration is the contract that counts
  Settings settings;                // profile, effort, seed, opset, ops and dtypes
  std::vector<std::string> checks;  // globs
  bool keeps_ops_without_data = false;
  // By check, for each of its cases. The first release wrote none.
  std::optional<std::map<std::string, std::vector<std::string>>> digests = {};
};

// Of a case file's text as it was exported. It tells an accident, not a forgery.
std::string digest_of(std::string_view text);

std::filesystem::path manifest_path(const std::filesystem::path& directory);
void write_manifest(const std::filesystem::path& directory, const Manifest& manifest);
// Throws UserError, naming the file and the place in it.
Manifest read_manifest(const std::filesystem::path& directory);

}  // namespace opconform
