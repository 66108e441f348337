#include "properties/search/search.hpp"

#include <algorithm>
#include <chrono>
#include <stdexcept>

#include "properties/explain/diagnosis.hpp"
#include "properties/search/case_source.hpp"
#include "properties/shrink/isolate.hpp"
#include "properties/triggers/trigger.hpp"

namespace opconform {
namespace {

// Each costs a restart, and up to a budget of shrinking.
constexpr int kMostIsolations = 5;

// Multiprecision decides every failure that is reported.
void confirm(Failure& failure, const Declaration& declaration) {
  const Verdict precise = judge(failure.smallest, failure.replies, declaration, Oracle::kPrecise);
  if (!precise.failed()) {
    throw std::logic_error("the hardware and multiprecision oracles disagree on " +
                           failure.verdict.lines.at(0));
  }
  failure.verdict = precise;
}

class Search {
 public:
  Search(const Check& check, Backend& backend, const Declaration& declaration,
         const SearchOptions& options)
      : check_(check),
        backend_(backend),
        declaration_(declaration),
        options_(options),
        shapes_(options.max_shapes),
        source_(check, declaration, options.seed, options.max_shapes, shapes_),
        pairs_(check) {}

  CheckResult run() {
    for (int index = 0; index < check_.count && !is_over_ && !cancelled(); ++index) {
      if (const std::optional<Case> test = source_.next(index)) try_case(*test);
    }
    result_.pairs = pairs_.coverage();
    result_.signatures = shapes_.spent();
    result_.limits_shapes = options_.max_shapes > 0 || check_.setting.contract.compiles;
    result_.lost_pairs = source_.lost();
    std::ranges::stable_sort(failures_, std::greater(),
                             [](const Failure& failure) { return failure.verdict.outcome; });
    if (failures_.empty()) return std::move(result_);
    result_.failure = std::move(failures_.front());
    std::move(failures_.begin() + 1, failures_.end(), std::back_inserter(result_.further));
    return std::move(result_);
  }

 private:
  struct Answer {
    std::vector<Reply> replies;
    Verdict verdict;
  };

  bool cancelled() const { return options_.cancelled && options_.cancelled(); }

  Answer ask(const Case& test) {
    using Clock = std::chrono::steady_clock;
    shapes_.spend(test);
    Answer answer{run_case(test, backend_)};
    // An interrupt ends the worker, which is no fault of the backend's.
    if (cancelled()) return answer;
    if (options_.observe) options_.observe(test, answer.replies);
    const Clock::time_point start = Clock::now();
    answer.verdict = judge(test, answer.replies, declaration_, options_.oracle);
    result_.judge_seconds += std::chrono::duration<double>(Clock::now() - start).count();
    return answer;
  }

  // A stuck backend fails the case again, and a fresh one does not. A race is neither.
  Answer unless_stuck(const Case& test, Answer answer) {
    if (!options_.restarts_if_stuck || !backend_.has_failed || !answer.verdict.failed()) {
      return answer;
    }
    if (answer.verdict.outcome == Outcome::kFail && !ask(test).verdict.failed()) return answer;
    backend_.reset();
    backend_.has_failed = false;
    return ask(test);
  }

  const Excuse* excuse(const Case& test, const Answer& answer) {
    return result_.excuse(test, answer.replies, answer.verdict, declaration_, options_.excuses);
  }

  bool is_known(const Case& test, const Answer& answer) const {
    return std::ranges::any_of(failures_, [&](const Failure& failure) {
      return excuse_for(failure).covers(test, answer.replies, answer.verdict.outcome, declaration_);
    });
  }

  // Such a case could only show that defect again. It may do so as a crash, where a stray read
  // passes the guards, and that would cost a restart for each step towards a larger smallest case.
  bool meets_a_trigger(const Case& test) const {
    if (failures_.empty()) return false;
    const Facts facts = Facts::of(test, declaration_);
    return std::ranges::any_of(failures_, [&](const Failure& failure) {
      const Excuse known = excuse_for(failure);
      return known.under.empty() && all_hold(known.when, facts);
    });
  }

  void try_case(const Case& test) {
    if (meets_a_trigger(test)) return;
    if (!settled_.empty()) {
      const Facts facts = Facts::of(test, declaration_);
      for (const Excuse* excuse : settled_) {
        if (all_hold(excuse->when, facts)) return try_without(excuse->when, test);
      }
    }
    Answer answer = ask(test);
    if (cancelled()) return;
    const Excuse* excused = excuse(test, answer);
    const bool is_new = excused == nullptr && !is_known(test, answer);
    if (is_new) {
      answer = unless_stuck(test, std::move(answer));
      if (cancelled()) return;
      excused = excuse(test, answer);
    }
    const Outcome outcome = answer.verdict.outcome;
    if (excused == nullptr)
      result_.record(test, answer.replies, answer.verdict, declaration_, false);
    // A stand-in has had some of its choices put back.
    if (outcome <= Outcome::kPass && !is_in_stand_in_) pairs_.add(test);
    if (is_new && excused == nullptr && is_failure(outcome)) {
      add_failure({test, std::move(answer.replies), std::move(answer.verdict)});
    }
    // After a crash or a timeout, the backend is a fresh one anyway.
    if (is_failure(outcome)) backend_.has_failed = outcome == Outcome::kFail;
    if (excused == nullptr) return;
    if (outcome == Outcome::kTimeout || (excused->outcomes.empty() && excused->under.empty())) {
      settled_.push_back(excused);
    }
    try_without(excused->when, test);
  }

