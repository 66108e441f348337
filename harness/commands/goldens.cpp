// The installed goldens, and the `golden` command.
#include <fmt/core.h>

#include "golden/store.hpp"
#include "harness/commands/commands.hpp"
#include "harness/run/plan.hpp"
#include "harness/system/installation.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

std::filesystem::path installed_folder() { return data_directory() / "golden"; }

}  // namespace

const std::vector<CaseFile>& installed_goldens() {
  try {
    static const std::vector<CaseFile> goldens = load_goldens(installed_folder());
    return goldens;
  } catch (const UserError& error) {
    // Neither the command line nor the backend is at fault.
    throw std::runtime_error(
        fmt::format("the installation is damaged, so install opconform again: {}", error.what()));
  }
}

ExitStatus audit_goldens(const std::string& directory, bool regenerate) {
  const std::string folder = directory.empty() ? installed_folder().string() : directory;
  const bool is_installed = std::filesystem::weakly_canonical(folder) ==
                            std::filesystem::weakly_canonical(installed_folder());
  const GoldenAudit audit =
      regenerate ? regenerate_goldens(folder, is_installed) : check_goldens(folder, is_installed);
  for (const std::string& file : audit.rewritten) print_line("rewrote " + file);
  for (const std::string& problem : audit.problems) print_line(problem);
  print_line(fmt::format("{} published and {} generated goldens in {}: {}", audit.published,
                         audit.generated, folder, counted(std::ssize(audit.problems), "problem")));
  return audit.problems.empty() ? kConforms : kDoesNotConform;
}

}  // namespace opconform
