// `export` and `verify`, for hardware that the gate cannot reach.
#include <algorithm>
#include <optional>
#include <set>
#include <tuple>

#include "golden/files.hpp"
#include "harness/commands/commands.hpp"
#include "harness/commands/manifest.hpp"
#include "harness/report/formats/console.hpp"
#include "harness/report/waivers.hpp"
#include "harness/run/schedule.hpp"
#include "harness/run/scope.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

fs::path case_path(const fs::path& directory, const Check& check, int index) {
  return directory / check.setting.op->name /
         fmt::format("{}-{}-{:04}.json", name_of(check.setting.dtype), check.kind.name, index + 1);
}

// What the named backend declares. A gate file's may be one that starts only on the hardware, and
// then its profile has to say what to export.
std::optional<BackendInfo> named_backend(const Request& request) {
  if (!request.flags.backend && !request.gate.settings.backend) return std::nullopt;
  try {
    return Worker(request.backend()).info();
  } catch (const LoadError& error) {
    if (request.flags.backend) throw;
    if (request.profile() == nullptr) {
      throw LoadError(fmt::format("{}\nits contract is needed, unless a profile stands in for it",
                                  error.what()));
    }
    print_error(
        fmt::format("{}\nso only the profile and the gate's [contract] count, and nothing "
                    "that the backend declares",
                    error.what()));
    return std::nullopt;
  }
}

// The device is taken to have every op that is asked of it, and says otherwise in its replies.
// Unless a backend declares them, its types are the selected ones, or a Python backend's default.
BackendInfo device_of(const Request& request) {
  BackendInfo device{.dtypes = request.gate.settings.dtypes};
  if (device.dtypes.empty()) device.dtypes = request.flags.dtypes;
  if (device.dtypes.empty()) device.dtypes = {DType::kFloat32, DType::kFloat16};
  device = named_backend(request).value_or(device);
  device.declaration = request.declaration(device);
  device.ops.clear();
  return device;
}

std::vector<Check> exported_checks(const Manifest& manifest) {
  const auto& [device, settings, globs, keeps_ops_without_data, digests] = manifest;
  const Selection selection{settings.ops,          globs,
                            settings.dtypes,       settings.effort.value(),
                            settings.profile,      settings.opset.value(),
                            keeps_ops_without_data};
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

void require_as_exported(const char* what, const std::string& asked, const std::string& exported) {
  if (asked == exported) return;
  throw UserError(
      fmt::format("the cases were not exported with the {} that is asked for: they "
                  "have {}, not {}",
                  what, exported, asked));
}

// The contract decides which cases there are, and not only how they are judged.
void require_exported_contract(const Request& request, const BackendInfo& device) {
  const Declaration asked = request.declaration(device);
  for (const Op& op : all_ops()) {
    for (const DType dtype : device.dtypes) {
      const Contract one = asked.contract_for(op.name, dtype);
      const Contract other = device.declaration.contract_for(op.name, dtype);
      for (const ContractKey& key : contract_keys()) {
        require_as_exported("contract", fmt::format("{}={}", key.name, one.get(key.name)),
                            fmt::format("{}={}", key.name, other.get(key.name)));
      }
    }
  }
}

void require_exported_settings(const Request& request, const Manifest& manifest) {
  const Settings& exported = manifest.settings;
  const Settings& gate = request.gate.settings;
  if (const Profile* profile = request.profile()) {
    require_as_exported("profile", profile->name,
                        exported.profile ? exported.profile->name : "none");
  }
  require_exported_contract(request, manifest.backend);
  if (request.flags.effort || gate.effort) {
    require_as_exported("effort", name_of(request.effort()), name_of(exported.effort.value()));
  }
  const bool has_seed = request.flags.seed || !request.gate.path.empty();
  if (has_seed && !(request.flags.seed ? request.flags : gate).seed_is_random) {
    require_as_exported("seed", std::to_string(request.search().seed),
                        std::to_string(exported.seed.value()));
  }
}

// A gate file is verified whole, but for what flags leave out. Without one, the export is.
Request request_for(Request request, const Manifest& manifest) {
  require_exported_settings(request, manifest);
  const Settings& exported = manifest.settings;
  Settings& flags = request.flags;
  request.gate.settings.max_shapes.reset();
  flags.profile = exported.profile;
  flags.contract = manifest.backend.declaration.rules;
  flags.effort = exported.effort;
  flags.seed = exported.seed;
  if (!request.gate.path.empty()) return request;
  if (!flags.opset) flags.opset = exported.opset;
  if (flags.ops.empty()) flags.ops = exported.ops;
  if (flags.dtypes.empty()) {
    (manifest.keeps_ops_without_data ? request.gate.settings : flags).dtypes = exported.dtypes;
  }
  if (request.checks.empty()) request.checks = manifest.checks;
  return request;
}

void note_lesser_effort(Report& report, const Request& given, Effort exported) {
  if (given.gate.path.empty() || exported >= given.effort()) return;
  const std::string brief = fmt::format("exported at {} effort", name_of(exported));
  report.notices.push_back(
      {"lesser effort", brief,
       fmt::format("the cases were {}, while `run` would take {}; set `effort` in {} to require it",
                   brief, name_of(given.effort()), given.gate.path)});
}

// The manifest and the folders of cases.
std::vector<std::string> inputs_of(const Request& request, const fs::path& directory) {
  std::vector<std::string> inputs = request.inputs();
  inputs.push_back(manifest_path(directory));
  for (const Op& op : all_ops()) inputs.push_back(directory / op.name);
  return inputs;
}

void note_missing_digests(Report& report, const Manifest& manifest) {
  if (manifest.digests) return;
  report.notices.push_back(
      {"inputs not compared", "inputs not compared",
       "the export's MANIFEST has no digests, so its inputs could not be compared with those that "
       "were exported, except for the goldens'; export it again to have them compared"});
}

// What no change of a generator changes about one of its cases.
auto sort_of(const Case& test, const Declaration& declaration) {
  const Call& call = test.calls.at(0);
  std::optional<DType> dtype;
  for (const Argument& argument : call.args) {
    const auto* tensor = std::get_if<Tensor>(&argument.value);
    if (tensor != nullptr && !dtype) dtype = tensor->dtype();
  }
  return std::tuple(call.op, dtype, test.law, is_valid(test, declaration));
}

bool is_as_exported(const CaseFile& file, const Check& check, int index, const Manifest& manifest) {
  if (manifest.digests) {
    return digest_of(to_json(CaseFile{file.test, check.name()})) ==
           manifest.digests->at(check.name()).at(index);
  }
  const Case fresh = generate_case(check, manifest.settings.seed.value(), index);
  if (check.kind.name.starts_with("golden")) return file.test == fresh;
  const Declaration& declaration = manifest.backend.declaration;
  return sort_of(file.test, declaration) == sort_of(fresh, declaration);
}

// What the file says that the device gave.
Verdict judge_file(CaseFile& file, const Declaration& declaration, Oracle oracle,
                   std::vector<Reply>& replies) {
  for (std::optional<Reply>& reply : file.replies) {
    if (!reply) break;
    replies.push_back(std::move(*reply));
  }
  const Verdict verdict = judge(file.test, replies, declaration, oracle);
  return verdict.failed() ? judge(file.test, replies, declaration, Oracle::kPrecise) : verdict;
}

void verify_check(const Check& check, CheckRecord& record, const fs::path& directory,
                  const Manifest& manifest, const Request& request, const Schedule& schedule) {
  const Declaration& declaration = schedule.declaration;
  const std::vector<Excuse> excuses = excuses_for(record.name, schedule.report);
  // The released kinds keep their counts, by which an export without digests shows a missing file.
  const int64_t count =
      manifest.digests ? std::ssize(manifest.digests->at(record.name)) : check.count;
  CheckResult result;
  for (int index = 0; index < count && !result.failure && !interrupted(); ++index) {
    const fs::path path = case_path(directory, check, index);
    const bool is_missing = !fs::exists(path);
    CaseFile file = is_missing ? CaseFile{} : read_case_file(path);
    std::vector<Reply> replies;
    Verdict verdict;
    if (is_missing || !is_as_exported(file, check, index, manifest)) {
      // A failure needs a case, and this one is well formed.
      file.test = generate_case(check, request.search().seed, index % check.count);
      verdict = is_missing ? Verdict::failure(kMissing, "the case's file is missing")
                           : Verdict::failure(kEdited,
                                              "the file's inputs are not those that were exported");
    } else {
      verdict = judge_file(file, declaration, request.oracle, replies);
      if (result.excuse(file.test, replies, verdict, declaration, excuses)) continue;
    }
    result.record(file.test, replies, verdict, declaration);
    if (result.failure) record.case_file = path;
  }
  record_result(record, result, schedule.report);
  if (record.cause == kMissing || record.cause == kEdited) {
    record.lines = {result.failure->verdict.lines.at(0)};
  }
}

}  // namespace

