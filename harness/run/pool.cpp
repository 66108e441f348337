#include "harness/run/pool.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <optional>
#include <sstream>
#include <thread>
#include <utility>

#include "harness/report/waivers.hpp"
#include "harness/run/schedule.hpp"
#include "harness/system/interrupt.hpp"
#include "harness/system/text.hpp"

namespace opconform {
namespace {

constexpr int kTimeoutsPerOp = 2;
constexpr int kTimeoutsInARow = 5;

struct Result : Finding {
  std::string error;      // our own fault
  std::string stop;       // the status of a launcher's error, which ends the run
  bool restarted = true;  // false if the backend did not start again
};

// Decides, from the results so far in plan order, which checks are no longer worth their wait.
class Patience {
 public:
  // Takes a check that ran, once its case is saved, and the status that it had before any waiver.
  void note(const Result& result, Status status, bool waived) {
    const CheckRecord& check = result.record;
    if (status >= Status::kTimeout && !result.failures.empty()) last_fatal_ = check;
    const bool timed_out = status == Status::kTimeout;
    in_a_row_ = timed_out ? in_a_row_ + 1 : 0;
    if (!result.restarted) all_ = {status, check.lines};
    if (in_a_row_ == kTimeoutsInARow) {
      all_ = {status, {fmt::format("not run, after {} timeouts in a row", in_a_row_)}};
    }
    timeouts_[{check.op, waived}] += timed_out;
  }

  // Marks the check and returns true, if it is given up on.
  bool gives_up(CheckRecord& check, bool waived) {
    std::optional<Mark> mark = all_;
    if (!mark && timeouts_[{check.op, waived}] >= kTimeoutsPerOp) {
      mark = {Status::kTimeout,
              {fmt::format("not run, after {} timeouts of {}", kTimeoutsPerOp, check.op)}};
    }
    if (!mark) return false;
    std::tie(check.status, check.lines) = *mark;
    check.cause = "not run";
    if (check.case_file.empty()) {
      check.case_file = last_fatal_.case_file;
      check.replay = last_fatal_.replay;
    }
    return true;
  }

 private:
  using Mark = std::pair<Status, std::vector<std::string>>;

  // Waived checks count apart, so that a known hang leaves the rest of its op gated.
  std::map<std::pair<std::string, bool>, int> timeouts_;
  int in_a_row_ = 0;
  std::optional<Mark> all_;
  CheckRecord last_fatal_;
};

class Pool {
 public:
  Pool(std::vector<Task> tasks, const Request& request, Report& report, const OnRecord& on_record)
      : tasks_(std::move(tasks)),
        results_(tasks_.size()),
        request_(request),
        report_(report),
        on_record_(on_record) {}

  void run(std::unique_ptr<Worker> first) {
    const auto runnable = std::ranges::count_if(tasks_, &Task::needs_worker);
    {
      std::vector<std::jthread> others;
      for (int i = 1; i < std::min<int64_t>(request_.jobs, runnable); ++i) {
        others.emplace_back([this] { join_in(); });
      }
      work(std::move(first));
    }
    note_unrun(report_, tasks_.size(), stopped_);
    if (!stop_.empty()) report_.stopped = stop_;
  }

 private:
  bool cancelled() const { return stopped_ || interrupted(); }
  bool is_waived(const CheckRecord& check) const {
    return waiver_for(check.name, Status::kTimeout, report_) != nullptr;
  }

  // A device may admit one process only, so the run goes on without a worker that cannot start.
  void join_in() {
    std::unique_ptr<Worker> worker;
    try {
      worker = std::make_unique<Worker>(request_.backend());
    } catch (const std::exception& error) {
      if (cancelled()) return;
      std::call_once(
          warned_, print_error,
          fmt::format("going on with fewer workers, as one more did not start: {}", error.what()));
      return;
    }
    work(std::move(worker));
  }

