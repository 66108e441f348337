// `export` and `verify`, for hardware that the gate cannot reach.
#include <algorithm>
#include <set>

#include "golden/files.hpp"
#include "harness/commands.hpp"
#include "harness/interrupt.hpp"
#include "harness/manifest.hpp"
#include "harness/report/console.hpp"
#include "harness/report/waivers.hpp"
#include "harness/schedule.hpp"
#include "harness/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

fs::path case_path(const fs::path& directory, const Check& check, int index) {
  return directory / check.setting.op->name /
         fmt::format("{}-{}-{:04}.json", name_of(check.setting.dtype), check.kind.name, index + 1);
}

// The device is taken to have every op that is asked of it, and says otherwise in its replies.
// Unless a --backend declares them, its types are the selected ones, or a Python backend's default.
BackendInfo device_of(const Request& request) {
  BackendInfo device{.dtypes = request.gate.settings.dtypes};
  if (device.dtypes.empty()) device.dtypes = request.flags.dtypes;
  if (device.dtypes.empty()) device.dtypes = {DType::kFloat32, DType::kFloat16};
  if (request.flags.backend) device = Worker(request.backend()).info();
  device.declaration = request.declaration(device);
  device.ops.clear();
  return device;
}

std::vector<Check> exported_checks(const Manifest& manifest) {
  const auto& [device, settings, globs] = manifest;
  const Selection selection{settings.ops, globs, settings.dtypes, settings.effort.value(),
                            settings.profile};
  std::vector<Check> checks =
      plan_checks(device, device.declaration, selection, installed_goldens());
  std::erase_if(checks, [](const Check& check) { return lacks_type(check.setting); });
  if (checks.empty()) throw UserError("the backend declares none of the selected types");
  return checks;
}

void require_empty(const fs::path& directory) {
  if (fs::exists(directory) && !(fs::is_directory(directory) && fs::is_empty(directory))) {
    throw UserError(fmt::format("{} is not an empty folder, and an export overwrites nothing",
                                directory.string()));
  }
}

template <class T>
void require_as_exported(const char* what, const T& asked, const T& exported) {
  if (!asked || asked == exported) return;
  throw UserError(fmt::format("the cases were not exported with the {} that is asked for", what));
}

// A gate file that lists its ops or types is verified whole; otherwise the export sets the scope.
Request request_for(Request request, const Manifest& manifest) {
  const Settings& exported = manifest.settings;
  Settings& gate = request.gate.settings;
  require_as_exported("profile", request.profile(), exported.profile);
  require_as_exported("effort", gate.effort, exported.effort);
  gate.profile = exported.profile;
  gate.max_shapes.reset();
  request.flags.effort = exported.effort;
  request.flags.seed = exported.seed;
  if (gate.ops.empty() && request.flags.ops.empty()) request.flags.ops = exported.ops;
  if (gate.dtypes.empty() && request.flags.dtypes.empty()) request.flags.dtypes = exported.dtypes;
  if (request.gate.path.empty() && request.checks.empty()) request.checks = manifest.checks;
  return request;
}

// What the file says that the device gave for the case, unless the file is not that case.
Verdict judge_file(const fs::path& path, const Case& test, const Declaration& declaration,
                   Oracle oracle, std::vector<Reply>& replies) {
  if (!fs::exists(path)) return Verdict::failure(kMissing, "the case's file is missing");
  CaseFile file = read_case_file(path);
  if (file.test != test) {
    return Verdict::failure(kEdited, "the file's inputs are no longer these, which were exported");
  }
  for (std::optional<Reply>& reply : file.replies) {
    if (!reply) break;
    replies.push_back(std::move(*reply));
  }
  const Verdict verdict = judge(test, replies, declaration, oracle);
  return verdict.failed() ? judge(test, replies, declaration, Oracle::kPrecise) : verdict;
}

void verify_check(const Check& check, CheckRecord& record, const fs::path& directory,
                  const Request& request, const Declaration& declaration) {
  CheckResult result;
  for (int index = 0; index < check.count && !result.failure && !interrupted(); ++index) {
    const Case test = generate_case(check, request.search().seed, index);
    const fs::path path = case_path(directory, check, index);
    std::vector<Reply> replies;
    const Verdict verdict = judge_file(path, test, declaration, request.oracle, replies);
    result.record(test, replies, verdict, declaration);
    if (result.failure) record.case_file = path;
  }
  record_result(record, result);
}

}  // namespace

ExitStatus export_cases(const Request& given, const std::string& directory) {
  require_empty(directory);
  Request request = given;
  if (!request.gate.settings.effort) request.gate.settings.effort = Effort::kQuick;
  const Selection selection = request.selection();
  const uint64_t seed = request.search().seed;
  const Manifest manifest{device_of(request),
                          {.profile = selection.profile,
                           .effort = selection.effort,
                           .seed = seed,
                           .ops = selection.ops,
                           .dtypes = selection.dtypes},
                          selection.checks};
  const std::vector<Check> checks = exported_checks(manifest);
  int64_t files = 0;
  double bytes = 0;
  for (const Check& check : checks) {
    for (int index = 0; index < check.count; ++index, ++files) {
      const std::string text = to_json(CaseFile{generate_case(check, seed, index), check.name()});
      write_file_atomically(case_path(directory, check, index), text);
      bytes += static_cast<double>(text.size());
    }
  }
  // Last, so that an export which was cut short cannot be verified.
  write_manifest(directory, manifest);
  print_line(fmt::format("wrote {} of {} to {} ({:.1f} MB), at {} effort with seed {}",
                         counted(files, "case"), counted(std::ssize(checks), "check"), directory,
                         bytes / 1e6, name_of(selection.effort), seed));
  print_line(fmt::format("add each call's outputs to its file, then: {} verify {}",
                         shell_quoted(request.program), shell_quoted(directory)));
  return kConforms;
}

ExitStatus verify_cases(const Request& given, const std::string& directory) {
  require_writable(given.reports, {given.gate.path});
  const Manifest manifest = read_manifest(directory);
  const Request request = request_for(given, manifest);
  BackendInfo device = manifest.backend;
  device.name = "exported cases";
  std::set<std::string> exported;
  for (const Check& check : exported_checks(manifest)) {
    exported.insert(check.name());
    device.ops.push_back(check.setting.op->name);
  }
  Schedule schedule = schedule_checks(request, device);
  Report& report = schedule.report;
  report.backend = directory;
  print_opening(report);
  survive_interrupts();
  Progress progress(schedule.records);
  for (size_t i = 0; i < schedule.checks.size(); ++i) {
    CheckRecord record = schedule.records[i];
    if (exported.contains(record.name)) {
      verify_check(schedule.checks[i], record, directory, request, schedule.declaration);
    } else {
      record.status = Status::kUnsupported;
      record.lines = {"not in the export"};
    }
    if (interrupted()) break;
    apply_waivers(record, report);
    progress.add(report.checks.emplace_back(std::move(record)));
    if (request.fail_fast && report.checks.back().blocks()) break;
  }
  note_unrun(report, schedule.checks.size(), !interrupted());
  progress.clear();
  print_closing(report);
  return write_reports(report, request.reports);
}

}  // namespace opconform
