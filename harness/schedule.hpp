// From a request to the checks that one process runs, and from their results to a report.
#pragma once

#include <string>
#include <vector>

#include "harness/request.hpp"

namespace opconform {

std::string opconform_version();

// Before the backend is known.
Report empty_report(const Request& request);
// Adds the backend, its contract, and the departures of those ops from ieee.
void describe_backend(Report& report, const BackendInfo& backend, const Declaration& declaration,
                      const std::vector<CheckRecord>& records);

struct Schedule {
  Declaration declaration;
  std::vector<Check> checks;
  // One for each check. That of a check which the backend cannot run is `unsupported` already.
  std::vector<CheckRecord> records;
  Report report;  // without checks
};

// Throws UserError if nothing is selected.
Schedule schedule_checks(const Request& request, const BackendInfo& backend);

// Fills in the status, the explanation and the figures.
void record_result(CheckRecord& record, const CheckResult& result);

}  // namespace opconform
