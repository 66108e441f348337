// One variant put through the gate, and through the two baselines.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/selftest/selftest.hpp"
#include "harness/selftest/variants.hpp"

namespace opconform::selftest {

// The gate's first failure.
struct Rejection {
  std::string check;
  int check_cases = 0;  // that this check ran
  int64_t size = 0;     // of the failing case, in elements
  std::vector<std::string> reasons;
};

struct Trial {
  uint64_t seed = 0;
  int cases = 0;  // in all the checks that ran
  double seconds = 0;
  std::optional<Rejection> rejection;
};

// Whether each rejects the variant.
struct Baselines {
  bool upstream = false;
  bool assert_close = false;
};

struct Score {
  Variant variant;
  std::vector<Trial> trials;           // one for each seed
  std::optional<Baselines> baselines;  // on the first seed

  // A survivor, or a correct variant that was rejected.
  bool is_miss(const Trial& trial) const { return trial.rejection.has_value() != variant.faulty; }
};

// Safe to call from several threads.
Score score(const Variant& variant, const SelftestOptions& options);

}  // namespace opconform::selftest
