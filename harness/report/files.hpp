// A report as JSON, JUnit XML and HTML (docs/reference/reports.md).
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace opconform {

std::string to_json(const Report& report);
std::string to_json(const CheckRecord& check);
std::string to_junit(const Report& report);
std::string to_html(const Report& report);

// Throws UserError, naming the file and the place in it.
Report read_report(const std::string& path);

// Each is empty unless that report is wanted.
struct ReportPaths {
  std::string json;
  std::string junit;
  std::string html;
};

// Throws UserError unless each can be written, and is neither another's nor one of `inputs`.
void require_writable(const ReportPaths& paths, std::vector<std::string> inputs = {});
// Atomic for a regular file. A device or a pipe is written in place.
void write_output(const std::string& path, const std::string& text);
// Returns the report's exit status, or kCouldNotRun if a file could not be written.
ExitStatus write_reports(const Report& report, const ReportPaths& paths);

}  // namespace opconform
