#include "properties/probe/probe.hpp"

#include <algorithm>
#include <array>
#include <sstream>

#include "properties/probe/experiments.hpp"
#include "properties/search.hpp"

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
    for (const Check& check : checks_for(under(setting, result_.contract, Effort::kQuick))) {
      if (!passes(check, result_.contract, {})) result_.unexplained.push_back(check.name());
    }
  }

 private:
  static constexpr size_t kMostDepartures = 3;

  // Departures are kept only if the whole check passes under them, so a plain fault adds none.
  bool passes(Check check, const Declaration& contract, const std::vector<Finding>& departures) {
    check.setting = under(check.setting, contract, Effort::kQuick);
    const bool applies = !check.kind.applies || check.kind.applies(check.setting);
    const auto failure =
        applies ? run_check(check, backend_, contract, {.shrink = false}).failure : std::nullopt;
    if (!failure) {
      result_.contract = contract;
      result_.findings.insert(result_.findings.end(), departures.begin(), departures.end());
      return true;
    }
    if (departures.size() >= kMostDepartures) return false;
    return std::ranges::any_of(failure->conforms_under, [&](const std::string& explanation) {
      Declaration weaker = contract;
      std::vector<Finding> more = departures;
      for (const Finding& finding : findings_in(explanation, check)) {
        weaker.rules.push_back({finding.op, finding.key, finding.value});
        more.push_back(finding);
      }
      return passes(check, weaker, more);
    });
  }

  // From "key=value" or "key=value and key=value".
  static std::vector<Finding> findings_in(const std::string& explanation, const Check& check) {
    std::vector<Finding> findings;
    std::istringstream words(explanation);
    for (std::string word; words >> word;) {
      const size_t equals = word.find('=');
      if (equals == std::string::npos) continue;
      const std::string key = word.substr(0, equals);
      const std::string held(check.setting.contract.get(key));
      findings.push_back({check.setting.op->name, check.setting.dtype, key,
                          weaker_of(key, held, word.substr(equals + 1)),
                          "the check " + check.name() + " fails without it"});
    }
    return findings;
  }

  Backend& backend_;
  Result& result_;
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
