#include "harness/report/records.hpp"

#include <filesystem>

#include "harness/report/files.hpp"
#include "reference/errors.hpp"

namespace opconform {

Records::Records(const std::string& path, const Report& report) {
  if (path.empty()) return;
  if (std::filesystem::is_regular_file(path)) {
    throw UserError(fmt::format("{} exists already, and --records overwrites nothing", path));
  }
  require_writable({path});
  file_.open(path);
  if (!file_) throw UserError("cannot write " + path);
  add(report);
}

void Records::add(const Report& report) {
  if (file_.is_open()) write(to_json(report));
}

void Records::add(const CheckRecord& check) {
  if (file_.is_open()) write(to_json(check));
}

void Records::write(std::string json) {
  std::erase(json, '\n');
  file_ << json << '\n' << std::flush;
}

}  // namespace opconform
