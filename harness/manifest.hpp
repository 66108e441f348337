// What an export was made from. With it `verify` generates the same cases again, so it notices
// every case that is missing or was changed.
#pragma once

#include <filesystem>

#include "harness/request.hpp"

namespace opconform {

struct Manifest {
  BackendInfo backend;              // its declaration is the contract that counts
  Settings settings;                // profile, effort, seed, opset, ops and dtypes
  std::vector<std::string> checks;  // globs
  bool keeps_ops_without_data = false;
};

std::filesystem::path manifest_path(const std::filesystem::path& directory);
void write_manifest(const std::filesystem::path& directory, const Manifest& manifest);
// Throws UserError, naming the file and the place in it.
Manifest read_manifest(const std::filesystem::path& directory);

}  // namespace opconform
