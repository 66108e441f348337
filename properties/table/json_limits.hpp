// The limits on any JSON that comes from outside: case files, reports and contracts.
#pragma once

#include <string_view>

namespace opconform {

struct JsonLimits {
  size_t bytes;
  size_t nesting;
  size_t values;                 // keys count too
  std::string_view advice = {};  // for a text with too many values
};

// Call it before parsing, which takes many times a value's bytes in memory. Throws UserError,
// naming the text and the place. It leaves syntax errors to the parser.
void require_within(const JsonLimits& limits, std::string_view text, std::string_view name);

// Throws UserError: "NAME: line 3, column 7: MESSAGE".
[[noreturn]] void fail_in_text(std::string_view name, std::string_view text, size_t offset,
                               std::string_view message);

}  // namespace opconform
