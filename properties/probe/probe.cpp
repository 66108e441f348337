#include "properties/probe/probe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "properties/probe/experiments.hpp"
#include "properties/search/search.hpp"

namespace opconform::probe {
namespace {

struct Experiment {
  const char* key;
  Sighting (*observe)(const Bench&);
};

// Each may rely on what those before it have found.
constexpr std::array<Experiment, 11> kExperiments{{{"index", observe_index},
                                                   {"accumulate", observe_accumulate},
                                                   {"rounding", observe_rounding},
                                                   {"subnormals", observe_subnormals},
                                                   {"overflow", observe_overflow},
                                                   {"operands", observe_operands},
                                                   {"arithmetic", observe_arithmetic},
                                                   {"convert", observe_convert},
                                                   {"uniform_interval", observe_uniform_interval},
                                                   {"seed_bits", observe_seed_bits},
                                                   {"deterministic", observe_determinism}}};

Setting under(Setting setting, const Declaration& declaration, Effort effort) {
  setting.contract = declaration.contract_for(setting.op->name);
  setting.effort = effort;
  if (setting.op->dtypes.empty()) setting.dtype = setting.contract.index_type();
  return setting;
}

void run_experiment(const Experiment& experiment, Backend& backend,
                    const std::vector<Setting>& settings, std::vector<Finding>& findings) {
  const Declaration so_far = contract_from(findings);
  const bool is_index = experiment.observe == observe_index;
  for (const Setting& setting : settings) {
    // An op has one index type, and every other key is about real numbers.
    const bool is_done = !findings.empty() && findings.back().op == setting.op->name;
    if (is_index ? is_done : !is_real(setting.dtype)) continue;
    Sighting seen;
    try {
      seen = experiment.observe({backend, under(setting, so_far, Effort::kStandard)});
    } catch (const NoAnswer& reason) {
      seen = Observation{"", reason.what()};
    }
    if (!seen) continue;
    findings.push_back({setting.op->name, setting.dtype, experiment.key, seen->value,
                        seen->evidence, seen->measure});
  }
}

// Runs the gate under the contract found so far, for whatever no experiment reaches.
class Confirmation {
 public:
  Confirmation(Backend& backend, Result& result) : backend_(backend), result_(result) {}

  void confirm(const Setting& setting) {
    const Result before = result_;
    has_fault_ = false;
    run_checks(setting);
    has_fault_ = result_.unexplained.size() > before.unexplained.size();
    if (!has_fault_ || flushes_in(result_) == flushes_in(before)) return;
    result_ = before;
    run_checks(setting);
  }

 private:
  static constexpr size_t kMostDepartures = 2;

  static int64_t flushes_in(const Result& result) {
    return std::ranges::count(result.findings, "subnormals", &Finding::key);
  }

  void run_checks(const Setting& setting) {
    for (const Check& check : checks_for(under(setting, result_.contract, setting.effort))) {
      if (!passes(check, {})) result_.unexplained.push_back(check.name());
    }
  }

  Declaration weakened_by(const std::vector<Finding>& departures) const {
    Declaration contract = result_.contract;
    for (const Finding& departure : departures) {
      contract.rules.push_back({departure.op, departure.key, departure.value});
    }
    return contract;
  }

  // Departures are kept only if the whole check passes under them.
  bool passes(Check check, const std::vector<Finding>& departures) {
    const Declaration contract = weakened_by(departures);
    check.setting = under(check.setting, contract, check.setting.effort);
    const bool applies = !check.kind.applies || check.kind.applies(check.setting);
    const auto failure = applies ? run_check(check, backend_, contract,
                                             {.shrink = false, .diagnosis = Diagnosis::kNone})
                                       .failure
                                 : std::nullopt;
    if (!failure) {
      result_.contract = contract;
      result_.findings.insert(result_.findings.end(), departures.begin(), departures.end());
      return true;
    }
    if (departures.size() == kMostDepartures) return false;
    return std::ranges::any_of(candidates_for(check), [&](const Finding& candidate) {
      std::vector<Finding> more = departures;
      more.push_back(candidate);
      return !judge(failure->smallest, failure->replies, weakened_by(more), Oracle::kAuto)
                  .failed() &&
             passes(check, more);
    });
  }

  // A wider rounding admits almost any small error, so it never overrules its own experiment.
  // Nor does a flush in an op with a fault, since a subnormal term that is lost looks like one.
  bool is_settled(const std::string& op, std::string_view key) const {
    const bool is_suspect = key == "rounding" || (key == "subnormals" && has_fault_);
    return is_suspect && std::ranges::any_of(result_.findings, [&](const Finding& finding) {
             return finding.op == op && finding.key == key && !finding.value.empty();
           });
  }

  std::vector<Finding> candidates_for(const Check& check) const {
    const Setting& setting = check.setting;
    std::vector<Finding> candidates;
    for (const auto& [name, values, weakens] : contract_keys()) {
      if (!weakens || is_settled(setting.op->name, name)) continue;
      const std::string key(name);
      const std::string held(setting.contract.get(key));
      for (const std::string_view value : values) {
        if (value == held || weaker_of(key, held, std::string(value)) != value) continue;
        candidates.push_back({setting.op->name, setting.dtype, key, std::string(value),
                              fmt::format("the check {} fails without it", check.name())});
      }
    }
    // Those that admit the most small errors come last.
    for (const char* broad : {"operands", "arithmetic", "accumulate", "rounding"}) {
      std::stable_partition(candidates.begin(), candidates.end(),
                            [&](const Finding& one) { return one.key != broad; });
    }
    return candidates;
  }

  Backend& backend_;
  Result& result_;
  bool has_fault_ = false;  // in the setting that is being confirmed
};

}  // namespace

Result probe_backend(Backend& backend, const std::vector<Setting>& settings) {
  Result result;
  for (const Experiment& experiment : kExperiments) {
    run_experiment(experiment, backend, settings, result.findings);
  }
  result.contract = contract_from(result.findings);
  Confirmation confirmation(backend, result);
  for (const Setting& setting : settings) confirmation.confirm(setting);
  return result;
}

}  // namespace opconform::probe
