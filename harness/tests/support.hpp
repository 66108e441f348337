// Drives bin/opconform as a user does: from a shell, in a folder of its own.
#pragma once

#include <gmock/gmock.h>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace opconform::testing {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::Not;
using Statuses = std::map<std::string, std::string>;

struct Ran {
  int status;
  std::string output;  // both streams
};
inline void PrintTo(const Ran& ran, std::ostream* out) {
  *out << "status " << ran.status << ":\n" << ran.output;
}
::testing::Matcher<Ran> Exits(int status, const std::string& text = "");

// The folder holds backend.py: reduce_max and reduce_min in float32, with the option `fault`, and
// the class Defects, which has several at once.
// gate.toml names it, with those two ops at quick effort.
class Command : public ::testing::Test {
 protected:
  Command();
  ~Command() override;

  // `opconform` is on PATH.
  Ran shell(const std::string& command) const;
  // `opconform run` with gate.toml, reporting to report.json.
  Ran run(const std::string& flags) const;

  void write(const std::string& name, const std::string& text) const;
  std::string read(const std::string& name) const;
  void add_to_gate(const std::string& text) const { write("gate.toml", read("gate.toml") + text); }
  // Adds each waiver that the run printed.
  void paste_waivers(const Ran& ran) const;

  // Of a JSON report: a value by its JSON pointer, each check's status, and all but the times.
  std::string field(const std::string& pointer, const std::string& report = "report.json") const;
  Statuses statuses(const std::string& report = "report.json") const;
  std::string findings(const std::string& report) const;

  std::filesystem::path folder_;
};

inline const std::string kFour = " --check '*/short,*/special' ";

}  // namespace opconform::testing
