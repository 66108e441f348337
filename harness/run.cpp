#include "harness/commands.hpp"
#include "harness/interrupt.hpp"
#include "harness/pool.hpp"
#include "harness/report/console.hpp"
#include "harness/report/records.hpp"
#include "harness/report/waivers.hpp"
#include "harness/schedule.hpp"
#include "harness/scope.hpp"
#include "harness/stored_case.hpp"
#include "harness/text.hpp"

namespace opconform {
namespace {

std::vector<Task> tasks_of(const Schedule& schedule, const Request& request) {
  std::vector<Task> tasks;
  for (const Check& check : schedule.checks) {
    Task& task = tasks.emplace_back(Task{schedule.records[tasks.size()]});
    if (task.record.status == Status::kUnsupported) continue;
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
    note_scope(report, request, worker->info());
    print_opening(report);
    try_witnesses(report, schedule.ops, *worker, schedule.declaration);
    Records records(request.records, report);
    Progress progress(schedule.records);
    run_tasks(tasks_of(schedule, request), std::move(worker), request, report,
              [&](CheckRecord& check, const std::vector<Failure>& failures) {
                for (size_t i = 0; check.failed() && i < failures.size(); ++i) {
                  save_failure(i == 0 ? check : check.further[i - 1], failures[i], request, report);
                }
                records.add(check);
                progress.add(check);
              });
    progress.clear();
    print_closing(report);
    return write_reports(report, request.reports);
  });
}

}  // namespace opconform
