// A report on the standard output.
#pragma once

#include "harness/report/report.hpp"

namespace opconform {

// What is being gated, and under which contract.
void print_opening(const Report& report);
void print_failure(const CheckRecord& check);
// The failures, the waivers to add and to remove, the table and the verdict.
void print_closing(const Report& report);

// One line that is rewritten on a terminal; elsewhere, a plain line as each op ends.
class Progress {
 public:
  explicit Progress(const std::vector<CheckRecord>& planned) : planned_(planned) {}
  // In the order of the plan.
  void add(const CheckRecord& check);
  void clear() const;

 private:
  const std::vector<CheckRecord>& planned_;
  size_t done_ = 0;
  int failing_ = 0;
  Tally op_;
};

}  // namespace opconform
