#include "harness/compare/comparison.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <set>

#include "harness/compare/identity.hpp"
#include "harness/report/groups.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

// `replay` has no effort, and may run several files of one check.
std::string key_of(const CheckRecord& check, const Report& report) {
  return report.effort.empty() ? trimmed(check.name + " " + check.case_file) : check.name;
}

std::map<std::string, const CheckRecord*> checks_by_key(const Report& report) {
  std::map<std::string, const CheckRecord*> checks;
  for (const CheckRecord& check : report.checks) checks.emplace(key_of(check, report), &check);
  return checks;
}

std::vector<std::string> notes_on(const Report& before, const Report& after) {
  const std::set<std::string> unremarkable{"backend's name and version", "number of waivers"};
  const Identity theirs = identity_of(before);
  std::vector<std::string> differences;
  for (size_t i = 0; const auto& [name, value] : identity_of(after)) {
    if (value != theirs[i++].second && !unremarkable.contains(name)) differences.push_back(name);
  }
  std::vector<std::string> notes;
  if (!differences.empty()) notes.push_back("the runs also differ in " + listed(differences));
  for (const Report* report : {&before, &after}) {
    if (report->complete()) continue;
    notes.push_back(fmt::format("the {} run is incomplete: {}", report == &before ? "old" : "new",
                                report->errors.empty() ? report->stopped : report->errors.front()));
  }
  return notes;
}

struct Growth {
  double factor = 0;
  std::vector<std::string> figures;

  // Growth that three digits do not show is not worth a line.
  void add(double before, double after, const char* unit) {
    const std::string from = fmt::format("{:.3g}", before);
    const std::string to = fmt::format("{:.3g}", after);
    if (after <= before || from == to) return;
    factor = std::max(factor, after / before);
    figures.push_back(fmt::format("{} -> {} {}", from, to, unit));
  }
};

Growth growth_of(const CheckRecord& before, const CheckRecord& after) {
  Growth growth;
  growth.add(before.worst_share, after.worst_share, "of the bound");
  if (!before.errors.by_binade.empty() && !after.errors.by_binade.empty()) {
    growth.add(before.errors.worst().ulps, after.errors.worst().ulps, "last places");
  }
  return growth;
}

// Of failures that are alike, only the smallest is shown in full, and those come first.
void add_details(Section& section, const Report& report) {
  std::map<std::string, Change*> changes;
  for (Change& change : section.changes) changes[change.check] = &change;
  Report part;
  for (const CheckRecord& check : report.checks) {
    if (changes.contains(key_of(check, report))) part.checks.push_back(check);
  }
  for (const FailureGroup& group : failure_groups(part)) {
    std::ranges::move(details_of(*group.front()),
                      std::back_inserter(changes.at(key_of(*group.front(), report))->details));
  }
  std::ranges::stable_sort(section.changes, {},
                           [](const Change& change) { return change.details.empty(); });
}

}  // namespace

std::string RunComparison::verdict() const {
  std::vector<std::string> parts;
  for (const Section& section : sections) {
    parts.push_back(fmt::format("{} {}", section.changes.size(), section.brief));
  }
  return fmt::format("{}: {}", regressed ? "REGRESSED" : "NO REGRESSION",
                     parts.empty() ? "no status changed, and no error grew" : listed(parts));
}

RunComparison compare(const Report& before, const Report& after) {
  RunComparison result{title_of(before), title_of(after), notes_on(before, after)};
  Section broke{"Broke", "broke"};
  Section vanished{"Vanished", "vanished"};
  Section mended{"Mended", "mended"};
  Section changed{"Changed otherwise", "changed otherwise"};
  Section added{"New", "new"};
  std::multimap<double, Change, std::greater<>> by_growth;

  const auto old_checks = checks_by_key(before);
  for (const CheckRecord& check : after.checks) {
    const std::string key = key_of(check, after);
    if (!old_checks.contains(key)) {
      added.changes.push_back({key, name_of(check.status)});
      continue;
    }
    const CheckRecord& old = *old_checks.at(key);
    if (old.status != check.status) {
      const bool is_mended = check.status == Status::kPass && old.status > Status::kPass;
      // A check that was waived, and now fails, has a defect that its waiver does not name.
      const bool is_broken = old.status == Status::kPass || (check.blocks() && !old.blocks());
      Section& section = is_broken ? broke : is_mended ? mended : changed;
      section.changes.push_back({key, name_of(old.status) + " -> " + name_of(check.status)});
    } else if (check.status == Status::kPass) {
      const Growth growth = growth_of(old, check);
      if (growth.factor > 0) by_growth.emplace(growth.factor, Change{key, listed(growth.figures)});
    }
  }
  // Dropping an op or a type must not be a way to lose its checks unnoticed.
  const auto new_checks = checks_by_key(after);
  for (const CheckRecord& check : before.checks) {
    if (new_checks.contains(key_of(check, before))) continue;
    vanished.changes.push_back({key_of(check, before), name_of(check.status) + " -> not run"});
    result.regressed = result.regressed || check.status == Status::kPass;
  }
  result.regressed = result.regressed || !broke.changes.empty();

  add_details(broke, after);
  add_details(added, after);
  Section grew{"Error grew", "with a larger error"};
  for (const auto& [factor, change] : by_growth) grew.changes.push_back(change);
  result.sections = {broke, vanished, mended, grew, changed, added};
  std::erase_if(result.sections, [](const Section& section) { return section.changes.empty(); });
  return result;
}

}  // namespace opconform
