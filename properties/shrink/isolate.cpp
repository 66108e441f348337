#include "properties/shrink/isolate.hpp"

#include <algorithm>

#include "properties/shrink/shrink.hpp"
#include "properties/triggers/trigger.hpp"

namespace opconform {
namespace {

// Shrinking is budgeted in work, not time, so that it ends at the same case on every machine.
// An attempt costs its elements, and a round trip or a restart as many as take about that long.
constexpr int64_t kShrinkBudget = 100'000'000;
constexpr int64_t kRoundTripCost = 100'000;
constexpr int64_t kRestartCost = 2'000'000;
constexpr int64_t kLargestPrelude = 8'000'000;
constexpr int kMostRepeats = 4096;

class Isolator {
 public:
  Isolator(const Failure& first, const Isolation& isolation) : first_(first), with_(isolation) {}

  Failure run() {
    // Most failures depend on nothing earlier, and one restart shows it.
    if (auto confirmed = attempt(shrunk(first_, false).smallest, true)) {
      return with_trigger(*confirmed);
    }
    if (auto alone = attempt(first_.smallest, true)) return with_trigger(shrunk(*alone, true));
    if (auto with_history = after_earlier_cases()) return shrunk(*with_history, true);
    if (auto with_history = after_itself()) return shrunk(*with_history, true);
    Failure unrepeated = first_;
    unrepeated.repeats = cancelled();
    return unrepeated;
  }

 private:
  bool cancelled() const { return with_.options.cancelled && with_.options.cancelled(); }

  // The failure, if this case fails in the way that the first did.
  std::optional<Failure> attempt(const Case& test, bool fresh) {
    if (cancelled()) return std::nullopt;
    if (!with_.shapes.spend(test)) {
      is_hindered_ = true;
      return std::nullopt;
    }
    if (fresh) with_.backend.reset();
    std::vector<Reply> replies = run_case(test, with_.backend);
    Verdict verdict = judge(test, replies, with_.declaration, Oracle::kAuto);
    const bool restarts = fresh || verdict.outcome == Outcome::kCrash;
    spent_ += case_size(test) + verdict.terms / 4 + (restarts ? kRestartCost : kRoundTripCost);
    if (verdict.outcome == Outcome::kTimeout) spent_ = kShrinkBudget;
    if (cancelled() || verdict.outcome != first_.verdict.outcome ||
        verdict.cause != first_.verdict.cause) {
      return std::nullopt;
    }
    // Shrinking must not end at a defect that is known already.
    const auto is_excused = [&](const Excuse& excuse) {
      return excuse.covers(test, replies, verdict.outcome, with_.declaration);
    };
    if (std::ranges::any_of(with_.options.excuses, is_excused)) return std::nullopt;
    return Failure{test, std::move(replies), std::move(verdict)};
  }

  // A law's case keeps choices that it does not need, as does one whose shrinking was hindered.
  Failure with_trigger(Failure failure) const {
    if (failure.smallest.law.empty() && !is_hindered_) {
      failure.trigger = trigger_of(failure.smallest, with_.declaration);
    }
    return failure;
  }

  Failure shrunk(const Failure& start, bool fresh) {
    Failure best = start;
    spent_ = 0;
    const auto still_fails = [&](const Case& candidate) {
      std::optional<Failure> failure = attempt(candidate, fresh);
      if (failure) best = std::move(*failure);
      return failure.has_value();
    };
    // The choices come first, as the budget may run out on the data.
    put_choices_back(start.smallest, with_.declaration, still_fails);
    shrink(Case(best.smallest), with_.declaration, still_fails,
           [&] { return spent_ >= kShrinkBudget || cancelled(); });
    return best;
  }

  std::optional<Failure> after_earlier_cases() {
    Case test = first_.smallest;
    for (int back = 1; case_size(test) < kLargestPrelude; ++back) {
      const std::optional<Case> earlier = with_.earlier_case(back);
      if (!earlier) break;
      test.prelude.insert(test.prelude.begin(), earlier->calls.begin(), earlier->calls.end());
      if (back > 1) continue;
      if (auto failure = attempt(test, true)) return failure;
    }
    return attempt(test, true);
  }

  // For a fault that needs only so many calls, of any sort, to have gone before.
  std::optional<Failure> after_itself() {
    Case test = first_.smallest;
    for (int repeats = 1; repeats <= kMostRepeats; repeats *= 16) {
      if (repeats * case_size(first_.smallest) > kLargestPrelude) break;
      test.prelude.assign(repeats, test.calls.front());
      if (auto failure = attempt(test, true)) return failure;
    }
    return std::nullopt;
  }

  const Failure& first_;
  const Isolation& with_;
  int64_t spent_ = 0;
  bool is_hindered_ = false;  // by --max-shapes
};

}  // namespace

Failure isolate(const Failure& first, const Isolation& isolation) {
  return Isolator(first, isolation).run();
}

}  // namespace opconform
