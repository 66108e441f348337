// Case files on a backend: those that a run saves, that `replay` is given, and that waivers name.
#pragma once

#include <string>

#include "harness/request/request.hpp"

namespace opconform {

// Its smallest case, with what the backend gave.
CaseFile case_file_of(const Failure& failure);

// Writes the case into the folder of failures, where it replaces no other, and says so in `check`.
void save_failure(CheckRecord& check, const Failure& failure, const Request& request,
                  const Report& report);

// Why the case, fitted to the declaration, cannot be put to this backend. Empty if it can.
std::string why_not_sent(const Case& test, const BackendInfo& backend,
                         const Declaration& declaration);

// Runs the `case` of each waiver that names one of the selected ops, and notes in it what came.
// Throws UserError for a file that is no case.
void try_witnesses(Report& report, const std::vector<std::string>& ops, Worker& worker,
                   const Declaration& declaration);

}  // namespace opconform
