// `opconform selftest`: the gate's own score on faulty and correct variants.
#pragma once

#include <string>
#include <vector>

#include "properties/generate/check.hpp"

namespace opconform {

struct SelftestOptions {
  std::vector<std::string> variants;  // --variant: globs; empty for all
  std::string only;                   // --only faulty|correct; empty for both
  int sample = 1;                     // --sample: one fault in so many
  uint64_t seed = kDefaultSeed;       // --seed: the first
  int seeds = 1;                      // --seeds: how many, counting up
  Effort effort = Effort::kStandard;
  int opset = kLatestOpSet;
  int jobs = 1;
  bool baselines = true;  // --no-baselines
  bool shrink = true;     // --no-shrink
  std::string json;       // --json: a file
};

// Prints the table and returns the exit status.
int run_selftest(const SelftestOptions& options);

}  // namespace opconform
