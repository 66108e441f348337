#include "properties/table/json_limits.hpp"

#include <algorithm>

#include "reference/errors.hpp"

namespace opconform {
namespace {

// The quote that closes the string which opens here, or the end of the text.
size_t closing_quote(std::string_view text, size_t opening) {
  for (size_t quote = opening; (quote = text.find('"', quote + 1)) != std::string_view::npos;) {
    const size_t backslashes = quote - 1 - text.find_last_not_of('\\', quote - 1);
    if (backslashes % 2 == 0) return quote;
  }
  return text.size();
}

}  // namespace

void require_within(const JsonLimits& limits, std::string_view text, std::string_view name) {
  if (text.size() > limits.bytes) {
    throw UserError(fmt::format("{} is past the limit of {} bytes", name, limits.bytes));
  }
  size_t depth = 0;
  size_t values = 0;
  bool in_word = false;  // a number, true, false or null
  for (size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    const bool opens = letter == '[' || letter == '{';
    const bool closes = letter == ']' || letter == '}';
    const bool separates =
        letter == ',' || letter == ':' || static_cast<unsigned char>(letter) <= ' ';
    if (!closes && !separates && (opens || letter == '"' || !in_word) && ++values > limits.values) {
      fail_in_text(name, text, at,
                   fmt::format("past the limit of {} JSON values{}{}", limits.values,
                               limits.advice.empty() ? "" : "; ", limits.advice));
    }
    if (opens && ++depth > limits.nesting) {
      fail_in_text(name, text, at,
                   fmt::format("nested past the limit of {} levels", limits.nesting));
    }
    if (closes && depth > 0) --depth;
    if (letter == '"') at = closing_quote(text, at);
    in_word = !opens && !closes && !separates && letter != '"';
  }
}

void fail_in_text(std::string_view name, std::string_view text, size_t offset,
                  std::string_view message) {
  const std::string_view before = text.substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;
  throw UserError(fmt::format("{}: line {}, column {}: {}", name,
                              std::ranges::count(before, '\n') + 1, offset - line_start + 1,
                              message));
}

}  // namespace opconform
