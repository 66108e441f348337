#include "properties/explain/diagnosis.hpp"

#include <algorithm>
#include <functional>

#include "properties/explain/departures.hpp"

namespace opconform {
namespace {

// Each costs as much as the check would if it passed.
constexpr int kMostReruns = 4;

// Those of the narrowest breadth that `holds` accepts, and of each key the first value.
std::vector<std::string> narrowest(const std::vector<Departure>& departures,
                                   const std::function<bool(const Departure&)>& holds) {
  std::vector<std::string> names;
  const Departure* last = nullptr;
  for (const Departure& departure : departures) {
    if (last != nullptr && departure.breadth != last->breadth) break;
    if (last != nullptr && departure.rules[0].key == last->rules[0].key) continue;
    if (!departure.explains || !holds(departure)) continue;
    names.push_back(departure.text());
    last = &departure;
  }
  return names;
}

// Passes calls on for as long as their shapes fit the budget.
class Rationed : public Backend {
 public:
  Rationed(Backend& backend, ShapeBudget& shapes) : backend_(backend), shapes_(shapes) {}

  Reply call(const Call& call) override {
    is_spent_ = is_spent_ || !shapes_.spend({{call}});
    return is_spent_ ? Reply{Reply::Status::kUnsupported} : backend_.call(call);
  }
  void reset() override { backend_.reset(); }
  bool is_spent() const { return is_spent_; }

 private:
  Backend& backend_;
  ShapeBudget& shapes_;
  bool is_spent_ = false;
};

// Runs the check under one departure after another.
class Reruns {
 public:
  Reruns(const Check& check, Backend& backend, const Declaration& declaration,
         const SearchOptions& options, ShapeBudget& shapes)
      : check_(check), backend_(backend, shapes), declaration_(declaration), options_(options) {}

  bool passes(const Departure& departure) {
    const Declaration weaker = declaration_.overridden_by(departure.rules);
    if (is_refuted(weaker) || is_cut_short_ || reruns_++ >= kMostReruns) return false;
    SearchOptions options = options_;
    options.shrink = options.restarts_if_stuck = false;
    options.observe = {};
    options.diagnosis = Diagnosis::kNone;
    options.cancelled = [&] {
      return backend_.is_spent() || (options_.cancelled && options_.cancelled());
    };
    CheckResult result = run_check(check_under(check_, weaker), backend_, weaker, options);
    if (result.failure) {
      counterexamples_.push_back(std::move(*result.failure));
      return false;
    }
    is_cut_short_ = options.cancelled() || result.outcome == Outcome::kUnsupported;
    return !is_cut_short_;
  }

  // Whether a case of an earlier rerun fails under it, which spares another.
  bool is_refuted(const Declaration& weaker) const {
    return std::ranges::any_of(counterexamples_, [&](const Failure& failure) {
      return judge(failure.smallest, failure.replies, weaker, Oracle::kAuto).failed();
    });
  }

  bool is_cut_short() const { return is_cut_short_; }

 private:
  const Check& check_;
  Rationed backend_;
  const Declaration& declaration_;
  const SearchOptions& options_;
  std::vector<Failure> counterexamples_;
  int reruns_ = 0;
  bool is_cut_short_ = false;
};

}  // namespace

std::vector<std::string> conforming_departures(const Case& test, const std::vector<Reply>& replies,
                                               const Declaration& declaration) {
  return narrowest(departures_admitting(test, replies, declaration),
                   [](const Departure& one) { return one.breadth != Breadth::kFewerCases; });
}

void diagnose(Failure& failure, const Check& check, Backend& backend,
              const Declaration& declaration, const SearchOptions& options, ShapeBudget& shapes) {
  if (options.diagnosis == Diagnosis::kNone || failure.verdict.outcome != Outcome::kFail) return;
  const std::vector<Departure> departures =
      departures_admitting(failure.smallest, failure.replies, declaration);
  Reruns reruns(check, backend, declaration, options, shapes);
  if (options.diagnosis == Diagnosis::kOfCheck) {
    failure.conforms_under =
        narrowest(departures, [&](const Departure& departure) { return reruns.passes(departure); });
    failure.check_would_pass = !failure.conforms_under.empty();
    if (failure.check_would_pass || !reruns.is_cut_short()) return;
  }
  failure.conforms_under = narrowest(departures, [&](const Departure& departure) {
    return departure.breadth != Breadth::kFewerCases &&
           !reruns.is_refuted(declaration.overridden_by(departure.rules));
  });
}

Check check_under(const Check& check, const Declaration& declaration) {
  Check changed = check;
  Setting& setting = changed.setting;
  const bool has_data = !setting.op->dtypes.empty();
  setting.contract = has_data ? declaration.contract_for(setting.op->name, setting.dtype)
                              : declaration.contract_for(setting.op->name);
  if (!has_data) setting.dtype = setting.contract.index_type();
  if (changed.kind.applies && !changed.kind.applies(setting)) return check;
  if (!changed.kind.count) return changed;
  for (const Check& planned : checks_for(setting)) {
    if (planned.kind.name == check.kind.name) changed.count = planned.count;
  }
  return changed;
}

std::string diagnosis_line(const Failure& failure) {
  const char* lead =
      failure.check_would_pass ? "this would conform under " : "this case would conform under ";
  std::string line;
  for (const std::string& departure : failure.conforms_under) {
    line += (line.empty() ? lead : ", or under ") + departure;
  }
  return line;
}

}  // namespace opconform
