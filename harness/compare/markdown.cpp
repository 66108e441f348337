#include <fmt/core.h>

#include <algorithm>

#include "harness/compare/comparison.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

// Six sections of this size fit GitHub's limit of 65,536 characters on a comment.
constexpr size_t kMaxSectionBytes = 9'000;
constexpr size_t kMaxLineBytes = 300;
constexpr size_t kMaxDetailLines = 12;

std::string one_line(const std::string& text) {
  const std::string line = printable(text);
  // The cut may fall within a character.
  return line.size() <= kMaxLineBytes ? line : printable(line.substr(0, kMaxLineBytes)) + "...";
}

// Longer than any run of backticks in the text, which therefore cannot end it.
std::string fence_for(const std::string& text, std::string fence) {
  while (text.find(fence) != std::string::npos) fence += '`';
  return fence;
}

// Within code, nothing is markup, a link or a mention.
std::string code(const std::string& text) {
  const std::string line = one_line(text);
  const std::string fence = fence_for(line, "`");
  return fmt::format("{0}{1}{2}{1}{0}", fence, fence.size() > 1 || line.empty() ? " " : "", line);
}

std::string item_for(const Change& change) {
  const std::string item = fmt::format("- {}: {}\n", code(change.check), change.what);
  if (change.details.empty()) return item;
  std::vector<std::string> lines = change.details;
  if (lines.size() > kMaxDetailLines) {
    // The last is the command that replays it.
    *lines.erase(lines.begin() + kMaxDetailLines - 2, lines.end() - 2) = "...";
  }
  std::string block;
  for (const std::string& line : lines) block += "  " + one_line(line) + "\n";
  return fmt::format("{0}  {1}text\n{2}  {1}\n", item, fence_for(block, "```"), block);
}

std::string section_text(const Section& section) {
  std::string text = fmt::format("\n### {} ({})\n\n", section.heading, section.changes.size());
  for (size_t left = section.changes.size(); const Change& change : section.changes) {
    const std::string item = item_for(change);
    if (text.size() + item.size() > kMaxSectionBytes) {
      return text + fmt::format("- and {} more\n", left);
    }
    text += item;
    --left;
  }
  return text;
}

}  // namespace

std::string to_markdown(const RunComparison& comparison) {
  std::string text = fmt::format("## opconform: {}\n\n- Old: {}\n- New: {}\n", comparison.verdict(),
                                 code(comparison.old_title), code(comparison.new_title));
  for (const std::string& note : comparison.notes) text += "- Note: " + code(note) + "\n";
  for (const Section& section : comparison.sections) text += section_text(section);
  return text;
}

}  // namespace opconform
