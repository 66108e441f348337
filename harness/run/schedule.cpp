#include "harness/run/schedule.hpp"

#include <algorithm>
#include <boost/crc.hpp>
#include <ctime>
#include <set>

#include "harness/report/waivers.hpp"
#include "harness/request/user_files.hpp"
#include "harness/run/scope.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr size_t kMaxLineBytes = 1000;
constexpr size_t kMaxLines = 80;
constexpr size_t kMaxLostPairs = 20;

std::string today() {
  const std::time_t now = std::time(nullptr);
  std::tm day{};
  gmtime_r(&now, &day);
  return fmt::format("{:04}-{:02}-{:02}", day.tm_year + 1900, day.tm_mon + 1, day.tm_mday);
}

std::string digest_of(const std::vector<Check>& plan, const model::Model* model) {
  boost::crc_32_type crc;
  if (model != nullptr) crc.process_bytes(&model->digest, sizeof model->digest);
  for (const Check& check : plan) {
    const std::string entry = fmt::format("{} {}\n", check.name(), check.count);
    crc.process_bytes(entry.data(), entry.size());
  }
  return fmt::format("{:08x}", crc.checksum());
}

// What the gate file names stays required, whatever the command line allows.
bool is_required(const Check& check, const Request& request) {
  const Settings& gate = request.gate.settings;
  return !request.allow_unsupported || !gate.ops.empty() ||
         (!gate.dtypes.empty() && lacks_type(check.setting));
}

CheckRecord record_for(const Check& check, const BackendInfo& backend) {
  CheckRecord record{check.name(), check.setting.op->name,
                     std::string(name_of(check.setting.dtype)), check.kind.purpose};
  if (const std::string reason = why_unsupported(backend, check.setting); !reason.empty()) {
    record.status = Status::kUnsupported;
    record.cause = "unsupported";
    record.lines = {reason};
  }
  return record;
}

// A waiver of a large check is in order in a run that leaves the check out.
bool names_large_check(const Waiver& waiver, const std::vector<Check>& gate) {
  std::set<std::pair<const Op*, DType>> seen;
  return std::ranges::any_of(gate, [&](const Check& check) {
    Setting setting = check.setting;
    setting.large = true;
    if (!seen.emplace(setting.op, setting.dtype).second) return false;
    return std::ranges::any_of(setting.op->checks, [&](const CheckKind& kind) {
      return kind.name == "large" && glob_matches(waiver.checks, Check{setting, kind}.name()) &&
             (!kind.applies || kind.applies(setting));
    });
  });
}

void count_matches(std::vector<Waiver>& waivers, const std::vector<Check>& plan,
                   const std::vector<Check>& whole_gate) {
  std::map<std::string, std::set<std::string>> names_by_op;
  for (const std::vector<Check>* checks : {&plan, &whole_gate}) {
    for (const Check& check : *checks) names_by_op[check.setting.op->name].insert(check.name());
  }
  for (Waiver& waiver : waivers) {
    for (const auto& [op, names] : names_by_op) {
      const auto matches = std::ranges::count_if(
          names, [&](const std::string& name) { return glob_matches(waiver.checks, name); });
      waiver.matches += static_cast<int>(matches);
      if (matches == std::ssize(names) && waiver.excuse.is_unconditional()) {
        waiver.whole_ops.push_back(op);
      }
    }
    // The same goes for a check that only --model adds.
    if (waiver.matches == 0 &&
        (waiver.checks.ends_with("/model") || names_large_check(waiver, whole_gate))) {
      waiver.matches = 1;
    }
  }
}

// A backend chooses the length of its messages.
std::vector<std::string> abridged(std::vector<std::string> lines) {
  if (lines.size() > kMaxLines) {
    *lines.erase(lines.begin() + kMaxLines / 2, lines.end() - kMaxLines / 2) = "...";
  }
  for (std::string& line : lines) {
    if (line.size() > kMaxLineBytes) line = line.substr(0, kMaxLineBytes) + "...";
  }
  return lines;
}

void record_failure(CheckRecord& record, const Failure& failure) {
  record.status = status_of(failure.verdict.outcome);
  record.cause = failure.verdict.cause;
  record.lines = abridged(describe(failure));
  record.conforms_under = failure.conforms_under;
  record.shrunk_from = failure.shrunk_from;
  record.case_size = case_size(failure.smallest);
  record.trigger = failure.trigger;
}

ShapeRecord shapes_of(const CheckResult& result) {
  const std::vector<std::string>& lost = result.lost_pairs;
  ShapeRecord record{.distinct_calls = static_cast<int>(result.signatures.size()),
                     .lost_pairs = static_cast<int>(lost.size()),
                     .first_lost = lost};
  record.first_lost.resize(std::min(lost.size(), kMaxLostPairs));
  if (result.limits_shapes)
    record.digests.assign(result.signatures.begin(), result.signatures.end());
  return record;
}

