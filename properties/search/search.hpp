// Runs one check: generate, call, judge, and on a failure isolate, shrink and diagnose.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "properties/generate/check.hpp"
#include "properties/judge/judge.hpp"
#include "properties/search/backend.hpp"

namespace opconform {

// What "this would conform under" is to be claimed of. For a check, the check is run again.
enum class Diagnosis { kNone, kOfCase, kOfCheck };

struct SearchOptions {
  uint64_t seed = kDefaultSeed;
  Oracle oracle = Oracle::kAuto;
  // The most distinct call signatures that the check may send, shrinking included; 0 for no cap.
  int max_shapes = 0;
  bool shrink = true;
  // Polled between calls. Once it is true, the search ends with what it has.
  std::function<bool()> cancelled = {};
  // Sees each generated case with its replies, before the judge does.
  std::function<void(const Case&, const std::vector<Reply>&)> observe = {};
  Diagnosis diagnosis = Diagnosis::kOfCheck;
};

struct Failure {
  Case smallest;
  std::vector<Reply> replies;
  Verdict verdict;
  std::string shrunk_from;  // the first failing case's largest shape; empty if nothing shrank
  // Each weaker contract that would admit it, as "key=value" or "key=value and key=value".
  std::vector<std::string> conforms_under;
  bool repeats = true;            // false if it was tried on a fresh backend and did not come back
  bool check_would_pass = false;  // under each of `conforms_under`, and not this case alone
};

struct CheckResult {
  Outcome outcome = Outcome::kInconclusive;  // never kUndecided
  int cases = 0;                             // run, a failing one included
  std::string note;                          // why it is unsupported
  std::optional<Failure> failure;

  double worst_share = 0;
  // The worst share of its bound that an error took, by length rounded up to a power of two.
  std::map<int64_t, double> share_by_length;
  std::vector<int64_t> histogram;
  std::map<std::string, int> reached;  // how many cases had each feature
  int64_t terms = 0;
  double judge_seconds = 0;

  // Counts one judged case. A failing one is kept as it is, diagnosed and not shrunk.
  void record(const Case& test, const std::vector<Reply>& replies, const Verdict& verdict,
              const Declaration& declaration, bool diagnoses = true);
};

// Stops at the first failure.
CheckResult run_check(const Check& check, Backend& backend, const Declaration& declaration,
                      const SearchOptions& options);

// The elements in the case's tensors, its prelude's included.
int64_t case_size(const Case& test);

// The lines under a failure's heading: the case, what was wrong, and what would explain it.
std::vector<std::string> describe(const Failure& failure);

}  // namespace opconform
