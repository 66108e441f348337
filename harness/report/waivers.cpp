#include "harness/report/waivers.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

bool names(const Waiver& waiver, const std::string& check, const Report& report) {
  return !has_expired(waiver, report) && glob_matches(waiver.checks, check);
}

bool is_narrow(const Waiver& waiver) {
  return !waiver.excuse.outcomes.empty() || !waiver.excuse.is_unconditional();
}

bool admits(const Waiver& waiver, Status status) {
  const std::vector<Outcome>& outcomes = waiver.excuse.outcomes;
  return outcomes.empty() || std::ranges::count(outcomes, status, status_of) > 0;
}

// A check that blocks may have stopped before the cases that need the waiver.
bool may_need(const CheckRecord& check, const Waiver& waiver, int position) {
  if (check.lacked_memory()) return true;
  if (!is_narrow(waiver)) return check.status > Status::kPass;
  return check.failed() || std::ranges::count(check.waivers_used, position) > 0 ||
         (check.status == Status::kWaived && check.waived_cases == 0 &&
          (check.cases > 0 || admits(waiver, check.waived_status)));
}

}  // namespace

std::string problem_with_witness(const Waiver& waiver) {
  if (!waiver.witness_status || waiver.covers_witness) return "";
  if (*waiver.witness_status <= Status::kPass) {
    return fmt::format("is stale: its case, {}, no longer fails", waiver.witness);
  }
  return fmt::format("does not cover its own case, {}, whose status is {}", waiver.witness,
                     name_of(*waiver.witness_status));
}

// Without a witness, only all its checks can show it stale, on the cases that it was written for.
std::string problem_with(int position, const Report& report) {
  const Waiver& waiver = report.waivers[position];
  if (waiver.matches == 0) return "matches no check of this gate";
  int ran = 0;
  bool needed = false;
  for (const CheckRecord& check : report.checks) {
    if (!glob_matches(waiver.checks, check.name)) continue;
    ++ran;
    needed = needed || may_need(check, waiver, position);
  }
  if (ran > 0 && has_expired(waiver, report)) return "expired on " + waiver.expires;
  if (!waiver.witness.empty() || !report.as_written) return "";
  if (ran < waiver.matches || needed || !report.errors.empty()) return "";
  return fmt::format("is stale: it names {}, and none fails{}", counted(ran, "check"),
                     is_narrow(waiver) ? " in that way" : "");
}

Outcome waivable_outcome(const std::string& status) {
  using enum Outcome;
  for (const Outcome outcome : {kFail, kCrash, kTimeout, kUnsupported}) {
    if (name_of(status_of(outcome)) == lower_case(status)) return outcome;
  }
  throw UserError(fmt::format("'{}' is none of fail, crash, timeout, unsupported", status));
}

bool has_expired(const Waiver& waiver, const Report& report) {
  return !waiver.expires.empty() && waiver.expires < report.date;
}

const Waiver* waiver_for(const std::string& check, Status status, const Report& report) {
  const auto found = std::ranges::find_if(report.waivers, [&](const Waiver& waiver) {
    return waiver.excuse.is_unconditional() && admits(waiver, status) &&
           names(waiver, check, report);
  });
  return found == report.waivers.end() ? nullptr : &*found;
}

bool is_wholly_waived(const std::string& check, const Report& report) {
  return std::ranges::any_of(report.waivers, [&](const Waiver& waiver) {
    return !is_narrow(waiver) && names(waiver, check, report);
  });
}

std::vector<int> narrow_waivers(const std::string& check, const Report& report) {
  std::vector<int> positions;
  for (int position = 0; const Waiver& waiver : report.waivers) {
    if (is_narrow(waiver) && names(waiver, check, report)) positions.push_back(position);
    ++position;
  }
  return positions;
}

std::vector<Excuse> excuses_for(const std::string& check, const Report& report) {
  std::vector<Excuse> excuses;
  for (const int position : narrow_waivers(check, report)) {
    excuses.push_back(report.waivers[position].excuse);
  }
  return excuses;
}

void apply_waivers(CheckRecord& check, const Report& report) {
  if (check.status < Status::kUnsupported) return;
  if (const Waiver* waiver = waiver_for(check.name, check.status, report)) {
    check.waived_status = std::max(check.waived_status, check.status);
    check.status = Status::kWaived;
    check.waiver = waiver->reason;
  }
}

std::vector<std::string> waiver_problems(const Report& report) {
  std::vector<std::string> problems;
  std::set<int> witnessed;
  for (int position = 0; const Waiver& waiver : report.waivers) {
    const auto add = [&](const std::string& problem, bool is_of_entry) {
      if (problem.empty()) return;
      problems.push_back(fmt::format(
          "{}:{}: the waiver of \"{}\" {}; {} line {}", report.gate, waiver.line, waiver.checks,
          problem, is_of_entry ? "remove the [[waiver]] at" : "remove that name from",
          is_of_entry ? waiver.entry_line : waiver.line));
    };
    add(problem_with(position++, report),
        std::ranges::count(report.waivers, waiver.entry_line, &Waiver::entry_line) == 1);
    if (witnessed.insert(waiver.entry_line).second) add(problem_with_witness(waiver), true);
  }
  return problems;
}

}  // namespace opconform