void record_excused(CheckRecord& record, const Excused& excused, const Report& report) {
  if (!excused.worst) return;
  const std::vector<int> positions = narrow_waivers(record.name, report);
  for (const size_t excuse : excused.by) record.waivers_used.push_back(positions.at(excuse));
  record.waived_cases = excused.cases;
  record.waived_status = status_of(excused.worst->verdict.outcome);
  if (record.status > Status::kPass) return;
  record_failure(record, *excused.worst);
  record.status = Status::kWaived;
  record.waiver = report.waivers[record.waivers_used.front()].reason;
}

// The cases that did run make no pass.
void record_not_run(CheckRecord& record, const std::vector<std::string>& lines) {
  if (lines.empty()) return;
  record.reached[kNotRun] = static_cast<int>(lines.size());
  std::ranges::copy(abridged(lines), std::back_inserter(record.lines));
  if (record.status > Status::kPass) return;
  record.status = Status::kInconclusive;
  record.cause = kNotRun;
}

}  // namespace

std::string opconform_version() { return OPCONFORM_VERSION; }

Report empty_report(const Request& request) {
  const BackendSpec spec = request.backend();
  Report report{opconform_version(), today(), spec.backend};
  report.options = spec.options;
  report.launcher = shell_command(spec.launcher);
  if (request.profile() != nullptr) report.profile = request.profile()->name;
  report.seed = request.search().seed;
  report.effort = name_of(request.effort());
  report.max_shapes = request.search().max_shapes;
  report.gate = request.gate.path;
  report.shard = request.shard;
  return report;
}

Schedule schedule_checks(const Request& request, const BackendInfo& backend) {
  Schedule schedule{request.declaration(backend), {}, {}, empty_report(request)};
  const auto plan_of = [&](const Selection& selection) {
    return plan_checks(backend, schedule.declaration, selection, installed_goldens());
  };
  const Selection selection = request.selection(backend);
  const std::vector<Check> plan = plan_of(selection);
  std::vector<CheckRecord> records;
  for (int position = 0; const Check& check : plan) {
    CheckRecord& record = records.emplace_back(record_for(check, backend));
    record.position = position++;
    record.required = is_required(check, request);
    if (schedule.ops.empty() || schedule.ops.back() != record.op) schedule.ops.push_back(record.op);
  }
  for (const int position : shard_positions(plan, backend, request.shard)) {
    schedule.checks.push_back(plan[position]);
    schedule.records.push_back(records[position]);
  }
  if (schedule.checks.empty()) {
    throw UserError(fmt::format("shard {}/{} is empty: the selection has {}", request.shard.index,
                                request.shard.count, counted(std::ssize(plan), "check")));
  }

  Report& report = schedule.report;
  describe_backend(report, backend, schedule.declaration, records);
  report.planned = static_cast<int>(plan.size());
  report.plan_digest = digest_of(plan, selection.model);
  if (selection.model != nullptr) report.notices = notices_of(*selection.model, plan);
  if (selection.only_own_ops && selection.ops.empty()) {
    report.notices.push_back(
        {"own ops", "", "beside --define, only the built-in ops that the backend has are gated"});
  }
  report.whole_ops = request.flags.dtypes.empty() && request.checks.empty() && !request.flags.model;
  report.opset = request.whole_gate(backend).opset;
  report.as_written = request.gate.path.empty() || request.is_as_written();
  report.waivers = request.gate.waivers;
  if (!report.waivers.empty())
    count_matches(report.waivers, plan, plan_of(request.whole_gate(backend)));
  return schedule;
}

void record_result(CheckRecord& record, const CheckResult& result, const Report& report) {
  record.status = status_of(result.outcome);
  record.cases = result.cases;
  if (result.failure) {
    std::vector<CheckRecord> further;
    for (const Failure& failure : result.further) {
      record_failure(further.emplace_back(record), failure);
    }
    record.further = std::move(further);
    record_failure(record, *result.failure);
  } else if (result.cases == 0 && report.max_shapes > 0) {
    record.cause = kNoCase;
  } else if (record.status == Status::kUnsupported) {
    record.cause = "unsupported";
    record.lines = abridged({result.note.empty() ? "the backend declined a case" : result.note});
  }
  record_excused(record, result.excused, report);
  record.worst_share = result.worst_share;
  record.share_by_length = result.share_by_length;
  record.histogram = result.histogram;
  record.errors = result.errors;
  record.reached = result.reached;
  record_not_run(record, result.not_run);
  record.pairs = result.pairs;
  record.shapes = shapes_of(result);
  record.terms = result.terms;
  record.judge_seconds = result.judge_seconds;
}

}  // namespace opconform
