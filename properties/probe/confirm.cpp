// Runs the gate under the contract found so far, and weakens it only where it must.
#include <algorithm>

#include "properties/explain/departures.hpp"
#include "properties/explain/diagnosis.hpp"
#include "properties/probe/probe.hpp"

namespace opconform::probe {
namespace {

constexpr int kMostDepartures = 2;  // for one check
constexpr int kMostReruns = 12;     // of one check

class Confirmation {
 public:
  Confirmation(Backend& backend, const Declaration& contract,
               const std::vector<Finding>& experiments, int max_shapes)
      : backend_(backend), base_(contract), experiments_(experiments), max_shapes_(max_shapes) {}

  void run(const Setting& setting) {
    std::vector<Check> failing;
    for (const Check& check : checks_for(under(setting, contract()))) {
      (mends(check, false) ? passing_ : failing).push_back(check);
    }
    // A lost term can look like a flush, or like a rounding. So a departure that goes against an
    // experiment is believed only if it leaves no fault.
    const auto before = std::ssize(needs_);
    if (std::ranges::all_of(failing, [&](const Check& check) { return mends(check, true); })) {
      passing_.insert(passing_.end(), failing.begin(), failing.end());
      return;
    }
    needs_.erase(needs_.begin() + before, needs_.end());
    for (const Check& check : failing) unexplained_.push_back(check.name());
  }

  // A later departure may admit all that an earlier one was taken up for.
  void drop_needless() {
    for (int64_t i = 0; needs_.size() > 1 && i < std::ssize(needs_);) {
      const Need need = needs_[i];
      needs_.erase(needs_.begin() + i);
      if (fails(need.witness) ||
          std::ranges::any_of(passing_, [&](const Check& one) { return !!failure_of(one); })) {
        needs_.insert(needs_.begin() + i++, need);
      }
    }
  }

  Result result() const {
    Result result{.unexplained = unexplained_};
    for (const Need& need : needs_) {
      const auto& [setting, kind, count] = need.check;
      for (const Declaration::Rule& rule : need.rules) {
        result.findings.push_back({setting.op->name, setting.dtype, rule.key, rule.value,
                                   "the check " + need.check.name() + " fails without it"});
        const bool is_typed = differs_by_type(rule.key) && !setting.op->dtypes.empty();
        result.contract.rules.push_back({setting.op->name, rule.key, rule.value,
                                         is_typed ? std::optional(setting.dtype) : std::nullopt});
      }
    }
    return result;
  }

 private:
  struct Need {
    std::vector<Declaration::Rule> rules;
    Check check;
    Failure witness;
  };

  Declaration contract() const { return base_.overridden_by(result().contract.rules); }

  bool fails(const Failure& failure) const {
    return judge(failure.smallest, failure.replies, contract(), Oracle::kAuto).failed();
  }

  std::optional<Failure> failure_of(const Check& check) const {
    return run_check(check_under(check, contract()), backend_, contract(),
                     {.max_shapes = max_shapes_, .shrink = false, .diagnosis = Diagnosis::kNone})
        .failure;
  }

  bool mends(const Check& check, bool may_overrule) {
    reruns_ = 0;
    may_overrule_ = may_overrule;
    return passes(check, kMostDepartures);
  }

  // Departures are kept only if the whole check passes under them.
  bool passes(const Check& check, int departures_left) {
    const std::optional<Failure> failure = failure_of(check);
    if (!failure) return true;
    if (departures_left == 0 || failure->verdict.outcome != Outcome::kFail) return false;
    for (const Departure& departure :
         departures_admitting(failure->smallest, failure->replies, contract())) {
      if (!is_credible(departure, check.setting) || ++reruns_ > kMostReruns) continue;
      needs_.push_back({departure.rules, check, *failure});
      if (passes(check, departures_left - 1)) return true;
      needs_.pop_back();
    }
    return false;
  }

  // A broad departure admits almost any small error, so it must not go against the experiments.
  bool is_credible(const Departure& departure, const Setting& setting) const {
    const Declaration::Rule& rule = departure.rules.back();
    bool is_seen_anywhere = false;
    bool is_seen = false;
    bool is_tested = false;
    for (const Finding& finding : experiments_) {
      if (finding.key != rule.key || finding.value.empty()) continue;
      is_seen_anywhere = is_seen_anywhere || finding.value == rule.value;
      if ((finding.op == setting.op->name || rule.key == "subnormals") &&
          (finding.dtype == setting.dtype || !is_real(setting.dtype))) {
        is_tested = true;
        is_seen = is_seen || admits(rule.key, finding.value, rule.value);
      }
    }
    if (!contract_key_named(rule.key).weakens || is_seen) return true;
    if (rule.value == "float16" || rule.value == "any") return is_seen_anywhere;
    if (!is_tested) return departure.explains || departure.breadth <= Breadth::kLastPlaces;
    if (!may_overrule_) return false;
    if (rule.key == "subnormals") return departure.breadth == Breadth::kShownFlush;
    // Partial sums may be narrowed only in long calls, whose bounds are then too wide to explain.
    return rule.key != "rounding" && rule.key != "mean" &&
           (departure.explains || rule.value == "storage");
  }

  Backend& backend_;
  const Declaration& base_;
  const std::vector<Finding>& experiments_;
  int max_shapes_;
  std::vector<Need> needs_;
  std::vector<Check> passing_;
  std::vector<std::string> unexplained_;
  int reruns_ = 0;
  bool may_overrule_ = false;
};

}  // namespace

Result confirm(Backend& backend, const std::vector<Setting>& settings, const Declaration& contract,
               const std::vector<Finding>& experiments, int max_shapes) {
  Confirmation confirmation(backend, contract, experiments, max_shapes);
  for (const Setting& setting : settings) confirmation.run(setting);
  confirmation.drop_needless();
  return confirmation.result();
}

}  // namespace opconform::probe
