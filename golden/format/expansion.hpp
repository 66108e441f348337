// What a case file costs in memory. A few bytes can ask for a huge tensor or a huge result, so the
// reader adds these costs up, and refuses the file before anything is run or judged.
#pragma once

#include "reference/call.hpp"

namespace opconform {

class MemoryBudget {
 public:
  // An element has at most 8 bytes, and is copied as it is read, sent and compared.
  static constexpr double kBytesPerHeld = 24;
  static constexpr double kBytesPerSample = 40;
  static constexpr double kBytesPerJudged = 320;
  static constexpr double kLimitBytes = kBytesPerHeld * kMaxElements;

  // A tensor of the file.
  void add_stored(int64_t elements);
  // Results stay until the whole case is judged, and the judge works on one call at a time.
  void add_judged(const Call& call);
  // Its results are dropped at once.
  void add_unjudged(const Call& call);

  double bytes() const { return held_bytes_ + passing_bytes_; }
  bool is_exceeded() const { return bytes() > kLimitBytes; }

 private:
  double held_bytes_ = 0;
  double passing_bytes_ = 0;
};

}  // namespace opconform
