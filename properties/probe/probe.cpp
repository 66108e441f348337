#include "properties/probe/probe.hpp"

#include <algorithm>
#include <array>
#include <atomic>
#include <future>

#include "properties/judge/judge.hpp"
#include "properties/probe/experiments.hpp"
#include "reference/signature.hpp"

namespace opconform::probe {
namespace {

struct Experiment {
  const char* key;
  Sighting (*observe)(const Bench&);
  bool shows_in_one_call = true;
};

// Each may rely on what those before it have found.
constexpr auto kExperiments =
    std::to_array<Experiment>({{"index", observe_index, false},
                               {"mean", observe_mean},
                               {"accumulate", observe_accumulate},
                               {"adder", observe_adder},
                               {"rounding", observe_rounding},
                               {"subnormals", observe_subnormals},
                               {"overflow", observe_overflow},
                               {"operands", observe_operands},
                               {"arithmetic", observe_arithmetic},
                               {"convert", observe_convert},
                               {"summation", observe_summation, false},
                               {"uniform_interval", observe_uniform_interval},
                               {"seed_bits", observe_seed_bits, false},
                               {"deterministic", observe_determinism, false}});

using Log = std::vector<std::pair<Call, Reply>>;

struct Recorder : Backend {
  explicit Recorder(Backend& backend) : backend(backend) {}
  Reply call(const Call& call) override {
    return log.emplace_back(call, backend.call(call)).second;
  }
  void reset() override { backend.reset(); }

  Backend& backend;
  Log log;
};

// The settings of one op, and what the gate made of them.
struct Part {
  std::vector<Setting> settings;
  std::vector<Contract> confirmed_from;
  Result result;
};

class Probe {
 public:
  Probe(const std::vector<Setting>& settings, const Options& options) : options_(options) {
    for (const Setting& setting : settings) {
      if (parts_.empty() || parts_.back().settings[0].op != setting.op) parts_.emplace_back();
      parts_.back().settings.push_back(setting);
    }
  }

  void run(const Experiment& experiment, Backend& backend) {
    const Declaration so_far = contract_from(findings_);
    const bool is_index = experiment.observe == observe_index;
    for (const Part& part : parts_) {
      for (Setting setting : part.settings) {
        if (!is_index && !is_real(setting.dtype)) continue;
        setting.effort = Effort::kStandard;
        Recorder recorder(backend);
        Sighting seen;
        try {
          seen = experiment.observe({recorder, under(setting, so_far), options_.max_shapes});
        } catch (const NoAnswer& reason) {
          seen = Observation{"", reason.what()};
        }
        if (!seen) continue;
        findings_.push_back({setting.op->name, setting.dtype, experiment.key, seen->value,
                             seen->evidence, seen->measure});
        const bool is_doubted =
            experiment.shows_in_one_call && findings_.back().departs_from_ieee();
        logs_.push_back(is_doubted ? std::move(recorder.log) : Log{});
        // An op has one index type.
        if (is_index) break;
      }
    }
  }

  // A composite comes after the functions that it is made of, whose budgets may account for it.
  void measure_budgets(Backend& backend) {
    for (const Part& part : parts_) {
      for (const Setting& setting : part.settings) {
        std::ranges::move(measure_budget(backend, setting, base()), std::back_inserter(findings_));
      }
    }
    logs_.resize(findings_.size());
  }

  // One departure can look like another, as float16 arithmetic looks like a flush of float32. A
  // finding is not needed if its experiment's calls conform as well without it.
  bool drop_needless() {
    bool has_dropped = false;
    for (size_t i = findings_.size(); i-- > 0;) {
      Finding& finding = findings_[i];
      if (logs_[i].empty() || !finding.is_needed) continue;
      const Declaration found = result().contract;
      const auto fails_under = [&](const auto& entry, std::string_view value) {
        const Declaration contract = found.overridden_by({{"*", finding.key, std::string(value)}});
        return judge({{entry.first}}, {entry.second}, contract, Oracle::kAuto).failed();
      };
      finding.is_needed = std::ranges::any_of(logs_[i], [&](const auto& entry) {
        return fails_under(entry, Contract{}.get(finding.key)) &&
               !fails_under(entry, finding.value);
      });
      has_dropped = has_dropped || !finding.is_needed;
    }
    return has_dropped;
  }

