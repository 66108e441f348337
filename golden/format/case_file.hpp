// The one file format for goldens, failures and exported cases (docs/reference/case-files.md).
#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "properties/table/case.hpp"

namespace opconform {

struct CaseFile {
  Case test;
  std::string check;   // op/dtype/kind; may be empty in a file typed by hand
  std::string note;    // for people
  std::string source;  // where a published golden's values come from; empty otherwise
  // For each call, where the file has them: what a backend gave, as a failure records it or a
  // vendor adds it for `verify`. Empty, or as long as test.calls.
  std::vector<std::optional<Reply>> replies;
  // For each call of a golden: the right results. Empty, or as long as test.calls.
  std::vector<std::vector<Tensor>> expected;
};

// Both throw UserError, naming the file and the place in it.
CaseFile parse_case_file(std::string_view text, const std::string& file_name);
CaseFile read_case_file(const std::filesystem::path& path);

std::string to_json(const CaseFile& file);

// The .json files under a folder, in the order of their names. Throws UserError if it is no folder.
std::vector<std::filesystem::path> case_files_in(const std::filesystem::path& directory);

}  // namespace opconform
