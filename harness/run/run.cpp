#include "harness/run/run.hpp"

#include <fmt/core.h>

#include "harness/commands/commands.hpp"
#include "harness/report/formats/console.hpp"
#include "harness/report/records.hpp"
#include "harness/report/waivers.hpp"
#include "harness/resume/journal.hpp"
#include "harness/run/scope.hpp"
#include "harness/run/stored_case.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

std::vector<Task> tasks_of(const Schedule& schedule, const Request& request, const Pass& pass) {
  std::vector<Task> tasks;
  for (const Check& check : schedule.checks) {
    Task& task = tasks.emplace_back(Task{schedule.records[tasks.size()]});
    if (task.record.status == Status::kUnsupported) continue;
    const auto earlier = pass.earlier.find(task.record.position);
    if (earlier != pass.earlier.end()) task.earlier = &earlier->second;
    task.on_finding = pass.on_finding;
    const bool is_waived = is_wholly_waived(check.name(), schedule.report);
    SearchOptions options = request.search();
    options.shrink = options.shrink && !is_waived;
    if (is_waived) options.diagnosis = Diagnosis::kOfCase;
    options.excuses = excuses_for(check.name(), schedule.report);
    options.looks_further = !request.fail_fast;
    options.restarts_if_stuck = !is_waived;
    task.run = [&check, &schedule, options](Backend& backend, const Cancelled& cancelled) mutable {
      options.cancelled = cancelled;
      return run_check(check, backend, schedule.declaration, options);
    };
  }
  return tasks;
}

}  // namespace

ExitStatus with_backend(const Request& request,
                        const std::function<ExitStatus(std::unique_ptr<Worker>)>& body) {
  require_writable(request.reports, request.inputs());
  survive_interrupts();
  try {
    return body(std::make_unique<Worker>(request.backend()));
  } catch (const LoadError& error) {
    Report report = empty_report(request);
    const auto* of_launcher = dynamic_cast<const LauncherError*>(&error);
    if (of_launcher != nullptr && !interrupted()) report.stopped = of_launcher->status;
    report.errors = {interrupted() ? "interrupted while the backend started" : error.what()};
    print_error(report.errors.front());
    return write_reports(report, request.reports);
  }
}

Report run_checks(const Request& request, const Schedule& schedule, std::unique_ptr<Worker> worker,
                  const Pass& pass) {
  Report report = schedule.report;
  try_witnesses(report, schedule.ops, *worker, schedule.declaration);
  Records records(request.records, report);
  Progress progress(schedule.records);
  run_tasks(tasks_of(schedule, request, pass), std::move(worker), request, report,
            [&](CheckRecord& check, const std::vector<Failure>& failures) {
              for (size_t i = 0; check.failed() && i < failures.size(); ++i) {
                save_failure(i == 0 ? check : check.further[i - 1], failures[i], request, report);
              }
              records.add(check);
              if (pass.shows_progress) progress.add(check);
            });
  progress.clear();
  records.add(report);
  return report;
}

ExitStatus run_gate(Request request) {
  std::optional<Journal> journal;
  if (!request.journal.empty()) {
    journal.emplace(request);
    journal->restore_random_seed(request);
  }
  return with_backend(request, [&](std::unique_ptr<Worker> worker) {
    Schedule schedule = schedule_checks(request, worker->info());
    note_scope(schedule.report, request, *worker);
    Pass pass;
    if (journal) {
      pass.earlier = journal->begin(request, schedule);
      pass.on_finding = [&](const Finding& finding) { journal->add(finding); };
    }
    print_opening(schedule.report);
    if (!pass.earlier.empty()) {
      print_line(fmt::format("resuming: {} has {} of the {}", request.journal, pass.earlier.size(),
                             counted(std::ssize(schedule.checks), "check")));
    }
    const Report report = run_checks(request, schedule, std::move(worker), pass);
    print_closing(report);
    const ExitStatus status = write_reports(report, request.reports);
    // A journal that outlived its run would answer for the next one.
    if (journal && status != kCouldNotRun && !interrupted()) journal->remove();
    return status;
  });
}

}  // namespace opconform
