// The checks that a run has finished, kept on disk for --resume (docs/reference/commands.md).
// The first line says which run it is, and each further line holds one check.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "harness/run/pool.hpp"
#include "harness/run/schedule.hpp"
#include "harness/worker/process.hpp"

namespace opconform {

class Journal {
 public:
  // Opens or makes request.journal, and locks it. Throws UserError if it is some other file, or if
  // another run has it.
  explicit Journal(const Request& request);
  // One that was never begun is not left behind.
  ~Journal();

  // A seed that was asked for as `random` is the one that the first attempt drew.
  void restore_random_seed(Request& request) const;
  // The checks that it holds, by position. Throws UserError if it is the journal of another run.
  std::map<int, Finding> begin(const Request& request, const Schedule& schedule);
  // From any thread. The finding is on the disk when this returns. If it cannot be written, that
  // is said once, and the run goes on.
  void add(const Finding& finding);
  void remove();

 private:
  using Facts = std::map<std::string, std::string>;

  void append(const std::string& line);

  std::string path_;
  Descriptor file_;
  std::string text_;  // its whole lines, until begin() has read them
  Facts facts_;       // of its first line; empty in a new journal
  uint64_t size_ = 0;
  bool is_broken_ = false;
  std::mutex mutex_;
};

}  // namespace opconform
