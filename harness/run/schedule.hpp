// From a request to the checks that one process runs, and from their results to a report.
#pragma once

#include <string>
#include <vector>

#include "harness/request/request.hpp"

namespace opconform {

std::string opconform_version();

// Before the backend is known.
Report empty_report(const Request& request);

struct Schedule {
  Declaration declaration;
  std::vector<Check> checks;
  // One for each check. That of a check which the backend cannot run is `unsupported` already.
  std::vector<CheckRecord> records;
  Report report;                 // without checks
  std::vector<std::string> ops;  // of all shards
};

// Throws UserError if nothing is selected.
Schedule schedule_checks(const Request& request, const BackendInfo& backend);

// Fills in the status, the explanation and the figures. The result's excuses are those that
// excuses_for gives from this report.
void record_result(CheckRecord& record, const CheckResult& result, const Report& report);

}  // namespace opconform
