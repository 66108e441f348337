#include "harness/system/text.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <cstdio>
#include <sstream>

#include "harness/system/streams.hpp"

namespace opconform {
namespace {

constexpr size_t kLineWidth = 100;
constexpr std::string_view kSpaces = " \t\r\n";

bool is_printable(uint32_t point) {
  const auto within = [&](uint32_t low, uint32_t high) { return low <= point && point <= high; };
  const bool reorders_text = within(0x2028, 0x202e) || within(0x2066, 0x2069);
  return within(0x20, 0x10ffff) && !within(0x7f, 0x9f) && !within(0xfffe, 0xffff) && !reorders_text;
}

void put_line(std::FILE* stream, std::string_view line) {
  write_to(stream, printable(line) + "\n");
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  for (const char* next = text.begin(); next != text.end();) {
    const char* start = next;
    if (is_printable(boost::locale::utf::utf_traits<char>::decode(next, text.end()))) {
      result.append(start, next);
    } else {
      result += *start == '\t' ? " " : fmt::format("\\x{:02x}", static_cast<unsigned char>(*start));
      next = start + 1;
    }
  }
  return result;
}

std::string shell_quoted(const std::string& word) {
  const auto is_plain = [](unsigned char letter) {
    return std::isalnum(letter) || std::string_view("_-+=/.,:@%").find(letter) != std::string::npos;
  };
  if (!word.empty() && std::ranges::all_of(word, is_plain)) return word;
  std::string quoted = "'";
  for (const char letter : word) quoted += letter == '\'' ? "'\\''" : std::string(1, letter);
  return quoted + "'";
}

std::string shell_command(std::vector<std::string> words) {
  std::ranges::transform(words, words.begin(), shell_quoted);
  return listed(words, " ");
}

std::string trimmed(std::string_view text) {
  const size_t first = text.find_first_not_of(kSpaces);
  if (first == std::string::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(kSpaces) + 1 - first));
}

std::string lower_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::tolower(c); });
  return text;
}

std::string upper_case(std::string text) {
  std::ranges::transform(text, text.begin(), [](unsigned char c) { return std::toupper(c); });
  return text;
}

std::string listed(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (size_t i = 0; i < parts.size(); ++i) text.append(i > 0 ? separator : "").append(parts[i]);
  return text;
}

std::string counted(int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::vector<std::string> wrapped(const std::vector<std::string>& items, std::string_view indent) {
  std::vector<std::string> lines;
  for (size_t i = 0; i < items.size(); ++i) {
    const std::string item = items[i] + (i + 1 < items.size() ? "," : "");
    if (lines.empty() || lines.back().size() + item.size() >= kLineWidth) {
      lines.push_back(std::string(indent) + item);
    } else {
      lines.back() += " " + item;
    }
  }
  return lines;
}

void print_line(std::string_view line) { put_line(stdout, line); }

void print_error(std::string_view message) {
  std::istringstream lines(fmt::format("opconform: {}", message));
  for (std::string line; std::getline(lines, line);) put_line(stderr, line);
}

}  // namespace opconform
