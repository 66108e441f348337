#include "harness/report/groups.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "harness/system/text.hpp"
#include "properties/triggers/trigger.hpp"

namespace opconform {
namespace {

// The ops of a family share the first word of their names.
std::string in_family(const CheckRecord& check, const std::string& departure) {
  return check.op.substr(0, check.op.find('_')) + " " + departure;
}

std::string kind_of(const CheckRecord& check) {
  return check.name.substr(check.name.rfind('/') + 1);
}

// Of several departures, the one that explains most is taken. Where neither a departure nor a
// trigger is known, only one kind of one op is put together.
std::string group_key(const CheckRecord& check, const std::map<std::string, int>& explained) {
  if (check.cases == 0) return listed(check.lines);
  if (check.cause == kMissing || check.cause == kEdited) return check.cause;
  if (!check.failed()) return check.op;
  if (check.conforms_under.empty()) {
    return listed({check.op, name_of(check.status), check.cause,
                   check.trigger ? "when " + key_of(*check.trigger) : kind_of(check)});
  }
  const auto support = [&](const std::string& departure) {
    return explained.at(in_family(check, departure));
  };
  return in_family(check, std::ranges::max(check.conforms_under, {}, support));
}

// Over all of its op, over all kinds of its type, and over all types of its kind.
std::array<std::string, 3> globs_over(const CheckRecord& check) {
  return {check.op + "/*", check.op + "/" + check.dtype + "/*", check.op + "/*/" + kind_of(check)};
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

std::vector<FailureGroup> failure_groups(const Report& report) {
  FailureGroup failures;
  for (const CheckRecord& check : report.checks) {
    if (!check.blocks()) continue;
    failures.push_back(&check);
    for (const CheckRecord& further : check.further) failures.push_back(&further);
  }
  std::map<std::string, int> explained;
  for (const CheckRecord* check : failures) {
    for (const std::string& departure : check->conforms_under) {
      ++explained[in_family(*check, departure)];
    }
  }
  std::vector<FailureGroup> groups;
  std::map<std::string, size_t> group_of;
  for (const CheckRecord* check : failures) {
    const auto [entry, is_new] = group_of.emplace(group_key(*check, explained), groups.size());
    if (is_new) groups.emplace_back();
    groups[entry->second].push_back(check);
  }
  for (FailureGroup& group : groups) {
    const auto smallest = std::ranges::min_element(group, {}, &CheckRecord::case_size);
    std::rotate(group.begin(), smallest, smallest + 1);
  }
  return groups;
}

std::string common_departure(const FailureGroup& group) {
  for (const std::string& departure : group.front()->conforms_under) {
    const auto explains = [&](const CheckRecord* other) {
      return std::ranges::count(other->conforms_under, departure) > 0;
    };
    if (std::ranges::all_of(group, explains)) return departure;
  }
  return "";
}

std::string likeness_of(const FailureGroup& group) {
  const CheckRecord& first = *group.front();
  const std::string departure = common_departure(group);
  const std::string what = !departure.empty()       ? departure + " explains"
                           : !first.failed()        ? "declined too in"
                           : !first.trigger         ? "the same sort of failure in"
                           : first.trigger->empty() ? "a plain case fails in"
                                                    : "the same trigger in";
  return fmt::format("{} {} more", what, group.size() - 1);
}

std::vector<std::string> short_names(const FailureGroup& group, const Report& report) {
  std::map<std::string, int> covered;
  std::set<std::string> names;
  for (const CheckRecord* check : group) {
    if (!names.insert(check->name).second) continue;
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
