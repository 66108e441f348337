#include <algorithm>
#include <atomic>
#include <filesystem>

#include "harness/commands.hpp"
#include "harness/pool.hpp"
#include "harness/report/console.hpp"
#include "harness/schedule.hpp"
#include "harness/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

std::vector<std::string> files_under(const std::vector<std::string>& paths) {
  std::vector<std::string> files;
  for (const std::string& path : paths) {
    if (std::filesystem::is_directory(path)) {
      std::ranges::copy(case_files_in(path), std::back_inserter(files));
    } else {
      files.push_back(path);
    }
  }
  if (files.empty()) throw UserError("there is no case file in " + listed(paths));
  return files;
}

// Empty if the call can be put to this backend.
std::string why_not_sent(const Call& call, const BackendInfo& backend, const Contract& contract) {
  const Op& op = op_named(call.op);
  if (std::ranges::count(backend.ops, op.name) == 0) return "the backend lacks " + op.name;
  for (const DType dtype : data_types(call)) {
    const std::string reason = why_unsupported(backend, {&op, dtype, contract, backend.dtypes});
    if (!reason.empty()) return reason;
  }
  const std::optional<std::string> invalid = why_invalid(call, contract);
  const bool must_refuse =
      op.required_refusal && invalid && !op.required_refusal(call, contract).empty();
  if (!invalid || contract.validates || must_refuse) return "";
  return "the input is invalid, and the backend does not declare `validates`: " + *invalid;
}

CheckRecord record_for(const std::string& path, const BackendInfo& backend,
                       const Declaration& declaration) {
  const CaseFile file = read_case_file(path);
  const Case test = fitted_to(file.test, declaration);
  const Call& first = test.calls.at(0);
  const std::vector<DType> dtypes = data_types(first);
  const DType dtype = dtypes.empty() ? declaration.contract_for(first.op).index_type() : dtypes[0];
  CheckRecord record{file.check, first.op, std::string(name_of(dtype))};
  if (record.name.empty()) record.name = listed({record.op, record.dtype, "case"}, "/");
  record.case_file = path;
  for (const Call& call : test.calls) {
    std::string reason;
    try {
      reason = why_not_sent(call, backend, declaration.contract_of(call));
    } catch (const UserError& error) {
      throw UserError(fmt::format("{}: {}", path, error.what()));
    }
    if (reason.empty()) continue;
    record.status = Status::kUnsupported;
    record.lines = {reason};
  }
  return record;
}

// The file is read again, so that a large corpus is never in memory at once.
CheckResult replay_file(const std::string& path, Backend& backend, const Declaration& declaration) {
  const Case test = fitted_to(read_case_file(path).test, declaration);
  const std::vector<Reply> replies = run_case(test, backend);
  // The next file meets a fresh backend, as it did when it was saved.
  backend.reset();
  CheckResult result;
  result.record(test, replies, judge(test, replies, declaration, Oracle::kPrecise), declaration);
  return result;
}

void print_replayed(const CheckRecord& check) {
  print_line(
      fmt::format("{} {}   {}", upper_case(name_of(check.status)), check.name, check.case_file));
  for (const std::string& line : check.lines) print_line("  " + line);
  if (check.status == Status::kInconclusive && check.lines.empty()) {
    print_line("  under this contract, no output could have been rejected");
  }
}

}  // namespace

ExitStatus replay_cases(const Request& request, const std::vector<std::string>& paths) {
  const std::vector<std::string> files = files_under(paths);
  require_writable(request.reports, files);
  return with_backend(request, [&](std::unique_ptr<Worker> worker) {
    const Declaration declaration = request.declaration(worker->info());
    std::vector<CheckRecord> records;
    std::vector<Task> tasks;
    std::atomic<bool> bad_file = false;
    for (const std::string& path : files) {
      CheckRecord& record = records.emplace_back(record_for(path, worker->info(), declaration));
      record.position = static_cast<int>(tasks.size());
      record.required = !request.allow_unsupported;
      tasks.push_back({record});
      if (record.status == Status::kUnsupported) continue;
      tasks.back().run = [&](Backend& backend, const Cancelled&) {
        try {
          return replay_file(path, backend, declaration);
        } catch (const UserError& error) {
          bad_file = true;
          throw UserError(fmt::format("{}: {}", path, error.what()));
        }
      };
    }
    Report report = empty_report(request);
    report.effort.clear();
    report.planned = static_cast<int>(files.size());
    describe_backend(report, worker->info(), declaration, records);
    print_opening(report);
    run_tasks(std::move(tasks), std::move(worker), request, report,
              [](CheckRecord& check, const std::optional<Failure>&) { print_replayed(check); });
    print_line(verdict_line(report));
    const ExitStatus status = write_reports(report, request.reports);
    return bad_file ? kBadUsage : status;
  });
}

}  // namespace opconform
