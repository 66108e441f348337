#include <fmt/core.h>

#include <algorithm>
#include <filesystem>

#include "golden/files.hpp"
#include "harness/commands.hpp"
#include "harness/interrupt.hpp"
#include "harness/pool.hpp"
#include "harness/report/console.hpp"
#include "harness/report/waivers.hpp"
#include "harness/schedule.hpp"
#include "harness/text.hpp"

namespace opconform {
namespace {

std::vector<Task> tasks_of(const Schedule& schedule, const Request& request) {
  std::vector<Task> tasks;
  for (const Check& check : schedule.checks) {
    Task& task = tasks.emplace_back(Task{schedule.records[tasks.size()]});
    if (task.record.status == Status::kUnsupported) continue;
    SearchOptions options = request.search();
    options.shrink = options.shrink && waiver_for(check.name(), schedule.report) == nullptr;
    task.run = [&check, &schedule, options](Backend& backend, const Cancelled& cancelled) mutable {
      options.cancelled = cancelled;
      return run_check(check, backend, schedule.declaration, options);
    };
  }
  return tasks;
}

// Another seed gets another file, so that nightly runs add to a corpus and replace nothing.
void save_failure(CheckRecord& check, const Failure& failure, const Request& request,
                  const Report& report) {
  const std::string suffix = report.seed == kDefaultSeed ? "" : fmt::format("-seed{}", report.seed);
  std::string name = check.name + suffix + ".json";
  std::ranges::replace(name, '/', '-');
  const std::filesystem::path path = std::filesystem::path(request.failures) / name;
  CaseFile file{failure.smallest, check.name, printable("Failed on " + title_of(report))};
  file.replies.assign(failure.replies.begin(), failure.replies.end());
  file.replies.resize(file.test.calls.size());
  try {
    write_file_atomically(path, to_json(file));
    check.case_file = path;
    check.replay = request.replay_command(path);
  } catch (const std::exception& error) {
    check.lines.push_back(fmt::format("the case was not saved: {}", error.what()));
  }
}

}  // namespace

ExitStatus with_backend(const Request& request,
                        const std::function<ExitStatus(std::unique_ptr<Worker>)>& body) {
  require_writable(request.reports, {request.gate.path});
  survive_interrupts();
  std::unique_ptr<Worker> worker;
  try {
    worker = std::make_unique<Worker>(request.backend());
  } catch (const LoadError& error) {
    Report report = empty_report(request);
    report.errors = {interrupted() ? "interrupted while the backend started" : error.what()};
    print_error(report.errors.front());
    return write_reports(report, request.reports);
  }
  return body(std::move(worker));
}

ExitStatus run_gate(const Request& request) {
  return with_backend(request, [&](std::unique_ptr<Worker> worker) {
    const Schedule schedule = schedule_checks(request, worker->info());

    Report report = schedule.report;
    print_opening(report);
    Progress progress(schedule.records);
    run_tasks(tasks_of(schedule, request), std::move(worker), request, report,
              [&](CheckRecord& check, const std::optional<Failure>& failure) {
                if (failure && check.failed()) save_failure(check, *failure, request, report);
                progress.add(check);
              });
    progress.clear();
    print_closing(report);
    return write_reports(report, request.reports);
  });
}

}  // namespace opconform
