// Where the files that ship with the binary are, wherever the installation has been moved.
#pragma once

#include <filesystem>

namespace opconform {

inline std::filesystem::path installation_root() {
  return std::filesystem::read_symlink("/proc/self/exe").parent_path().parent_path();
}
inline std::filesystem::path module_directory() { return installation_root() / "lib/opconform"; }
inline std::filesystem::path data_directory() { return installation_root() / "share/opconform"; }

}  // namespace opconform
