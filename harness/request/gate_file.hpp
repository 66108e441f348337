// A gate file: what a project holds its backend to (docs/reference/gate-file.md).
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"
#include "harness/request/settings.hpp"

namespace opconform {

struct GateFile {
  std::string path;  // empty if there is none
  Settings settings;
  std::vector<Waiver> waivers;
  bool is_blank = false;  // there is a file, without a single key
};

// Paths in the file count from its folder. Throws UserError, naming the file and the line.
GateFile read_gate_file(const std::string& path);
// The same in two steps, for a text that is not yet in the file.
std::string read_gate_text(const std::string& path);
GateFile parse_gate_file(const std::string& text, const std::string& path);

}  // namespace opconform