ExitStatus export_cases(const Request& given, const std::string& directory) {
  require_empty(directory);
  Request request = given;
  if (!request.gate.settings.effort) request.gate.settings.effort = Effort::kQuick;
  const BackendInfo device = device_of(request);
  const Selection selection = request.selection(device);
  const uint64_t seed = request.search().seed;
  Manifest manifest{device,
                    {.profile = selection.profile,
                     .effort = selection.effort,
                     .seed = seed,
                     .opset = selection.opset,
                     .ops = selection.ops,
                     .dtypes = selection.dtypes},
                    selection.checks,
                    selection.keeps_ops_without_data};
  const std::vector<Check> checks = exported_checks(manifest);
  manifest.digests.emplace();
  int64_t files = 0;
  double bytes = 0;
  for (const Check& check : checks) {
    for (int index = 0; index < check.count; ++index, ++files) {
      const std::string text = to_json(CaseFile{generate_case(check, seed, index), check.name()});
      write_file_atomically(case_path(directory, check, index), text);
      (*manifest.digests)[check.name()].push_back(digest_of(text));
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
  require_writable(given.reports, inputs_of(given, directory));
  const Manifest manifest = read_manifest(directory);
  const Request request = request_for(given, manifest);
  BackendInfo device = manifest.backend;
  device.name = "exported cases";
  std::set<std::string> exported;
  for (const Check& check : exported_checks(manifest)) {
    if (!manifest.digests || manifest.digests->contains(check.name()))
      exported.insert(check.name());
    device.ops.push_back(check.setting.op->name);
  }
  if (manifest.digests && manifest.digests->size() > exported.size()) {
    throw UserError(fmt::format("{} lists checks that this version of opconform does not have",
                                manifest_path(directory).string()));
  }
  Schedule schedule = schedule_checks(request, device);
  Report& report = schedule.report;
  report.backend = directory;
  note_unpinned_contract(report, given);
  note_lesser_effort(report, given, request.effort());
  note_missing_digests(report, manifest);
  print_opening(report);
  survive_interrupts();
  Progress progress(schedule.records);
  for (size_t i = 0; i < schedule.checks.size(); ++i) {
    CheckRecord record = schedule.records[i];
    if (exported.contains(record.name)) {
      verify_check(schedule.checks[i], record, directory, manifest, request, schedule);
    } else {
      // What the device lacks may be excused, but not what it was never asked.
      record.required = record.required || !lacks_type(schedule.checks[i].setting);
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
