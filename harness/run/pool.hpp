// Runs checks on several workers at once, with the results that one worker would give.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "harness/request/request.hpp"

namespace opconform {

using Cancelled = std::function<bool()>;

// What a check gave, before its cases are saved and any waiver takes it as a whole.
struct Finding {
  CheckRecord record;
  std::vector<Failure> failures = {};  // its failure, and then its further ones
};

struct Task {
  CheckRecord record;
  // Empty if the record is final as it stands.
  std::function<CheckResult(Backend&, const Cancelled&)> run;
  // What `run` gave before, which then stands for running it again.
  const Finding* earlier = nullptr;
  // Sees what `run` gave as soon as it ends, out of order and on any thread. May be empty.
  std::function<void(const Finding&)> on_finding = {};

  bool needs_worker() const { return run && earlier == nullptr; }
};

// Sees each record, waivers applied, just before it joins the report, with its failure and then its
// further ones. Never called twice at once.
using OnRecord = std::function<void(CheckRecord&, const std::vector<Failure>&)>;

// Adds the tasks' records to the report in order, or says there why it stopped. `first` is a worker
// of request.backend(); up to request.jobs - 1 more are started.
//
// A backend that keeps hanging, or no longer starts, is given up on: first for one op, then
// altogether. The checks that this leaves unrun are marked as timed out or crashed. A launcher's
// error stops the run at the check that met it.
void run_tasks(std::vector<Task> tasks, std::unique_ptr<Worker> first, const Request& request,
               Report& report, const OnRecord& on_record);

}  // namespace opconform
