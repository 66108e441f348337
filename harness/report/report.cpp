#include "harness/report/report.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "harness/report/notices.hpp"
#include "harness/report/waivers.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr std::array kStatusNames{"inconclusive", "pass",    "waived", "unsupported",
                                  "fail",         "timeout", "crash"};

// A shard may have drawn only waived checks, so there it is for `merge` to ask.
bool lacks_a_pass(const Report& report) {
  return report.shard.count == 1 && std::ranges::none_of(report.checks, [](const auto& check) {
           return check.status == Status::kPass ||
                  (check.waived_cases > 0 && check.cases > check.waived_cases);
         });
}

void append_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

}  // namespace

std::string name_of(Status status) { return kStatusNames[static_cast<size_t>(status)]; }

Status status_named(const std::string& name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) throw UserError(fmt::format("unknown status '{}'", name));
  return static_cast<Status>(found - kStatusNames.begin());
}

Status status_of(Outcome outcome) {
  switch (outcome) {
    case Outcome::kPass:
      return Status::kPass;
    case Outcome::kUnsupported:
      return Status::kUnsupported;
    case Outcome::kFail:
      return Status::kFail;
    case Outcome::kTimeout:
      return Status::kTimeout;
    case Outcome::kCrash:
      return Status::kCrash;
    default:
      return Status::kInconclusive;
  }
}

void note_unrun(Report& report, size_t checks, bool failed_fast) {
  report.not_run = static_cast<int>(checks - report.checks.size());
  if (report.not_run > 0) report.stopped = failed_fast ? "--fail-fast" : "interrupted";
}

ExitStatus exit_status(const Report& report) {
  if (!report.errors.empty()) return kCouldNotRun;
  if (std::ranges::any_of(report.checks, &CheckRecord::blocks)) return kDoesNotConform;
  if (!report.complete()) return kCouldNotRun;
  return lacks_a_pass(report) || !waiver_problems(report).empty() ? kDoesNotConform : kConforms;
}

std::string verdict_line(const Report& report) {
  Tally tally;
  int64_t cases = 0;
  for (const CheckRecord& check : report.checks) {
    tally.add(check);
    cases += check.cases;
  }
  std::vector<std::string> parts;
  if (!report.checks.empty()) parts.push_back(tally.text() + ", in " + counted(cases, "case"));
  if (lacks_a_pass(report) && std::ranges::none_of(report.checks, &CheckRecord::failed)) {
    parts.emplace_back("no check passed");
  }
  if (const size_t problems = waiver_problems(report).size()) {
    parts.push_back(counted(problems, "waiver") + " to mend");
  }
  if (!report.stopped.empty()) {
    parts.push_back(fmt::format("incomplete: {}, with {} not run", report.stopped,
                                counted(report.not_run, "check")));
  }
  for (const Notice& notice : notices_of(report)) {
    if (!notice.brief.empty()) parts.push_back(notice.brief);
  }
  const ExitStatus status = exit_status(report);
  const char* verdict = status == kConforms         ? "CONFORMS"
                        : status == kDoesNotConform ? "DOES NOT CONFORM"
                                                    : "NO VERDICT";
  return fmt::format("{}: {}", verdict, listed(parts, "; "));
}

std::string title_of(const Report& report) {
  const std::string& name = report.backend_name.empty() ? report.backend : report.backend_name;
  std::vector parts{trimmed(name + " " + report.backend_version)};
  if (!report.launcher.empty()) parts.push_back("behind " + report.launcher);
  for (const auto& [key, value] : report.options) parts.push_back(key + "=" + value);
  if (report.opset > 1) parts.push_back(fmt::format("op set {}", report.opset));
  if (!report.effort.empty()) {
    parts.push_back(fmt::format("{} effort, seed {}", report.effort, report.seed));
  }
  if (report.max_shapes > 0) parts.push_back(counted(report.max_shapes, "shape") + " a check");
  if (report.shard.count > 1) {
    parts.push_back(fmt::format("shard {}/{}", report.shard.index, report.shard.count));
  }
  return listed(parts);
}

std::vector<std::string> contract_lines(const Report& report) {
  std::vector lines{
      fmt::format("contract: {}, with {} from ieee",
                  report.profile.empty() ? "as declared" : "profile " + report.profile,
                  report.departures.empty() ? "no departure" : "these departures")};
  for (const auto& [departure, ops] : report.departures) {
    lines.push_back(fmt::format("  {} in {}", departure,
                                ops == std::vector<std::string>{"*"} ? "every op" : listed(ops)));
  }
  return lines;
}

std::string heading_of(const CheckRecord& check) {
  std::string heading = upper_case(name_of(check.status)) + " " + check.name;
  if (check.cases > 0) heading += "   after " + counted(check.cases, "case");
  if (!check.shrunk_from.empty()) heading += ", shrunk from " + check.shrunk_from;
  return heading;
}

std::vector<std::string> details_of(const CheckRecord& check) {
  std::vector<std::string> lines = check.lines;
  if (!check.replay.empty()) {
    lines.push_back("replay: " + check.replay);
  } else if (!check.case_file.empty()) {
    lines.push_back("case file: " + check.case_file);
  }
  if (!check.script.empty()) lines.push_back("script: " + check.script);
  return lines;
}

std::string reached_text(const CheckRecord& check) {
  std::vector<std::string> parts;
  for (const auto& [feature, cases] : check.reached) {
    parts.push_back(fmt::format("{} ({})", feature, cases));
  }
  if (check.pairs.planned() > 0) {
    parts.push_back(
        fmt::format("{} of {} pairs of choices", check.pairs.reached, check.pairs.planned()));
  }
  return listed(parts);
}

std::string largest_error_text(const FunctionErrors& errors) {
  std::vector<std::string> inputs;
  for (const double input : errors.worst().inputs) inputs.push_back(fmt::format("{:.9g}", input));
  return fmt::format("{:.3g} at {}", errors.worst().ulps, listed(inputs));
}

std::map<std::string, std::map<DType, FunctionErrors>> function_errors_of(const Report& report) {
  std::map<std::string, std::map<DType, FunctionErrors>> by_op;
  for (const CheckRecord& check : report.checks) {
    if (!check.errors.by_binade.empty())
      by_op[check.op][dtype_named(check.dtype)].merge(check.errors);
  }
  return by_op;
}

std::string Tally::text() const {
  std::vector<std::string> parts;
  for (const auto& [status, count] : counts) {
    parts.insert(parts.begin(), fmt::format("{} {}", count, name_of(status)));
  }
  return listed(parts);
}

std::string Tally::cell() const {
  int total = 0;
  for (const auto& [status, count] : counts) total += count;
  const int count = counts.at(worst());
  const std::string name = name_of(worst());
  if (count == total && worst() == Status::kUnsupported) return name;
  const std::string worst_part =
      fmt::format("{} {}", count, worst() >= Status::kFail ? upper_case(name) : name);
  if (count == total) return worst_part;
  const auto passes = counts.find(Status::kPass);
  const std::string fraction =
      fmt::format("{}/{} pass", passes == counts.end() ? 0 : passes->second, total);
  return worst() == Status::kPass ? fraction : fraction + ", " + worst_part;
}

Matrix matrix_of(const Report& report) {
  Matrix matrix;
  std::set<DType> dtypes;
  for (const CheckRecord& check : report.checks) {
    append_once(matrix.ops, check.op);
    dtypes.insert(dtype_named(check.dtype));
    matrix.cells[{check.op, check.dtype}].add(check);
  }
  for (const DType dtype : dtypes) matrix.dtypes.emplace_back(name_of(dtype));
  return matrix;
}

}  // namespace opconform
