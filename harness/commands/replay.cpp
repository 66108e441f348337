#include <algorithm>
#include <atomic>
#include <filesystem>

#include "harness/commands/commands.hpp"
#include "harness/report/formats/console.hpp"
#include "harness/report/notices.hpp"
#include "harness/run/pool.hpp"
#include "harness/run/schedule.hpp"
#include "harness/run/scope.hpp"
#include "harness/run/stored_case.hpp"
#include "harness/system/text.hpp"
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

// What a file expects is judged as a backend's outputs are. A backend that then passes agrees with
// it as closely as its contract promises.
void require_right_expectations(const CaseFile& file, const Declaration& declaration) {
  for (size_t i = 0; i < file.expected.size(); ++i) {
    if (file.expected[i].empty()) continue;
    const Case test{{file.test.calls[i]}};
    const auto judged = [&](const Declaration& under) {
      const Case fitted = fitted_to(test, under);
      if (const auto invalid = why_invalid(fitted.calls[0], under.contract_of(fitted.calls[0]))) {
        return Verdict::failure("invalid", "the input is invalid: " + *invalid);
      }
      return judge(fitted, {{Reply::Status::kAnswered, file.expected[i]}}, under, Oracle::kPrecise);
    };
    const Verdict verdict = judged({});
    if (!verdict.failed() || !judged(declaration).failed()) continue;
    throw UserError(
        fmt::format("call {}: \"expected\" is wrong: {}", i + 1, listed(verdict.lines, "; ")));
  }
}

bool has_view(const Case& test, const Declaration& declaration) {
  return Condition::parse("view").holds(Facts::of(test, declaration));
}

CheckRecord record_of_file(const std::string& path, const BackendInfo& backend,
                           const Declaration& declaration) {
  const CaseFile file = read_case_file(path);
  const Case test = fitted_to(file.test, declaration);
  const Call& first = test.calls.at(0);
  const std::vector<DType> dtypes = data_types(first);
  const DType dtype = dtypes.empty() ? declaration.contract_for(first.op).index_type() : dtypes[0];
  CheckRecord record{file.check, first.op, std::string(name_of(dtype))};
  if (record.name.empty()) record.name = listed({record.op, record.dtype, "case"}, "/");
  record.case_file = path;
  try {
    require_right_expectations(file, declaration);
    if (const std::string reason = why_not_sent(test, backend, declaration); !reason.empty()) {
      record.status = Status::kUnsupported;
      record.lines = {reason};
    }
  } catch (const UserError& error) {
    throw UserError(fmt::format("{}: {}", path, error.what()));
  }
  return record;
}

// The file is read again, so that a large corpus is never in memory at once.
CheckResult replay_file(const std::string& path, Backend& backend, const Declaration& declaration) {
  const CaseFile file = read_case_file(path);
  const Case test = fitted_to(file.test, declaration);
  const std::vector<Reply> replies = run_case(test, backend);
  // The next file meets a fresh backend, as it did when it was saved.
  backend.reset();
  CheckResult result;
  result.record(test, replies, judge(test, replies, declaration, Oracle::kPrecise), declaration);
  const bool was_failure = std::ranges::any_of(file.replies, &std::optional<Reply>::has_value);
  if (was_failure && result.outcome <= Outcome::kPass && has_view(file.test, declaration) &&
      !has_view(test, declaration)) {
    result.outcome = Outcome::kUnsupported;
    result.note =
        "this was saved with views, and the contract admits only a dense copy, which shows "
        "nothing of them; pass --contract strided=true, or any_strides=true";
  }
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
      CheckRecord& record = records.emplace_back(record_of_file(path, worker->info(), declaration));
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
    note_scope(report, request, *worker);
    print_opening(report);
    run_tasks(std::move(tasks), std::move(worker), request, report,
              [](CheckRecord& check, const std::vector<Failure>&) { print_replayed(check); });
    std::ranges::for_each(notice_lines(report), print_line);
    print_line(verdict_line(report));
    const ExitStatus status = write_reports(report, request.reports);
    return bad_file ? kBadUsage : status;
  });
}

}  // namespace opconform
