#include "harness/report/waivers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <iomanip>
#include <sstream>

#include "harness/text.hpp"

namespace opconform {
namespace {

bool has_expired(const Waiver& waiver, const Report& report) {
  return !waiver.expires.empty() && waiver.expires < report.date;
}

// Empty if there is none.
std::string problem_with(const Waiver& waiver, const Report& report) {
  if (waiver.matches == 0) return "matches no check of this gate";
  int ran = 0;
  bool needed = false;
  for (const CheckRecord& check : report.checks) {
    if (!glob_matches(waiver.checks, check.name)) continue;
    ++ran;
    needed = needed || check.status > Status::kPass;
  }
  if (ran > 0 && has_expired(waiver, report)) return "expired on " + waiver.expires;
  if (ran < waiver.matches || needed || !report.errors.empty()) return "";
  return fmt::format("is stale: it names {}, and none fails", counted(ran, "check"));
}

std::string remedy_for(const Waiver& waiver, const Report& report) {
  if (std::ranges::count(report.waivers, waiver.entry_line, &Waiver::entry_line) > 1) {
    return fmt::format("remove that name from line {}", waiver.line);
  }
  return fmt::format("remove the [[waiver]] at line {}", waiver.entry_line);
}

std::string toml_string(const std::string& text) {
  std::ostringstream quoted;
  quoted << std::quoted(printable(text));
  return quoted.str();
}

std::string suggested_reason(const FailureGroup& group) {
  const CheckRecord& check = *group.front();
  for (const std::string& departure : check.conforms_under) {
    const auto explains = [&](const CheckRecord* other) {
      return std::ranges::count(other->conforms_under, departure) > 0;
    };
    if (std::ranges::all_of(group, explains)) return "behaves as under " + departure;
  }
  if (check.cases == 0 && !check.lines.empty()) return check.lines.front();
  return fmt::format("a known defect of {} ({})", check.op, check.cause);
}

}  // namespace

const Waiver* waiver_for(const std::string& check, const Report& report) {
  const auto found = std::ranges::find_if(report.waivers, [&](const Waiver& waiver) {
    return !has_expired(waiver, report) && glob_matches(waiver.checks, check);
  });
  return found == report.waivers.end() ? nullptr : &*found;
}

void apply_waivers(CheckRecord& check, const Report& report) {
  if (check.status < Status::kUnsupported) return;
  if (const Waiver* waiver = waiver_for(check.name, report)) {
    check.status = Status::kWaived;
    check.waiver = waiver->reason;
  }
}

std::vector<std::string> waiver_problems(const Report& report) {
  std::vector<std::string> problems;
  for (const Waiver& waiver : report.waivers) {
    const std::string problem = problem_with(waiver, report);
    if (problem.empty()) continue;
    problems.push_back(fmt::format("{}:{}: the waiver of \"{}\" {}; {}", report.gate, waiver.line,
                                   waiver.checks, problem, remedy_for(waiver, report)));
  }
  return problems;
}

std::vector<std::string> waiver_to_paste(const FailureGroup& group, const Report& report) {
  std::vector<std::string> names = short_names(group, report);
  std::ranges::transform(names, names.begin(), toml_string);
  std::vector<std::string> lines{"[[waiver]]"};
  if (names.size() <= 2) {
    lines.push_back("checks = [" + listed(names) + "]");
  } else {
    lines.emplace_back("checks = [");
    std::ranges::move(wrapped(names, "  "), std::back_inserter(lines));
    lines.emplace_back("]");
  }
  lines.push_back("reason = " + toml_string(suggested_reason(group)));
  return lines;
}

}  // namespace opconform