  // Each op whose contract has changed, on the next worker that is free.
  void confirm_on(const std::vector<Backend*>& workers) {
    const Declaration contract = base();
    std::atomic<size_t> next = 0;
    const auto work = [&](Backend* backend) {
      for (size_t i = next++; i < parts_.size(); i = next++) {
        Part& part = parts_[i];
        std::vector<Contract> from;
        for (const Setting& one : part.settings) from.push_back(under(one, contract).contract);
        if (from == part.confirmed_from) continue;
        part.confirmed_from = from;
        part.result = confirm(*backend, part.settings, contract, findings_, options_.max_shapes);
      }
    };
    std::vector<std::future<void>> runs;
    for (Backend* backend : workers) runs.push_back(std::async(std::launch::async, work, backend));
    for (std::future<void>& run : runs) run.get();
  }

  Result result() const {
    Result all{findings_, base()};
    for (const Part& part : parts_) {
      const auto& [findings, further, unexplained] = part.result;
      const Declaration confirmed = all.contract.overridden_by(further.rules);
      for (const Declaration::Rule& rule : further.rules) {
        if (!admits(rule.key, all.contract.contract_for(rule.ops, rule.dtype).get(rule.key),
                    rule.value) ||
            !rule.dtype) {
          all.contract = all.contract.overridden_by({{rule.ops, rule.key, rule.value}});
        }
        if (!rule.dtype) continue;
        std::vector<Finding> by_type;
        for (const Setting& one : part.settings) {
          by_type.push_back({rule.ops, one.dtype, rule.key,
                             std::string(under(one, confirmed).contract.get(rule.key))});
        }
        add_rules(all.contract, rule.ops, rule.key, by_type);
      }
      all.findings.insert(all.findings.end(), findings.begin(), findings.end());
      all.unexplained.insert(all.unexplained.end(), unexplained.begin(), unexplained.end());
    }
    return all;
  }

 private:
  Declaration base() const {
    Declaration contract = contract_from(findings_).overridden_by(options_.asked.rules);
    for (const Finding& one : findings_) {
      if (one.value.empty()) continue;
      // A function's budget holds within other ops too, and a composite's in its own alone.
      if (is_budget_key(one.key)) {
        const bool is_own = is_composite(*op_named(one.op).signature->function);
        contract.rules.push_back({is_own ? one.op : "*", one.key, one.value, one.dtype});
      }
      if (contract_key_named(one.key).weakens) continue;
      // A promise that an experiment saw broken is withdrawn.
      if (!admits(one.key, one.value, contract.contract_for(one.op, one.dtype).get(one.key))) {
        contract.rules.push_back({one.op, one.key, one.value});
      }
    }
    return contract;
  }

  const Options& options_;
  std::vector<Part> parts_;
  std::vector<Finding> findings_;
  std::vector<Log> logs_;  // of each finding that another key might account for
};

}  // namespace

Setting under(Setting setting, const Declaration& declaration) {
  setting.contract = declaration.contract_for(setting.op->name, setting.dtype);
  if (setting.op->dtypes.empty()) setting.dtype = setting.contract.index_type();
  return setting;
}

Result probe_backend(const std::vector<Backend*>& workers, const std::vector<Setting>& settings,
                     const Options& options) {
  Probe probe(settings, options);
  for (const Experiment& experiment : kExperiments) probe.run(experiment, *workers.at(0));
  probe.drop_needless();
  probe.measure_budgets(*workers.at(0));
  do {
    probe.confirm_on(workers);
  } while (probe.drop_needless());
  return probe.result();
}

}  // namespace opconform::probe
