#include "harness/report/formats/console.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "harness/report/notices.hpp"
#include "harness/report/suggested_waiver.hpp"
#include "harness/report/waivers.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

using Row = std::vector<std::string>;

bool on_terminal() { return isatty(STDOUT_FILENO) == 1; }

void rewrite_line(const std::string& text) {
  std::fputs(("\r\x1b[K" + text).c_str(), stdout);
  std::fflush(stdout);
}

void print_lines(const std::vector<std::string>& lines) {
  std::ranges::for_each(lines, print_line);
}

void print_group(const FailureGroup& group, const Report& report) {
  const CheckRecord& first = *group.front();
  print_line();
  if (first.cases == 0) {
    print_line(fmt::format("{} {}: {}", upper_case(name_of(first.status)),
                           counted(std::ssize(group), "check"),
                           first.lines.empty() ? "" : first.lines.front()));
    for (size_t i = 1; i < first.lines.size(); ++i) print_line("  " + first.lines[i]);
    print_lines(wrapped(short_names(group, report), "  "));
    return;
  }
  print_failure(first);
  if (group.size() == 1) return;
  print_line("  " + likeness_of(group) + ":");
  print_lines(wrapped(short_names({group.begin() + 1, group.end()}, report), "    "));
}

void print_remedies(std::vector<FailureGroup> groups, const Report& report) {
  const auto is_unsupported = [](const FailureGroup& group) { return !group.front()->failed(); };
  if (report.gate.empty() && std::erase_if(groups, is_unsupported) > 0) {
    print_line();
    print_line("To gate only what the backend has, pass --allow-unsupported, or --op and --dtype.");
  }
  std::erase_if(groups, [](const FailureGroup& group) {
    return group.front()->cause == kMissing || group.front()->cause == kEdited;
  });
  if (groups.empty()) return;
  print_line();
  print_line(fmt::format(
      "To accept {} as known, add to {}:", groups.size() == 1 ? "this defect" : "these defects",
      report.gate.empty() ? "a gate file (--gate)" : report.gate));
  for (const FailureGroup& group : groups) {
    print_line();
    print_lines(waiver_to_paste(group, report));
  }
  if (groups.size() == 1 || report.gate.empty()) return;
  print_line();
  print_line("`opconform waive` writes them all into the gate file, with their cases.");
}

// What is neither a pass nor a failure is named too, lest it be taken for a pass.
void print_tolerated(const Report& report) {
  std::map<std::string, FailureGroup> by_heading;
  for (const CheckRecord& check : report.checks) {
    if (check.status == Status::kWaived) by_heading["WAIVED: " + check.waiver].push_back(&check);
    if (check.cause == kNotRun) {
      print_line();
      print_failure(check);
    } else if (check.status == Status::kInconclusive) {
      const char* why = check.cause == kNoCase ? "--max-shapes left no case to send"
                        : check.lines.empty()  ? "no result could have been rejected"
                                               : "opconform failed";
      by_heading[std::string("INCONCLUSIVE: ") + why].push_back(&check);
    }
  }
  for (const auto& [heading, group] : by_heading) {
    print_line();
    print_line(heading);
    print_lines(wrapped(short_names(group, report), "  "));
  }
}

void print_table(const std::vector<Row>& rows) {
  std::vector<size_t> widths(rows.front().size());
  for (const Row& row : rows) {
    for (size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
  }
  for (const Row& row : rows) {
    std::string line;
    for (size_t i = 0; i < row.size(); ++i) line += fmt::format("{:<{}}  ", row[i], widths[i]);
    print_line(trimmed(line));
  }
}

void print_function_errors(const Report& report) {
  std::vector<Row> rows{{"function", "type", "largest error, in last places", "budget"}};
  for (const auto& [op, by_dtype] : function_errors_of(report)) {
    // One line for each function: the other reports have each type.
    const auto& [dtype, errors] = *std::ranges::max_element(
        by_dtype, {}, [](const auto& entry) { return entry.second.worst().ulps; });
    rows.push_back({op, std::string(name_of(dtype)), largest_error_text(errors),
                    errors.budget > 0 ? fmt::format("{:.3g}", errors.budget) : "its formula's"});
  }
  if (rows.size() == 1) return;
  print_line();
  print_table(rows);
}

void print_matrix(const Matrix& matrix) {
  if (matrix.ops.empty()) return;
  std::vector<Row> rows{matrix.dtypes};
  rows.front().insert(rows.front().begin(), "op");
  for (const std::string& op : matrix.ops) {
    Row& row = rows.emplace_back(Row{op});
    for (const std::string& dtype : matrix.dtypes) {
      const auto cell = matrix.cells.find({op, dtype});
      row.push_back(cell == matrix.cells.end() ? "-" : cell->second.cell());
    }
  }
  print_line();
  print_table(rows);
}

}  // namespace

void print_opening(const Report& report) {
  print_line(fmt::format("opconform {}: {}", report.version, title_of(report)));
  print_lines(contract_lines(report));
  // Said first too, since whoever has forgotten --gate need not wait for the end.
  for (const Notice& notice : report.notices) {
    if (notice.kind == "unused gate file") print_line("WARNING: " + notice.text);
  }
}

void print_failure(const CheckRecord& check) {
  print_line(heading_of(check));
  for (const std::string& line : details_of(check)) print_line("  " + line);
}

void print_closing(const Report& report) {
  const std::vector<FailureGroup> groups = failure_groups(report);
  for (const FailureGroup& group : groups) print_group(group, report);
  print_remedies(groups, report);
  print_tolerated(report);
  const std::vector<std::string> problems = waiver_problems(report);
  if (!problems.empty()) print_line();
  print_lines(problems);
  print_function_errors(report);
  print_matrix(matrix_of(report));
  print_line();
  print_lines(notice_lines(report));
  std::ranges::for_each(report.errors, print_error);
  print_line(verdict_line(report));
}

void Progress::add(const CheckRecord& check) {
  ++done_;
  const size_t total = planned_.size();
  const bool ends_op = done_ == total || planned_[done_].op != check.op;
  failing_ += check.failed();
  op_.add(check);
  if (on_terminal()) {
    rewrite_line(fmt::format("[{}/{}] {} failing  {}", done_, total, failing_, check.op));
  } else if (ends_op) {
    print_line(fmt::format("[{}/{}] {}: {}", done_, total, check.op, op_.text()));
  }
  if (ends_op) op_ = {};
}

void Progress::clear() const {
  if (on_terminal()) rewrite_line("");
}

}  // namespace opconform
