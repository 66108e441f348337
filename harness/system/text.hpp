// Text for people, and text from others made harmless.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace opconform {

// Control characters and bytes that are not UTF-8 become \xNN, so the text stays one line of text
// on a terminal and is valid in XML.
std::string printable(std::string_view text);
// One word for a POSIX shell.
std::string shell_quoted(const std::string& word);
std::string shell_command(std::vector<std::string> words);
std::string trimmed(std::string_view text);
std::string lower_case(std::string text);
std::string upper_case(std::string text);
std::string listed(const std::vector<std::string>& parts, std::string_view separator = ", ");
// "1 case", "2 cases"
std::string counted(int64_t count, std::string_view noun);
// The items with commas between them, in indented lines that fit a terminal.
std::vector<std::string> wrapped(const std::vector<std::string>& items, std::string_view indent);

// Both print one line of printable text. A closed stream ends no run.
void print_line(std::string_view line = "");
void print_error(std::string_view message);

}  // namespace opconform
