// The subcommands, once their arguments are parsed. Each returns the exit status, and throws
// UserError for wrong usage or a bad input file.
#pragma once

#include <string>
#include <vector>

#include "harness/request/request.hpp"

namespace opconform {

ExitStatus run_gate(Request request);
// `cases` is the folder for the waivers' cases, or empty for one beside the gate file.
ExitStatus waive_failures(const Request& request, std::string cases);
// `json` is a file, "-" for the standard output, or empty for lines of text.
ExitStatus list_checks(const Request& request, const std::string& json);
// Each path is a case file or a folder of them.
ExitStatus replay_cases(const Request& request, const std::vector<std::string>& paths);
ExitStatus audit_goldens(const std::string& directory, bool regenerate);
ExitStatus merge_reports(const std::vector<std::string>& shards, const ReportPaths& paths,
                         bool allow_mixed_builds);
// `markdown` is a file, "-" for the standard output, or empty.
ExitStatus compare_reports(const std::string& old_path, const std::string& new_path,
                           const std::string& markdown);
ExitStatus export_cases(const Request& request, const std::string& directory);
ExitStatus verify_cases(const Request& request, const std::string& directory);
// Answers each case on the standard input, which holds its outputs, with a line of JSON.
ExitStatus judge_lines(const Request& request);

// Starts the backend and hands it to `body`, with interrupts survived. If it does not start, the
// reports say so, lest an earlier run's be taken for this one's.
ExitStatus with_backend(const Request& request,
                        const std::function<ExitStatus(std::unique_ptr<Worker>)>& body);

// Parses the arguments, and runs the subcommand that they name.
int run_command_line(int argc, char** argv);

}  // namespace opconform
