#include "harness/selftest/trial.hpp"

#include <algorithm>
#include <chrono>
#include <map>
#include <mutex>

#include "harness/run/plan.hpp"
#include "properties/baselines/baselines.hpp"
#include "properties/search/search.hpp"

namespace opconform::selftest {
namespace {

// Computes in float64, and rounds each result once.
// The ops of set 2 have their plain form for that.
const char* trusted_beside(const Variant& variant) {
  return op_named(variant.ops.at(0)).opset == 1 ? "wide" : "plain_tensor_ops";
}

// About how many elements a check sends in all, from its middle case.
int64_t estimated_cost(const Check& check, const Declaration& declaration) {
  static std::mutex mutex;
  static std::map<std::string, int64_t> costs;
  const std::string key = check.name() + declaration.to_json() + std::to_string(check.count);
  const std::lock_guard lock(mutex);
  const auto [entry, is_new] = costs.try_emplace(key);
  if (is_new && check.count > 0) {
    entry->second = check.count * case_size(generate_case(check, kDefaultSeed, check.count / 2));
  }
  return entry->second;
}

// Cheap checks first. Goldens go last, as they hold some of these very faults' inputs, and would
// hide a hole in a generator.
std::vector<Check> checks_of(const Variant& variant, const BackendInfo& backend,
                             const SelftestOptions& options) {
  std::multimap<std::pair<bool, int64_t>, Check> by_cost;
  const Selection selection{.ops = variant.ops,
                            .dtypes = variant.dtypes,
                            .effort = options.effort,
                            .opset = options.opset};
  for (Check& check : plan_checks(backend, backend.declaration, selection, installed_goldens())) {
    const std::pair order(check.kind.name.starts_with("golden"),
                          variant.faulty ? estimated_cost(check, backend.declaration) : 0);
    by_cost.emplace(order, std::move(check));
  }
  std::vector<Check> checks;
  for (auto& [order, check] : by_cost) checks.push_back(std::move(check));
  return checks;
}

Trial run_gate_on(const Variant& variant, uint64_t seed, const SelftestOptions& options) {
  const auto start = std::chrono::steady_clock::now();
  Worker worker(backend_of(variant.name));
  const BackendInfo backend = worker.info();
  Trial trial{seed};
  for (const Check& check : checks_of(variant, backend, options)) {
    const CheckResult result =
        run_check(check, worker, backend.declaration,
                  {.seed = seed, .shrink = options.shrink, .diagnosis = Diagnosis::kOfCase});
    trial.cases += result.cases;
    if (result.outcome == Outcome::kUnsupported) {
      throw std::logic_error(variant.name + " does not support " + check.name() + ": " +
                             result.note);
    }
    if (!result.failure) continue;
    trial.rejection = {check.name(), result.cases, case_size(result.failure->smallest),
                       describe(*result.failure)};
    break;
  }
  trial.seconds = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
  return trial;
}

bool upstream_rejects(const Variant& variant, Backend& trusted) {
  static const std::vector<UpstreamTest> tests = upstream_tests();
  Worker worker(backend_of(variant.name));
  return std::ranges::any_of(tests, [&](const UpstreamTest& test) {
    if (std::ranges::count(variant.ops, test.call.op) == 0) return false;
    const Call call = fitted_to(test.call, worker.info().declaration.contract_of(test.call));
    const Reply reply = worker.call(call);
    return reply.status != Reply::Status::kAnswered ||
           !test.accepts(reply.outputs, trusted.call(call).outputs);
  });
}

bool assert_close_rejects(const Variant& variant, Backend& trusted,
                          const SelftestOptions& options) {
  Worker worker(backend_of(variant.name));
  for (const Check& check : checks_of(variant, worker.info(), options)) {
    for (int index = 0; index < check.count; ++index) {
      for (const Call& call : generate_case(check, options.seed, index).calls) {
        if (!passes_assert_close(call, worker.call(call), trusted.call(call))) return true;
      }
    }
  }
  return false;
}

}  // namespace

Score score(const Variant& variant, const SelftestOptions& options) {
  Score result{variant};
  for (int i = 0; i < options.seeds; ++i) {
    result.trials.push_back(run_gate_on(variant, options.seed + i, options));
  }
  if (options.baselines) {
    Worker trusted(backend_of(trusted_beside(variant)));
    result.baselines = {upstream_rejects(variant, trusted),
                        assert_close_rejects(variant, trusted, options)};
  }
  return result;
}

}  // namespace opconform::selftest
