// `opconform init`: a working backend to start from.
#pragma once

#include <filesystem>
#include <string>

namespace opconform {

// `language` is "c" or "python", or "worker" for the workers' sources. Prints the next steps.
// Throws UserError rather than overwrite.
void init_backend(const std::string& language, const std::filesystem::path& directory);

}  // namespace opconform
