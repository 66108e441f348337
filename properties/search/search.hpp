// Runs one check: generate, call, judge, and on a failure isolate, shrink and diagnose.
#pragma once

#include <functional>
#include <vector>

#include "properties/generate/check.hpp"
#include "properties/judge/judge.hpp"
#include "properties/search/backend.hpp"
#include "properties/search/result.hpp"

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
  // The check goes on past the cases that these cover.
  std::vector<Excuse> excuses = {};
  // Whether it also goes on past a wrong result whose trigger is known, to find other defects.
  bool looks_further = false;
  // Whether a backend that an earlier failure has left stuck is restarted, and not blamed again.
  bool restarts_if_stuck = false;
};

CheckResult run_check(const Check& check, Backend& backend, const Declaration& declaration,
                      const SearchOptions& options);

}  // namespace opconform
