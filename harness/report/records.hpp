// `run --records`: the report as it grows, for a program that shows results while the run goes on.
#pragma once

#include <fstream>

#include "harness/report/report.hpp"

namespace opconform {

// A line of JSON for the report before its first check, one for each check, and one for the whole.
class Records {
 public:
  // Without a path it writes nothing. Throws UserError if the file is there, or cannot be made.
  Records(const std::string& path, const Report& report);
  void add(const CheckRecord& check);
  void add(const Report& report);

 private:
  void write(std::string json);

  std::ofstream file_;
};

}  // namespace opconform
