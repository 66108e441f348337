#include "golden/folder.hpp"

#include <algorithm>

#include "golden/format/case_file.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

bool holds_goldens(const fs::path& directory) {
  return fs::is_directory(directory / "generated") || fs::is_directory(directory / "published");
}

// Without the hidden ones, which editors and version control leave.
std::vector<fs::path> entries_of(const fs::path& directory) {
  std::vector<fs::path> entries;
  if (!fs::is_directory(directory)) return entries;
  for (const fs::path& path : fs::directory_iterator(directory)) {
    if (!path.filename().string().starts_with('.')) entries.push_back(path);
  }
  std::ranges::sort(entries);
  return entries;
}

[[noreturn]] void refuse(const fs::path& directory, const std::string& why) {
  throw UserError(fmt::format(
      "{} is not a folder of goldens: {}. Name the folder that holds generated/ and published/, "
      "or a new one",
      directory.string(), why));
}

[[noreturn]] void refuse_for(const fs::path& directory, const fs::path& foreign) {
  refuse(directory, "it holds " + foreign.lexically_relative(directory).string());
}

}  // namespace

const std::vector<std::string>& shipped_goldens() {
  static const std::vector<std::string> names{
#include "shipped_names.inc"
  };
  return names;
}

std::vector<std::string> missing_goldens(const fs::path& directory) {
  std::vector<std::string> missing = shipped_goldens();
  if (!fs::is_directory(directory)) return missing;
  // By the listing that loads them, so that a file which it passes by counts as missing.
  for (const fs::path& path : case_files_in(directory)) {
    std::erase(missing, path.lexically_relative(directory).string());
  }
  return missing;
}

bool is_copy_of_shipped(const fs::path& directory) {
  return fs::exists(directory / "README.md") ||
         std::ranges::any_of(shipped_goldens(), [&](const std::string& name) {
           return name.starts_with("published/") && fs::exists(directory / name);
         });
}

void require_golden_folder(const fs::path& directory) {
  if (fs::exists(directory) && !fs::is_directory(directory)) refuse(directory, "it is a file");
  for (fs::path inner = fs::weakly_canonical(fs::absolute(directory)); inner.has_relative_path();
       inner = inner.parent_path()) {
    const fs::path outer = inner.parent_path();
    if ((inner.filename() == "generated" && fs::is_directory(outer / "published")) ||
        (inner.filename() == "published" && fs::is_directory(outer / "generated"))) {
      refuse(directory, "it lies inside one, " + outer.string());
    }
  }
  const std::vector<fs::path> entries = entries_of(directory);
  if (!entries.empty() && !holds_goldens(directory)) refuse_for(directory, entries.front());
}

void require_only_goldens(const fs::path& directory) {
  require_golden_folder(directory);
  for (const fs::path& entry : entries_of(directory)) {
    const fs::path name = entry.filename();
    const bool is_part = fs::is_directory(entry) && (name == "generated" || name == "published");
    if (!is_part && name != "README.md") refuse_for(directory, entry);
  }
  for (const fs::path& entry : entries_of(directory / "generated")) {
    if (entry.extension() != ".json") refuse_for(directory, entry);
  }
}

}  // namespace opconform
