#include <fmt/core.h>

#include "golden/store.hpp"
#include "harness/commands.hpp"
#include "harness/installation.hpp"
#include "harness/text.hpp"

namespace opconform {

ExitStatus audit_goldens(const std::string& directory, bool regenerate) {
  const std::string folder = directory.empty() ? (data_directory() / "golden").string() : directory;
  const GoldenAudit audit = regenerate ? regenerate_goldens(folder) : check_goldens(folder);
  for (const std::string& file : audit.rewritten) print_line("rewrote " + file);
  for (const std::string& problem : audit.problems) print_line(problem);
  print_line(fmt::format("{} published and {} generated goldens in {}: {}", audit.published,
                         audit.generated, folder, counted(std::ssize(audit.problems), "problem")));
  return audit.problems.empty() ? kConforms : kDoesNotConform;
}

}  // namespace opconform
