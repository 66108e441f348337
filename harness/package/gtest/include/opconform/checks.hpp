// Lists and runs checks one at a time through the opconform program, for a test framework.
#pragma once

#include <string>
#include <vector>

namespace opconform {

struct GateCommand {
  std::string program;             // the opconform binary; looked up on PATH if it has no slash
  std::vector<std::string> flags;  // that `list` and `run` both take: --gate, --backend, --op, ...
  std::vector<std::string> run_flags = {};  // that only `run` takes: --failures, --max-shapes, ...
};

struct CheckOutcome {
  // A check that is waived, inconclusive, or unsupported with leave has neither passed nor failed.
  enum class Result { kPassed, kSkipped, kFailed };
  Result result;
  std::string message;  // the check's status, and what opconform printed
};

// Both throw std::runtime_error if opconform cannot be run, or gives no list or no report.
std::vector<std::string> list_gate_checks(const GateCommand& gate);
CheckOutcome run_gate_check(const GateCommand& gate, const std::string& check);

}  // namespace opconform
