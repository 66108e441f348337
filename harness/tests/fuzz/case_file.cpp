// Any text is read and judged, or refused with UserError. What is read is written back the same.
#include "golden/format/case_file.hpp"

#include <cstdlib>

#include "properties/judge/judge.hpp"
#include "properties/search/search.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

// A few bytes can describe a valid case that takes minutes under the sanitizers.
constexpr int64_t kMaxCaseSize = 1 << 12;

// What the file records, else its right results, else an answer with no outputs.
std::vector<Reply> replies_of(const CaseFile& file) {
  std::vector<Reply> replies(file.test.calls.size());
  for (size_t i = 0; i < replies.size(); ++i) {
    if (!file.expected.empty()) replies[i].outputs = file.expected[i];
    if (!file.replies.empty() && file.replies[i]) replies[i] = *file.replies[i];
  }
  return replies;
}

void fuzz(std::string_view text) {
  CaseFile file;
  try {
    file = parse_case_file(text, "fuzzed.json");
  } catch (const UserError&) {
    return;
  }
  if (case_size(file.test) > kMaxCaseSize) return;
  const std::string written = to_json(file);
  if (to_json(parse_case_file(written, "written.json")) != written) std::abort();
  for (const char* profile : {"ieee", "ipu"}) {
    try {
      const Declaration& declaration = Profile::named(profile).declaration;
      judge(fitted_to(file.test, declaration), replies_of(file), declaration, Oracle::kAuto);
    } catch (const UserError&) {
      // Malformed, or past a limit.
    }
  }
}

}  // namespace
}  // namespace opconform

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  opconform::fuzz({reinterpret_cast<const char*>(data), size});
  return 0;
}
