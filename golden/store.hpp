// A folder of goldens: published/ holds values from outside, generated/ the reference's own.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "golden/format/case_file.hpp"
#include "properties/generate/check.hpp"

namespace opconform {

// Throws UserError if one that ships is missing, or if any is unreadable.
std::vector<CaseFile> load_goldens(const std::filesystem::path& directory);

// The checks, named golden or golden_*, of those goldens that apply in this setting.
std::vector<Check> golden_checks(const std::vector<CaseFile>& goldens, const Setting& setting);

struct GoldenAudit {
  int published = 0;
  int generated = 0;
  std::vector<std::string> rewritten;  // by regeneration
  std::vector<std::string> problems;   // a line for each stale, missing, stray or wrong file
};

// Both throw UserError for a folder that is not one of goldens. The installed folder, and any copy
// of it, must also hold every published golden that ships.
GoldenAudit check_goldens(const std::filesystem::path& directory, bool is_installed = false);
// Rewrites the generated goldens, and checks the published ones.
GoldenAudit regenerate_goldens(const std::filesystem::path& directory, bool is_installed = false);

}  // namespace opconform
