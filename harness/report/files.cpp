#include "harness/report/files.hpp"

#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <fstream>

#include "golden/files.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

// A name under /dev, such as /dev/stdout, stands for a stream even if it leads to a regular file.
bool is_stream(const fs::path& path) {
  return fs::is_other(path) || (path.parent_path() == "/dev" && fs::exists(path));
}

void require_writable_file(const fs::path& path) {
  if (fs::is_directory(path) || !path.has_filename()) {
    throw std::system_error(std::make_error_code(std::errc::is_a_directory));
  }
  fs::create_directories(fs::absolute(path).parent_path());
  std::string trial = path.string() + ".XXXXXX";
  const int descriptor = mkstemp(trial.data());
  if (descriptor < 0) throw std::system_error(errno, std::generic_category());
  close(descriptor);
  fs::remove(trial);
}

// A folder stands for the files that are in it already.
bool would_overwrite(const fs::path& output, const fs::path& input) {
  const fs::path target = fs::weakly_canonical(fs::absolute(output));
  const fs::path guarded = fs::weakly_canonical(fs::absolute(input));
  return std::ranges::mismatch(guarded, target).in1 == guarded.end() &&
         (guarded == target || fs::exists(target));
}

}  // namespace

void require_writable(const ReportPaths& paths, std::vector<std::string> inputs) {
  std::erase(inputs, "");
  inputs.insert(inputs.end(), {"/proc/self/exe", module_directory(), data_directory() / "golden",
                               data_directory() / "python"});
  for (const std::string& path : {paths.json, paths.junit, paths.html}) {
    try {
      if (path.empty() || is_stream(path)) continue;
      require_writable_file(path);
      for (const std::string& other : inputs) {
        if (!would_overwrite(path, other)) continue;
        throw UserError(
            fmt::format("{} is an input or another report, and a report would overwrite it", path));
      }
      inputs.push_back(path);
    } catch (const std::system_error& error) {
      throw UserError(fmt::format("cannot write {}: {}", path, error.code().message()));
    }
  }
}

void write_output(const std::string& path, const std::string& text) {
  if (!is_stream(path)) return write_file_atomically(path, text);
  if (!(std::ofstream(path, std::ios::app) << text << std::flush)) {
    throw std::system_error(errno, std::generic_category(), "cannot write " + path);
  }
}

ExitStatus write_reports(const Report& report, const ReportPaths& paths) {
  ExitStatus status = exit_status(report);
  const auto write = [&](const std::string& path, std::string (*render)(const Report&)) {
    try {
      if (!path.empty()) write_output(path, render(report));
    } catch (const std::system_error& error) {
      print_error(error.what());
      status = kCouldNotRun;
    }
  };
  write(paths.json, to_json);
  write(paths.junit, to_junit);
  write(paths.html, to_html);
  return status;
}

}  // namespace opconform
