// What belongs in a folder of goldens, and what the shipped one holds.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace opconform {

// Such as "published/reduce_max-nan.json". The list is made when opconform is built.
const std::vector<std::string>& shipped_goldens();
// Those of them that the folder lacks. One that does not exist lacks them all.
std::vector<std::string> missing_goldens(const std::filesystem::path& directory);
// Whether the folder began as a copy of the shipped one, and so should hold all of that.
bool is_copy_of_shipped(const std::filesystem::path& directory);

// Throws UserError if the folder is plainly something else, such as the one above or below.
void require_golden_folder(const std::filesystem::path& directory);
// Throws UserError unless the folder is new, or holds goldens and nothing else.
void require_only_goldens(const std::filesystem::path& directory);

}  // namespace opconform
