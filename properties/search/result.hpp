// What a check found: its outcome, its failures and its figures.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "properties/generate/builder/pairs.hpp"
#include "properties/triggers/excuse.hpp"

namespace opconform {

struct Failure {
  Case smallest;
  std::vector<Reply> replies;
  Verdict verdict;
  std::string shrunk_from;  // the first failing case's largest shape; empty if nothing shrank
  // Each weaker contract that would admit it, as "key=value" or "key=value and key=value".
  std::vector<std::string> conforms_under;
  bool repeats = true;            // false if it was tried on a fresh backend and did not come back
  bool check_would_pass = false;  // under each of `conforms_under`, and not this case alone
  // The conditions that it needs, if it was shrunk and so they are known.
  std::optional<Conditions> trigger = {};
};

// The cases that known defects account for.
struct Excused {
  int cases = 0;
  std::set<size_t> by;           // positions among the excuses
  std::optional<Failure> worst;  // the first with the worst outcome, as it was found
};

struct CheckResult {
  // Of the cases that are not excused. Never kUndecided.
  Outcome outcome = Outcome::kInconclusive;
  int cases = 0;                     // run, a failing one included
  std::string note;                  // why it is unsupported
  std::vector<std::string> not_run;  // a line for each large case that memory could not hold
  std::optional<Failure> failure;
  std::vector<Failure> further;  // each outside the triggers of those before it
  Excused excused;

  double worst_share = 0;
  // The worst share of its bound that an error took, by length rounded up to a power of two.
  std::map<int64_t, double> share_by_length;
  std::vector<int64_t> histogram;
  FunctionErrors errors;
  std::map<std::string, int> reached;  // how many cases had each feature
  builder::PairCoverage pairs;
  std::set<uint64_t> signatures;        // of the calls sent, as shape_budget.hpp has them
  std::vector<std::string> lost_pairs;  // to a limit on shapes
  bool limits_shapes = false;           // by a cap, or for a backend that compiles
  int64_t terms = 0;
  double judge_seconds = 0;

  // Counts one judged case. A failing one is kept as it is, diagnosed and not shrunk.
  void record(const Case& test, const std::vector<Reply>& replies, const Verdict& verdict,
              const Declaration& declaration, bool diagnoses = true);
  // Counts the case if any of the excuses covers it, and returns the first that does, or null.
  const Excuse* excuse(const Case& test, const std::vector<Reply>& replies, const Verdict& verdict,
                       const Declaration& declaration, const std::vector<Excuse>& excuses);
};

// The elements in the case's tensors, its prelude's included.
int64_t case_size(const Case& test);
// "[7, 4099]"
std::string largest_shape(const Case& test);

// The lines under a failure's heading: the case, what was wrong, and what would explain it.
std::vector<std::string> describe(const Failure& failure);

}  // namespace opconform
