// `judge`: verdicts on calls that were made elsewhere, for as long as they keep coming.
#include <array>
#include <cstdio>

#include "golden/format/case_file.hpp"
#include "harness/commands/commands.hpp"
#include "harness/report/formats/json_file.hpp"
#include "harness/system/streams.hpp"

namespace opconform {
namespace {

constexpr size_t kMaxRequestBytes = size_t{256} << 20;

// False at the end of the input.
bool read_line(std::string& line) {
  line.clear();
  for (std::array<char, 1 << 16> part{}; !line.ends_with('\n'); line += part.data()) {
    if (line.size() > kMaxRequestBytes) throw UserError("a line is past the limit of 256 MiB");
    if (std::fgets(part.data(), part.size(), stdin) == nullptr) break;
  }
  return !line.empty();
}

Json verdict_on(const std::string& text, const Declaration& declaration, Oracle oracle) {
  const CaseFile file = parse_case_file(text, "case");
  const Case test = fitted_to(file.test, declaration);
  std::vector<Reply> replies;
  for (size_t i = 0; i < test.calls.size(); ++i) {
    if (i >= file.replies.size() || !file.replies[i]) {
      throw UserError(fmt::format("call {} has no outputs", i + 1));
    }
    const Reply& reply = replies.emplace_back(*file.replies[i]);
    const Contract contract = declaration.contract_of(test.calls[i]);
    const std::optional<std::string> invalid = why_invalid(test.calls[i], contract);
    if (invalid && reply.status == Reply::Status::kAnswered && !contract.validates) {
      throw UserError("the input is invalid: " + *invalid);
    }
  }
  CheckResult result;
  const Verdict verdict = judge(test, replies, declaration, oracle);
  result.record(test, replies, verdict, declaration);
  const Failure failure = result.failure.value_or(Failure{});
  return {{"status", name_of(status_of(verdict.outcome))},
          {"cause", verdict.cause},
          {"lines", result.failure ? describe(failure) : verdict.lines},
          {"conforms_under", failure.conforms_under},
          {"worst_share", verdict.worst_share}};
}

}  // namespace

ExitStatus judge_lines(const Request& request) {
  const Declaration declaration = request.declaration({});
  ExitStatus status = kConforms;
  for (std::string line; read_line(line);) {
    if (line.find_first_not_of(" \t\r\n") == std::string::npos) continue;
    Json answer;
    try {
      answer = verdict_on(line, declaration, request.oracle);
      if (answer["status"] != "pass" && answer["status"] != "inconclusive") {
        status = std::max(status, kDoesNotConform);
      }
    } catch (const UserError& error) {
      answer = {{"error", error.what()}};
      status = kBadUsage;
    }
    write_to(stdout, answer.dump(-1, ' ', true, Json::error_handler_t::replace) + "\n");
  }
  require_output_written();
  return status;
}

}  // namespace opconform
