// One pass over a schedule's checks, for the commands that are built on `run`.
#pragma once

#include <map>
#include <memory>

#include "harness/run/pool.hpp"
#include "harness/run/schedule.hpp"

namespace opconform {

struct Pass {
  std::map<int, Finding> earlier = {};  // by position; these checks are not run again
  std::function<void(const Finding&)> on_finding = {};  // as a Task's
  bool shows_progress = true;
};

// Runs the waivers' cases and then the checks, and saves the cases that fail.
Report run_checks(const Request& request, const Schedule& schedule, std::unique_ptr<Worker> worker,
                  const Pass& pass);

}  // namespace opconform
