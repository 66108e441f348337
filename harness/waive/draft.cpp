#include "harness/waive/draft.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <sstream>

#include "golden/files.hpp"
#include "golden/format/json_tree.hpp"
#include "harness/report/waivers.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

std::string line_of(const std::string& text, int number) {
  std::istringstream lines(text);
  std::string line;
  while (number-- > 0) std::getline(lines, line);
  return line;
}

std::string op_of(const SuggestedWaiver& waiver) {
  return waiver.checks.front().substr(0, waiver.checks.front().find('/'));
}

bool has_same_subjects(const Conditions& one, const Conditions& other) {
  return std::ranges::equal(one, other, [](const Condition& left, const Condition& right) {
    return left.subject == right.subject && left.negated == right.negated;
  });
}

// A later run may find a known trigger in another type, or at a smaller size. Neither way of
// joining the two covers a case that one of them did not.
bool absorb(SuggestedWaiver& known, const SuggestedWaiver& found) {
  if (known.status != found.status || known.under != found.under) return false;
  const bool is_by_trigger = known.under.empty() && !known.when.empty();
  if (known.when == found.when &&
      (is_by_trigger ? op_of(known) == op_of(found) : known.reason == found.reason)) {
    for (const std::string& glob : found.checks) {
      if (std::ranges::count(known.checks, glob) == 0) known.checks.push_back(glob);
    }
    return true;
  }
  if (known.checks != found.checks || !has_same_subjects(known.when, found.when) ||
      !std::ranges::equal(found.when, known.when, std::less_equal(), &Condition::least,
                          &Condition::least)) {
    return false;
  }
  known = found;
  return true;
}

// Where the case is in the folder, or may go without replacing another.
fs::path place_for(const std::string& text, const fs::path& folder, const fs::path& name) {
  fs::path path = folder / name;
  for (int number = 2; fs::exists(path) && read_file(path, kMaxCaseFileBytes) != text; ++number) {
    path = folder / fmt::format("{}-{}.json", name.stem().string(), number);
  }
  return path;
}

}  // namespace

Draft::Draft(const GateFile& gate)
    : path_(gate.path),
      text_(read_gate_text(gate.path)),
      own_waivers_(static_cast<int>(gate.waivers.size())) {
  // To TOML, [[Waiver]] is another list than [[waiver]], so the file's spelling is kept.
  if (!gate.waivers.empty()) {
    const std::string line = trimmed(line_of(text_, gate.waivers.back().entry_line));
    if (line.starts_with("[[")) header_ = line.substr(0, line.find("]]") + 2);
  }
  added_ = {{.checks = {"*"}, .reason = "a trial"}};
  try {
    waivers();
  } catch (const UserError& error) {
    throw UserError(
        fmt::format("{}\neach waiver in the file must be a [[waiver]] table", error.what()));
  }
  added_.clear();
}

bool Draft::revise(const Report& report) {
  const std::string before = appended_to("");
  drop_unneeded(report);
  std::vector<SuggestedWaiver> found;
  std::set<std::string> ops_with_named_defect;
  for (const FailureGroup& group : failure_groups(report)) {
    // Checks that were given up on have shown nothing yet. The next run reaches more of them.
    if (group.front()->failed() && group.front()->cases == 0) continue;
    if (!found.emplace_back(suggest_waiver(group, report)).names_defect()) continue;
    for (const CheckRecord* check : group) ops_with_named_defect.insert(check->op);
  }
  // A waiver without a trigger hides more, so it waits to see what those with one leave uncovered.
  for (const SuggestedWaiver& waiver : found) {
    if (waiver.names_defect() || !ops_with_named_defect.contains(op_of(waiver))) add(waiver);
  }
  return appended_to("") != before;
}

void Draft::drop_unneeded(const Report& report) {
  int position = own_waivers_;
  for (SuggestedWaiver& waiver : added_) {
    // A case that fails only now and then would make the gate flicker.
    if (!problem_with_witness(report.waivers.at(position)).empty()) waiver.witness.clear();
    std::vector<std::string> needed;
    for (const std::string& glob : waiver.checks) {
      if (problem_with(position++, report).empty()) needed.push_back(glob);
    }
    waiver.checks = needed;
  }
  std::erase_if(added_, [](const SuggestedWaiver& waiver) { return waiver.checks.empty(); });
}

void Draft::add(SuggestedWaiver waiver) {
  for (SuggestedWaiver& known : added_) {
    if (absorb(known, waiver)) return;
  }
  added_.push_back(std::move(waiver));
}

std::string Draft::appended_to(std::string text) const {
  const char* line_end = text.find("\r\n") == std::string::npos ? "\n" : "\r\n";
  if (!text.empty() && !text.ends_with('\n')) text += line_end;
  for (const SuggestedWaiver& waiver : added_) {
    text += line_end + header_ + line_end + listed(waiver.keys(path_), line_end) + line_end;
  }
  return text;
}

std::vector<Waiver> Draft::waivers() const {
  try {
    return parse_gate_file(appended_to(text_), path_).waivers;
  } catch (const UserError& error) {
    throw UserError(
        fmt::format("the gate file is unchanged, as it would not be valid with more waivers: {}",
                    error.what()));
  }
}

void Draft::write(const std::string& cases) {
  for (SuggestedWaiver& waiver : added_) {
    if (waiver.witness.empty()) continue;
    const std::string text = read_file(waiver.witness, kMaxCaseFileBytes);
    waiver.witness = place_for(text, cases, fs::path(waiver.witness).filename());
    if (!fs::exists(waiver.witness)) write_file_atomically(waiver.witness, text);
  }
  // The runs take long, and an edit made meanwhile is kept.
  text_ = read_gate_text(path_);
  waivers();
  write_file_atomically(path_, appended_to(text_));
}

}  // namespace opconform
