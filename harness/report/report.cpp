#include "harness/report/report.hpp"

#include <algorithm>
#include <array>
#include <set>

#include "harness/report/waivers.hpp"
#include "harness/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr std::array kStatusNames{"inconclusive", "pass",    "waived", "unsupported",
                                  "fail",         "timeout", "crash"};

bool any_passed(const Report& report) {
  return std::ranges::count(report.checks, Status::kPass, &CheckRecord::status) > 0;
}

void append_once(std::vector<std::string>& names, const std::string& name) {
  if (std::ranges::count(names, name) == 0) names.push_back(name);
}

// The ops of a family share the first word of their names.
std::string in_family(const CheckRecord& check, const std::string& departure) {
  return check.op.substr(0, check.op.find('_')) + " " + departure;
}

// A departure that explains failures is one cause across a family, and of several the one that
// explains most is taken. Without any, two ops' failures are taken for two faults.
std::string cause_key(const CheckRecord& check, const std::map<std::string, int>& explained) {
  if (check.cases == 0) return listed(check.lines);
  if (check.cause == kMissing || check.cause == kEdited) return check.cause;
  if (check.conforms_under.empty()) return listed({check.op, name_of(check.status), check.cause});
  const auto support = [&](const std::string& departure) {
    return explained.at(in_family(check, departure));
  };
  return in_family(check, std::ranges::max(check.conforms_under, {}, support));
}

// Over all of its op, over all kinds of its type, and over all types of its kind.
std::array<std::string, 3> globs_over(const CheckRecord& check) {
  const std::string kind = check.name.substr(check.name.rfind('/') + 1);
  return {check.op + "/*", check.op + "/" + check.dtype + "/*", check.op + "/*/" + kind};
}

// For each check, the first of its globs in this order that is `usable`, or else its name.
std::vector<std::string> names_by(const FailureGroup& group, const std::set<std::string>& usable,
                                  std::array<size_t, 3> order) {
  std::vector<std::string> names;
  std::set<std::string> seen;
  for (const CheckRecord* check : group) {
    const auto globs = globs_over(*check);
    const auto* at =
        std::ranges::find_if(order, [&](size_t i) { return usable.contains(globs[i]); });
    const std::string& name = at == order.end() ? check->name : globs[*at];
    if (seen.insert(name).second) names.push_back(name);
  }
  return names;
}

}  // namespace

std::string name_of(Status status) { return kStatusNames[static_cast<size_t>(status)]; }

Status status_named(const std::string& name) {
  const auto* found = std::ranges::find(kStatusNames, name);
  if (found == kStatusNames.end()) throw UserError(fmt::format("unknown status '{}'", name));
  return static_cast<Status>(found - kStatusNames.begin());
}

void note_unrun(Report& report, size_t checks, bool failed_fast) {
  report.not_run = static_cast<int>(checks - report.checks.size());
  if (report.not_run > 0) report.stopped = failed_fast ? "--fail-fast" : "interrupted";
}

ExitStatus exit_status(const Report& report) {
  if (!report.errors.empty()) return kCouldNotRun;
  if (std::ranges::any_of(report.checks, &CheckRecord::blocks)) return kDoesNotConform;
  if (!report.complete()) return kCouldNotRun;
  return any_passed(report) && waiver_problems(report).empty() ? kConforms : kDoesNotConform;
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
  if (!any_passed(report) && std::ranges::none_of(report.checks, &CheckRecord::failed)) {
    parts.emplace_back("no check passed");
  }
  if (const size_t problems = waiver_problems(report).size()) {
    parts.push_back(counted(problems, "waiver") + " to mend");
  }
  if (!report.stopped.empty()) {
    parts.push_back(fmt::format("incomplete: {}, with {} not run", report.stopped,
                                counted(report.not_run, "check")));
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
  for (const auto& [key, value] : report.options) parts.push_back(key + "=" + value);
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
  return lines;
}

std::string reached_text(const CheckRecord& check) {
  std::vector<std::string> parts;
  for (const auto& [feature, cases] : check.reached) {
    parts.push_back(fmt::format("{} ({})", feature, cases));
  }
  return listed(parts);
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
  return fmt::format("{}{} {}", count, count == total ? "" : fmt::format("/{}", total),
                     worst() >= Status::kFail ? upper_case(name) : name);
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

std::vector<FailureGroup> failure_groups(const Report& report) {
  std::map<std::string, int> explained;
  for (const CheckRecord& check : report.checks) {
    for (const std::string& departure : check.conforms_under)
      ++explained[in_family(check, departure)];
  }
  std::vector<FailureGroup> groups;
  std::map<std::string, size_t> group_of;
  for (const CheckRecord& check : report.checks) {
    if (!check.blocks()) continue;
    const auto [entry, is_new] = group_of.emplace(cause_key(check, explained), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(&check);
  }
  for (FailureGroup& group : groups) {
    const auto smallest = std::ranges::min_element(group, {}, &CheckRecord::case_size);
    std::rotate(group.begin(), smallest, smallest + 1);
  }
  return groups;
}

std::vector<std::string> short_names(const FailureGroup& group, const Report& report) {
  std::map<std::string, int> covered;
  for (const CheckRecord* check : group) {
    for (const std::string& glob : globs_over(*check)) ++covered[glob];
  }
  // Checks that did not run here might match a glob too.
  const bool saw_all = report.whole_ops && std::ssize(report.checks) == report.planned;
  std::set<std::string> usable;
  for (const auto& [glob, count] : covered) {
    if (saw_all && count > 1) usable.insert(glob);
  }
  for (auto check = report.checks.begin(); !usable.empty() && check != report.checks.end();
       ++check) {
    for (const std::string& glob : globs_over(*check)) {
      if (--covered[glob] < 0) usable.erase(glob);
    }
  }
  const auto by_type = names_by(group, usable, {0, 1, 2});
  const auto by_kind = names_by(group, usable, {0, 2, 1});
  return by_kind.size() < by_type.size() ? by_kind : by_type;
}

}  // namespace opconform
