// Measures the functions' errors, and finds the budgets that admit them.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "properties/generate/check.hpp"
#include "properties/judge/judge.hpp"
#include "properties/probe/probe.hpp"
#include "reference/signature.hpp"

namespace opconform::probe {

namespace {

// A sample misses the worst input, so a figure is rounded up: to 1, 2 or 5 times a power of ten.
std::string rounded_up(double figure) {
  const int exponent = static_cast<int>(std::floor(std::log10(figure)));
  const double leading = 1.25 * figure / std::pow(10, exponent);
  const int digits = leading <= 2 ? 2 : leading <= 5 ? 5 : leading <= 10 ? 10 : 20;
  return fmt::format("{}", std::stod(fmt::format("{}e{}", digits, exponent)));
}

struct Sweep {
  FunctionErrors errors;
  int failures = 0;
};

// The densest sweep short of `large`. A flush is no inaccuracy, and is left to its own key.
Sweep sweep(Backend& backend, Setting setting, const Declaration& contract) {
  const Declaration flushing = contract.overridden_by({{"*", "subnormals", "flush"}});
  setting = under(setting, flushing);
  setting.effort = setting.effort == Effort::kQuick ? Effort::kStandard : Effort::kDeep;
  const std::vector<Check> checks = checks_for(setting);
  const Check& check =
      *std::ranges::find(checks, "sweep", [](const Check& one) { return one.kind.name; });
  Sweep result;
  for (int index = 0; index < check.count; ++index) {
    const Case test = generate_case(check, kDefaultSeed, index);
    const Verdict verdict = judge(test, run_case(test, backend), flushing, Oracle::kAuto);
    result.errors.merge(verdict.errors);
    result.failures += verdict.failed() ? 1 : 0;
  }
  return result;
}

// A budget in places if some hundreds will do. Otherwise an absolute one wherever that is small,
// and one in places for what it leaves.
Budget fitted_to(const FunctionErrors& errors, DType real, const Contract& contract) {
  constexpr double kFewPlaces = 256;
  const int precision = format_of(real).precision;
  // A budget counts places of the arithmetic, before the rounding to a narrower type.
  const int spare = Arithmetic(real, contract).compute.precision - precision;
  const auto places = [=](const FunctionErrors::Worst& error) {
    return spare > 0 ? std::ldexp(error.ulps - 0.5, spare) : error.ulps;
  };
  Budget budget;
  for (const auto& [binade, error] : errors.by_binade) {
    if (places(error) > kFewPlaces && error.absolute <= std::ldexp(1, -precision / 2)) {
      budget.absolute = std::max(budget.absolute, error.absolute);
    }
  }
  for (const auto& [binade, error] : errors.by_binade) {
    if (budget.absolute == 0 || error.absolute > budget.absolute)
      budget.ulps = std::max(budget.ulps, places(error));
  }
  return budget;
}

}  // namespace

std::vector<Finding> measure_budget(Backend& backend, const Setting& setting,
                                    const Declaration& contract) {
  const std::shared_ptr<const Signature>& signature = setting.op->signature;
  if (!signature || !signature->function) return {};
  const Sweep result = sweep(backend, setting, contract);
  if (result.errors.by_binade.empty()) return {};
  const FunctionErrors::Worst& worst = result.errors.worst();
  const std::string key = fmt::format("functions.{}.", row_of(*signature->function).name);
  const Finding seen{setting.op->name,
                     setting.dtype,
                     key + "ulps",
                     "",
                     fmt::format("the error reaches {:.3g} units in the last place, at {}",
                                 worst.ulps, fmt::join(worst.inputs, ", ")),
                     fmt::format("{:.3g} ulps", worst.ulps)};
  if (result.failures == 0 || !result.errors.is_inaccuracy(setting.dtype)) return {seen};
  const Contract held = under(setting, contract).contract;
  const Budget budget = fitted_to(result.errors, setting.dtype, held);
  std::vector<Finding> findings{seen};
  Declaration widened = contract;
  const auto need = [&](const char* measure, double figure) {
    Finding& finding = findings.emplace_back(seen);
    finding.key = key + measure;
    finding.value = rounded_up(figure);
    widened.rules.push_back({"*", finding.key, finding.value, setting.dtype});
  };
  if (budget.ulps > std::max(held.budget_of(*signature->function).ulps, 0.5))
    need("ulps", budget.ulps);
  if (budget.absolute > 0) need("absolute", budget.absolute);
  // What is wrong may be a special value, which no budget mends.
  if (sweep(backend, setting, widened).failures >= result.failures) return {seen};
  return findings;
}

}  // namespace opconform::probe