  // An excused case shows nothing about its other choices, so they get a case of their own.
  void try_without(const Conditions& when, const Case& test) {
    // A recipe fixes every choice of its call.
    if (when.empty() || is_in_stand_in_ || !test.calls.at(0).recipe.empty()) return;
    is_in_stand_in_ = true;
    bool is_done = false;
    put_choices_back(test, declaration_, [&](const Case& plainer) {
      if (is_done || all_hold(when, Facts::of(plainer, declaration_))) return false;
      is_done = true;
      if (shapes_.fits(plainer)) try_case(plainer);
      return false;
    });
    is_in_stand_in_ = false;
  }

  // What is left out of the rest of the search, once this failure has been found.
  static Excuse excuse_for(const Failure& failure) {
    Excuse excuse{{failure.verdict.outcome}, failure.trigger.value_or(Conditions())};
    if (failure.conforms_under.empty()) return excuse;
    std::erase_if(excuse.when, std::mem_fn(&Condition::is_size));
    excuse.under = rules_of(failure.conforms_under.front());
    return excuse;
  }

  void add_failure(const Failure& found) {
    Failure failure = found;
    if (options_.shrink && check_.kind.shrinks && found.verdict.outcome != Outcome::kTimeout) {
      const auto earlier = [&](int back) { return source_.earlier(back); };
      failure = isolate(found, {backend_, declaration_, options_, shapes_, earlier});
    }
    failure.smallest.origin = found.smallest.origin;
    if (case_size(failure.smallest) < case_size(found.smallest)) {
      failure.shrunk_from = largest_shape(found.smallest);
    }
    if (failure.trigger) {
      failure.trigger = narrowed_to(*failure.trigger, Facts::of(found.smallest, declaration_));
    }
    confirm(failure, declaration_);
    const Failure& kept = keep(std::move(failure));
    const Excuse excuse = excuse_for(kept);
    is_over_ = !options_.looks_further || !kept.trigger || ++isolations_ == kMostIsolations ||
               kept.verdict.outcome != Outcome::kFail || excuse.is_unconditional() ||
               (excuse.when.empty() && kept.check_would_pass);
  }

  // Two failures are taken for one where a departure explains both, or where one's trigger holds
  // of the other's smallest case. What both need is then the trigger.
  const Failure& keep(Failure failure) {
    const Facts facts = Facts::of(failure.smallest, declaration_);
    for (Failure& earlier : failures_) {
      if (!failure.trigger || !earlier.trigger) break;
      const Excuse departure{{Outcome::kFail}, {}, excuse_for(earlier).under};
      const bool is_explained =
          !departure.under.empty() && departure.covers(failure.smallest, failure.replies,
                                                       failure.verdict.outcome, declaration_);
      const bool is_alike = departure.under.empty() &&
                            failure.verdict.outcome == earlier.verdict.outcome &&
                            failure.verdict.cause == earlier.verdict.cause &&
                            all_hold(*failure.trigger, Facts::of(earlier.smallest, declaration_));
      if (!is_explained && !is_alike) continue;
      if (is_alike) {
        diagnose(failure, check_, backend_, declaration_, options_, shapes_);
        return earlier = std::move(failure);
      }
      earlier.trigger = narrowed_to(*earlier.trigger, facts);
      std::erase_if(*earlier.trigger, [&](const Condition& condition) {
        return !condition.is_size() && std::ranges::count(*failure.trigger, condition) == 0;
      });
      return earlier;
    }
    diagnose(failure, check_, backend_, declaration_, options_, shapes_);
    return failures_.emplace_back(std::move(failure));
  }

  const Check& check_;
  Backend& backend_;
  const Declaration& declaration_;
  const SearchOptions& options_;
  ShapeBudget shapes_;
  CaseSource source_;
  builder::PairTally pairs_;
  CheckResult result_;
  std::vector<Failure> failures_;
  // Excuses whose further cases are not sent, as they would hang or be covered whatever they gave.
  std::vector<const Excuse*> settled_;
  int isolations_ = 0;
  bool is_in_stand_in_ = false;
  bool is_over_ = false;
};

}  // namespace

CheckResult run_check(const Check& check, Backend& backend, const Declaration& declaration,
                      const SearchOptions& options) {
  return Search(check, backend, declaration, options).run();
}

}  // namespace opconform
