// What is sent to a backend, what comes back, and what the judge makes of it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reference/call.hpp"

namespace opconform {

struct Case {
  std::vector<Call> calls;
  // Names a law that the calls' results must keep together, besides each being right.
  std::string law;
  // Run first and not judged: what a failure that depends on earlier calls needs.
  std::vector<Call> prelude;
  // What the case builder chose, such as "layout: sliced", for the report. No part of the case.
  std::vector<std::string> choices = {};
  // The nodes of a user's model that it stands for. No part of the case either.
  std::string origin = {};

  bool operator==(const Case& other) const {
    return calls == other.calls && law == other.law && prelude == other.prelude;
  }
};

struct Reply {
  enum class Status {
    kAnswered,
    kRefused,
    kUnsupported,
    kMisbehaved,  // changed an input, wrote past an output, or left one unwritten
    kCrashed,     // died, exited or broke the protocol
    kTimedOut,
  };
  Status status = Status::kAnswered;
  std::vector<Tensor> outputs;
  std::string message;  // for every status but kAnswered
  std::string log;      // the tail of what the backend printed, after a crash or timeout
};

// From best to worst. Where several meet, the worst wins.
enum class Outcome {
  kInconclusive,  // nothing here could have been rejected
  kPass,
  kUndecided,  // too close for hardware floats; never leaves judge()
  kUnsupported,
  kFail,
  kTimeout,
  kCrash,
};

inline bool is_failure(Outcome outcome) { return outcome >= Outcome::kFail; }

// How far a function's results were from its true values.
struct FunctionErrors {
  struct Worst {
    double ulps = 0;      // of the result's type
    double absolute = 0;  // the largest beyond the last rounding, perhaps of another element
    std::vector<double> inputs;
  };
  // Inputs past these exponents count as the last binade on their side.
  static constexpr int kLeastExponent = -24;
  static constexpr int kGreatestExponent = 16;
  // From 1 for the least binade, negative for a negative value, and 0 for zero.
  static int binade_of(double input);

  // By the sign and the binade of the first input, in the order of their values.
  std::map<int, Worst> by_binade;
  double budget = 0;  // in the same ulps, or 0 if it follows from other functions'

  void merge(const FunctionErrors& other);
  // There must be one.
  const Worst& worst() const;
  // Whether there is an error of over one place, and each leaves half the type's bits right, in
  // relative or in absolute terms. A larger one is a fault that no budget should cover.
  bool is_inaccuracy(DType real) const;
};

struct Verdict {
  Outcome outcome = Outcome::kPass;
  // A word or two for the way it failed, such as "value" or "shape". Shrinking keeps it.
  std::string cause;
  // A few lines that say why. They may hold a backend's own text, unescaped.
  std::vector<std::string> lines;

  double worst_share = 0;  // the largest error as a share of its bound
  int64_t length = 0;      // the most terms in one element
  int64_t terms = 0;       // in all elements
  // For plots: samples in equal bins of a random op's range.
  std::vector<int64_t> histogram;
  FunctionErrors errors;

  static Verdict failure(std::string cause, std::string line) {
    return {Outcome::kFail, std::move(cause), {std::move(line)}};
  }
  bool failed() const { return is_failure(outcome); }
  // Keeps the worse outcome with its reasons, the earlier of two alike, and adds up the figures.
  void merge(const Verdict& other);
};

}  // namespace opconform
