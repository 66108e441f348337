// The self-test's scores as text and as JSON.
#pragma once

#include <string>
#include <vector>

#include "harness/selftest/trial.hpp"

namespace opconform::selftest {

// What was rejected among the faulty variants, or among the correct ones.
struct Tally {
  int variants = 0;
  int trials = 0;
  int by_gate = 0;      // trials
  int by_upstream = 0;  // variants
  int by_assert_close = 0;
};

struct Totals {
  explicit Totals(const std::vector<Score>& scores);
  bool is_perfect() const { return faulty.by_gate == faulty.trials && correct.by_gate == 0; }

  Tally faulty;
  Tally correct;
  // Of the cases that caught faults, in elements.
  int64_t median_size = 0;
  int64_t worst_size = 0;
};

std::string heading(size_t name_width, const SelftestOptions& options);
// The variant's row, then the reasons for each miss.
std::vector<std::string> lines_of(const Score& score, size_t name_width);
std::vector<std::string> summary_of(const std::vector<Score>& scores,
                                    const SelftestOptions& options);
std::string json_of(const std::vector<Score>& scores, const SelftestOptions& options);

}  // namespace opconform::selftest