  void work(std::unique_ptr<Worker> worker) {
    for (size_t index = next_++; index < tasks_.size() && !cancelled(); index = next_++) {
      const Task& task = tasks_[index];
      Result result{task.earlier != nullptr ? *task.earlier : Finding{task.record}};
      const bool runs = task.needs_worker() && !is_given_up(result.record);
      if (runs) perform(task, worker, result);
      if (cancelled()) return;
      if (runs && result.restarted && result.error.empty() && task.on_finding) {
        task.on_finding(result);
      }
      const bool is_cut_off = !result.stop.empty();
      const std::lock_guard lock(mutex_);
      results_[index] = std::move(result);
      commit_in_order();
      if (is_cut_off) return;
    }
  }

  bool is_given_up(CheckRecord& check) {
    const std::lock_guard lock(mutex_);
    return patience_.gives_up(check, is_waived(check));
  }

  void perform(const Task& task, std::unique_ptr<Worker>& worker, Result& result) const {
    const auto start = std::chrono::steady_clock::now();
    try {
      if (!worker) worker = std::make_unique<Worker>(request_.backend());
      CheckResult found = task.run(*worker, [this] { return cancelled(); });
      record_result(result.record, found, report_);
      if (found.failure) result.failures.push_back(std::move(*found.failure));
      std::ranges::move(found.further, std::back_inserter(result.failures));
      // Starting the next worker here tells a backend that no longer loads from one that crashes.
      if (found.outcome >= Outcome::kTimeout) worker.reset();
    } catch (const LauncherError& error) {
      result.stop = error.status;
      result.error = fmt::format("at {}, {}", task.record.name, error.what());
    } catch (const LoadError& error) {
      result.restarted = false;
      result.record.status = Status::kCrash;
      std::istringstream text(
          fmt::format("not run, as the backend no longer starts\n{}", error.what()));
      for (std::string line; std::getline(text, line);) result.record.lines.push_back(line);
    } catch (const std::exception& error) {
      result.error = fmt::format("could not judge {}: {}", task.record.name, error.what());
      result.record.lines = {result.error};
    }
    const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - start;
    result.record.seconds = elapsed.count();
  }

  void commit_in_order() {
    for (size_t index = report_.checks.size();
         index < tasks_.size() && results_[index] && !stopped_; ++index) {
      commit(tasks_[index], *std::exchange(results_[index], std::nullopt));
    }
  }

  // A result that a lone worker would not have waited for is dropped, so --jobs changes no report.
  void commit(const Task& task, Result result) {
    if (!result.stop.empty()) {
      report_.errors.push_back(result.error);
      stop_ = result.stop;
      stopped_ = true;
      return;
    }
    CheckRecord unrun = task.record;
    const bool waived = is_waived(unrun);
    const bool ran = task.run && !patience_.gives_up(unrun, waived);
    if (!ran) result = {{unrun}};
    Status status = result.record.status;
    if (waived) status = std::max(status, result.record.waived_status);
    apply_waivers(result.record, report_);
    on_record_(result.record, result.failures);
    if (ran) patience_.note(result, status, waived);
    if (!result.error.empty()) report_.errors.push_back(result.error);
    stopped_ = request_.fail_fast && result.record.blocks();
    report_.checks.push_back(std::move(result.record));
  }

  const std::vector<Task> tasks_;
  std::vector<std::optional<Result>> results_;
  const Request& request_;
  Report& report_;
  const OnRecord& on_record_;
  Patience patience_;
  std::mutex mutex_;
  std::once_flag warned_;
  std::atomic<size_t> next_ = 0;
  std::atomic<bool> stopped_ = false;  // by --fail-fast, or else by stop_
  std::string stop_;
};

}  // namespace

void run_tasks(std::vector<Task> tasks, std::unique_ptr<Worker> first, const Request& request,
               Report& report, const OnRecord& on_record) {
  Pool(std::move(tasks), request, report, on_record).run(std::move(first));
}

}  // namespace opconform
