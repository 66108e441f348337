#include "harness/package/init.hpp"

#include <map>

#include "golden/files.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/text.hpp"
#include "reference/contract.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxTemplateBytes = 1 << 20;

// The text of each file to write. A template's ".in" keeps build tools from taking it for ours.
std::map<fs::path, std::string> files_for(const std::string& language, const fs::path& directory) {
  std::map<fs::path, std::string> files;
  for (const auto& entry : fs::directory_iterator(data_directory() / "templates" / language)) {
    if (entry.is_directory()) continue;
    const fs::path& path = entry.path();
    const fs::path name = path.extension() == ".in" ? path.stem() : path.filename();
    files[directory / name] = read_file(path, kMaxTemplateBytes);
  }
  return files;
}

// The C worker's source, and the Python worker's modules with the shipped adapters.
std::map<fs::path, std::string> worker_files(const fs::path& directory) {
  const char* source = "opconform-worker.c";
  std::map<fs::path, std::string> files{
      {directory / source, read_file(data_directory() / source, kMaxTemplateBytes)}};
  const fs::path python = data_directory() / "python";
  for (const auto& entry : fs::recursive_directory_iterator(python)) {
    const std::string name = entry.path().lexically_relative(python);
    if (glob_matches("opconform_*.py", name) || glob_matches("adapters/*.py", name)) {
      files[directory / name] = read_file(entry, kMaxTemplateBytes);
    }
  }
  return files;
}

void print_next_steps(const std::string& language, const fs::path& directory) {
  print_line();
  print_line("Next:");
  print_line("  cd " + shell_quoted(directory));
  if (language == "worker") {
    print_line("  $CC -O2 opconform-worker.c -o opconform-worker -ldl   # for a backend in C");
    print_line("  opconform run --launcher COMMAND --worker ./opconform-worker --backend LIBRARY");
    return;
  }
  if (language == "c") {
    print_line("  cmake -S . -B build -DCMAKE_PREFIX_PATH=" + shell_quoted(installation_root()));
    print_line("  cmake --build build");
  } else {
    print_line("  python3 -m pip install -r requirements.txt   # or choose one with --python");
  }
  print_line("  opconform run --gate gate.toml");
}

}  // namespace

void init_backend(const std::string& language, const fs::path& directory) {
  if (language != "c" && language != "python" && language != "worker") {
    throw UserError(fmt::format("unknown language '{}'; the languages are c, python", language));
  }
  if (fs::exists(directory) && !fs::is_directory(directory)) {
    throw UserError(directory.string() + " is not a folder");
  }
  const std::map<fs::path, std::string> files =
      language == "worker" ? worker_files(directory) : files_for(language, directory);
  for (const auto& [path, text] : files) {
    if (fs::exists(fs::symlink_status(path))) {
      throw UserError(path.string() + " exists already; nothing was written");
    }
  }
  for (const auto& [path, text] : files) {
    write_file_atomically(path, text);
    print_line("wrote " + path.string());
  }
  print_next_steps(language, directory);
}

}  // namespace opconform
