#include <fmt/core.h>

#include <filesystem>

#include "harness/commands/commands.hpp"
#include "harness/report/formats/console.hpp"
#include "harness/run/run.hpp"
#include "harness/run/scope.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/text.hpp"
#include "harness/waive/draft.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

// A backend that fails anew on every run would otherwise keep this going.
constexpr int kMaxRuns = 30;

// No waiver changes what these checks send, or how it is judged.
Pass without_passes_of(const Report& report) {
  Pass pass{.shows_progress = false};
  for (const CheckRecord& check : report.checks) {
    if (check.status <= Status::kPass) pass.earlier[check.position] = {check};
  }
  return pass;
}

// One failure hides others, so the checks that did not pass are run again until no waiver is
// lacking. The run that is returned is a whole one, unless it is incomplete.
Report settle(Draft& draft, Request request, std::unique_ptr<Worker> worker) {
  Pass pass;
  for (int runs = 1;; ++runs) {
    request.gate.waivers = draft.waivers();
    if (!worker) worker = std::make_unique<Worker>(request.backend());
    Schedule schedule = schedule_checks(request, worker->info());
    note_scope(schedule.report, request, *worker);
    if (runs == 1) print_opening(schedule.report);
    const Report report = run_checks(request, schedule, std::exchange(worker, nullptr), pass);
    if (!report.complete()) return report;
    print_line(fmt::format("run {}, with {}: {}", runs,
                           counted(std::ssize(draft.added()), "new waiver"), verdict_line(report)));
    if (runs < kMaxRuns && draft.revise(report)) {
      pass = without_passes_of(report);
    } else if (pass.earlier.empty()) {
      return report;
    } else {
      pass = {.shows_progress = false};
    }
  }
}

}  // namespace

ExitStatus waive_failures(const Request& request, std::string cases) {
  namespace fs = std::filesystem;
  const std::string& gate = request.gate.path;
  if (gate.empty()) throw UserError("name the gate file to add the waivers to, with --gate");
  if (!fs::is_regular_file(gate)) throw UserError(gate + " is not a file");
  if (cases.empty()) cases = fs::path(gate).parent_path() / "waived";
  if (fs::exists(cases) && !fs::is_directory(cases)) throw UserError(cases + " is not a folder");
  require_writable({gate});
  Draft draft(request.gate);
  return with_backend(request, [&](std::unique_ptr<Worker> worker) {
    const Report report = settle(draft, request, std::move(worker));
    print_closing(report);
    if (!report.complete() || interrupted()) {
      print_error(gate + " is unchanged, as a run did not finish");
      return kCouldNotRun;
    }
    if (draft.added().empty()) {
      print_line(gate + " is unchanged: there is no failure to waive");
    } else {
      draft.write(cases);
      const auto without_case =
          std::ranges::count(draft.added(), std::string(), &SuggestedWaiver::witness);
      print_line(
          fmt::format("Added {} to {}, and {} to {}. Write your own reasons, and commit both.",
                      counted(std::ssize(draft.added()), "waiver"), gate,
                      counted(std::ssize(draft.added()) - without_case, "case"), cases));
    }
    return exit_status(report);
  });
}

}  // namespace opconform
