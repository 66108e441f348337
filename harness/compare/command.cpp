#include <fmt/core.h>

#include "harness/commands/commands.hpp"
#include "harness/compare/comparison.hpp"
#include "harness/system/streams.hpp"
#include "harness/system/text.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

void print_comparison(const RunComparison& comparison) {
  print_line("old: " + comparison.old_title);
  print_line("new: " + comparison.new_title);
  for (const Section& section : comparison.sections) {
    print_line();
    print_line(fmt::format("{} ({})", upper_case(section.heading), section.changes.size()));
    for (const Change& change : section.changes) {
      print_line(fmt::format("  {}: {}", change.check, change.what));
      for (const std::string& line : change.details) print_line("    " + line);
    }
  }
  print_line();
  for (const std::string& note : comparison.notes) print_line("NOTE: " + note);
  print_line(comparison.verdict());
}

}  // namespace

ExitStatus compare_reports(const std::string& old_path, const std::string& new_path,
                           const std::string& markdown) {
  if (markdown != "-") require_writable({markdown}, {old_path, new_path});
  const Report before = read_report(old_path);
  // Nothing could regress from it, and so every comparison would be green.
  if (before.checks.empty()) throw UserError(old_path + " holds no check to compare with");
  const RunComparison comparison = compare(before, read_report(new_path));
  if (markdown == "-") {
    write_to(stdout, to_markdown(comparison));
    require_output_written();
  } else {
    print_comparison(comparison);
    if (!markdown.empty()) write_output(markdown, to_markdown(comparison));
  }
  return comparison.regressed ? kDoesNotConform : kConforms;
}

}  // namespace opconform
