#include "harness/resume/entry.hpp"

#include <fmt/core.h>

#include "golden/format/base64.hpp"
#include "harness/commands/manifest.hpp"
#include "harness/run/stored_case.hpp"
#include "harness/system/text.hpp"

namespace opconform {

std::string journal_line(const std::string& label, const Json& value) {
  const std::vector<uint8_t> bytes = Json::to_cbor(value);
  const std::string text = encode_base64(std::as_bytes(std::span(bytes)));
  return fmt::format("{}\t{}\t{}\n", printable(label), digest_of(text), text);
}

std::optional<JsonInput::Tree> value_of_line(const std::string& line) {
  const size_t first = line.find('\t');
  const size_t last = line.rfind('\t');
  if (first == last) return std::nullopt;
  const std::string text = trimmed(line.substr(last + 1));
  if (line.substr(first + 1, last - first - 1) != digest_of(text)) return std::nullopt;
  const std::string_view digits(text.data(), count_base64_digits(text));
  std::vector<uint8_t> bytes(digits.size() * 3 / 4);
  decode_base64(digits, std::as_writable_bytes(std::span(bytes)));
  JsonInput::Tree value = JsonInput::Tree::from_cbor(bytes, true, false);
  if (value.is_discarded()) return std::nullopt;
  return std::make_optional(std::move(value));
}

Json json_of(const Finding& finding) {
  Json cases = Json::array();
  for (const Failure& failure : finding.failures) {
    cases.push_back({{"file", to_json(case_file_of(failure))}, {"why", failure.verdict.lines}});
  }
  return {{"check", json_of(finding.record)}, {"cases", cases}};
}

Finding read_finding(const JsonInput& json) {
  Finding finding{read_check(json["check"])};
  for (const JsonInput& saved : json["cases"].elements()) {
    CaseFile file = parse_case_file(saved["file"].text(), finding.record.name);
    Failure& failure = finding.failures.emplace_back(Failure{std::move(file.test)});
    failure.verdict.lines = saved["why"].texts();
    for (std::optional<Reply>& reply : file.replies) {
      if (reply) failure.replies.push_back(std::move(*reply));
    }
  }
  if (finding.failures.size() > finding.record.further.size() + 1) json.fail("too many cases");
  return finding;
}

}  // namespace opconform
