// What changed between two reports (docs/reference/commands.md).
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace opconform {

// Its texts may come from a backend, and are not escaped.
struct Change {
  std::string check;
  std::string what;                       // "pass -> fail"
  std::vector<std::string> details = {};  // of the one failure that stands for its group
};

struct Section {
  std::string heading;
  std::string brief;  // after a count, in the verdict
  std::vector<Change> changes = {};
};

struct RunComparison {
  std::string old_title;
  std::string new_title;
  std::vector<std::string> notes;  // why the runs may differ though the backends do not
  std::vector<Section> sections;   // those that are not empty, the gravest first
  bool regressed = false;          // a check broke, or one that passed has vanished

  // "REGRESSED: 2 broke, 1 mended"
  std::string verdict() const;
};

RunComparison compare(const Report& before, const Report& after);

// Short enough for a comment on a pull request.
std::string to_markdown(const RunComparison& comparison);

}  // namespace opconform
