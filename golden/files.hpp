// Whole files, in and out.
#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace opconform {

// Throws UserError, naming the file, if it cannot be read or holds more than `max_bytes`.
std::string read_file(const std::filesystem::path& path, uint64_t max_bytes);

// Makes the parent folders. Either the whole text is there afterwards, or what was there before.
// Throws std::system_error, naming the file.
void write_file_atomically(const std::filesystem::path& path, std::string_view text);

}  // namespace opconform
