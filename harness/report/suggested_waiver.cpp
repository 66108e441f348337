#include "harness/report/suggested_waiver.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <iomanip>
#include <set>
#include <sstream>

#include "harness/system/text.hpp"

namespace opconform {
namespace {

std::string toml_string(const std::string& text) {
  std::ostringstream quoted;
  quoted << std::quoted(printable(text));
  return quoted.str();
}

void add_list(const char* key, std::vector<std::string> items, std::vector<std::string>& lines) {
  if (items.empty()) return;
  std::ranges::transform(items, items.begin(), toml_string);
  if (listed(items).size() <= 80) {
    lines.push_back(fmt::format("{} = [{}]", key, listed(items)));
    return;
  }
  lines.push_back(fmt::format("{} = [", key));
  std::ranges::move(wrapped(items, "  "), std::back_inserter(lines));
  lines.emplace_back("]");
}

// What all of them need, with the least of their sizes.
Conditions common_trigger(const FailureGroup& group) {
  Conditions common = group.front()->trigger.value_or(Conditions());
  for (const CheckRecord* check : group) {
    const Conditions trigger = check->trigger.value_or(Conditions());
    Conditions shared;
    for (Condition condition : common) {
      const auto same = std::ranges::find(trigger, condition.subject, &Condition::subject);
      if (same == trigger.end()) continue;
      condition.least = std::min(condition.least, same->least);
      shared.push_back(condition);
    }
    common = shared;
  }
  return common;
}

// Another seed finds the defect in other kinds, so a waiver that names the defect takes them all.
std::vector<std::string> all_kinds_of(const FailureGroup& group) {
  std::set<std::string> globs;
  for (const CheckRecord* check : group) globs.insert(check->op + "/" + check->dtype + "/*");
  return {globs.begin(), globs.end()};
}

std::string suggested_reason(const FailureGroup& group) {
  const CheckRecord& check = *group.front();
  const std::string departure = common_departure(group);
  if (!departure.empty()) return "behaves as under " + departure;
  if (check.cases == 0 && !check.lines.empty()) return check.lines.front();
  return fmt::format("a known defect of {} ({})", check.op, check.cause);
}

}  // namespace

std::vector<std::string> SuggestedWaiver::keys(const std::string& gate) const {
  namespace fs = std::filesystem;
  std::vector<std::string> lines;
  add_list("checks", checks, lines);
  add_list("when", texts_of(when), lines);
  add_list("under", under, lines);
  lines.push_back("status = " + toml_string(name_of(status)));
  if (!witness.empty()) {
    const fs::path folder = fs::absolute(gate.empty() ? "gate" : gate).parent_path();
    lines.push_back("case = " + toml_string(fs::proximate(witness, folder)));
  }
  lines.push_back("reason = " + toml_string(reason));
  return lines;
}

SuggestedWaiver suggest_waiver(const FailureGroup& group, const Report& report) {
  const CheckRecord& first = *group.front();
  SuggestedWaiver waiver{
      .when = common_trigger(group), .status = first.status, .reason = suggested_reason(group)};
  if (const std::string departure = common_departure(group); !departure.empty()) {
    for (const Declaration::Rule& rule : rules_of(departure)) waiver.under.push_back(rule.text());
    // The length at which rounding first shows depends on the values.
    std::erase_if(waiver.when, std::mem_fn(&Condition::is_size));
  }
  waiver.checks = waiver.names_defect() ? all_kinds_of(group) : short_names(group, report);
  // Only a case that has failed again on a fresh backend can be trusted to show the defect.
  if (first.trigger) waiver.witness = first.case_file;
  return waiver;
}

std::vector<std::string> waiver_to_paste(const FailureGroup& group, const Report& report) {
  std::vector<std::string> lines = suggest_waiver(group, report).keys(report.gate);
  lines.insert(lines.begin(), "[[waiver]]");
  return lines;
}

}  // namespace opconform
