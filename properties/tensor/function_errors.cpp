#include "properties/tensor/function_errors.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "reference/enclosure/positions.hpp"
#include "reference/signature.hpp"

namespace opconform::tensor {

namespace {

// A narrower type gets its share of the arithmetic's budget, and then its own rounding.
double budget_in(DType real, Function function, const Contract& contract) {
  if (is_composite(function)) return 0;
  const int spare = Arithmetic(real, contract).compute.precision - format_of(real).precision;
  const double last_rounding = contract.rounding == Contract::Rounding::kNearest ? 0.5 : 1;
  return std::ldexp(contract.budget_of(function).ulps, -spare) + (spare > 0 ? last_rounding : 0);
}

// Overflow, special values and what may be flushed have no error in units of the last place.
FunctionErrors errors_of(const Signature& signature, const Call& call, const Tensor& output,
                         const Contract& contract, bool conforms) {
  const Format& format = format_of(output.dtype());
  const double flushed = flush_threshold(output.dtype(), contract);
  Evaluator estimate = Evaluator::estimate();
  const std::vector<Wide> truths =
      signature.formula(estimate, call, contract.index_type())[0].centres<Wide>();
  std::vector<std::vector<double>> inputs;
  for (const Argument& argument : call.args) {
    if (const auto* tensor = std::get_if<Tensor>(&argument.value)) {
      inputs.push_back(
          (tensor->size() == output.size() ? *tensor : broadcast_to(*tensor, output.shape()))
              .reals());
    }
  }
  FunctionErrors errors{{}, budget_in(output.dtype(), *signature.function, contract)};
  const std::vector<double> results = output.reals();
  for (size_t flat = 0; flat < results.size(); ++flat) {
    const auto truth = static_cast<double>(std::abs(truths[flat]));
    const auto is_plain = [&](const std::vector<double>& input) {
      return std::isfinite(input[flat]) && (input[flat] == 0 || std::abs(input[flat]) >= flushed);
    };
    if (!(truth < format.largest) || truth < flushed || !std::isfinite(results[flat]) ||
        !std::ranges::all_of(inputs, is_plain))
      continue;
    // A composite is zero where a function within it overflows.
    if (conforms && results[flat] == 0 && is_composite(*signature.function)) continue;
    const Wide error = std::abs(results[flat] - truths[flat]);
    const int exponent = exponent_of(std::max(truth, format.smallest_normal));
    const auto ulps =
        static_cast<double>(std::min<Wide>(shifted(error, format.precision - 1 - exponent), 1e300));
    FunctionErrors::Worst& worst = errors.by_binade[FunctionErrors::binade_of(inputs[0][flat])];
    worst.absolute = std::max(
        worst.absolute, static_cast<double>(error) - shifted(1.0, exponent - format.precision));
    if (ulps <= worst.ulps && !worst.inputs.empty()) continue;
    worst = {ulps, worst.absolute};
    for (const std::vector<double>& input : inputs) worst.inputs.push_back(input[flat]);
  }
  return errors;
}

}  // namespace

decltype(Op::judge) judge_with_errors(const Op& op) {
  return [signature = op.signature, judge = op.judge](const Call& call,
                                                      const std::vector<Tensor>& outputs,
                                                      const Contract& contract, Tier tier) {
    Verdict verdict = judge(call, outputs, contract, tier);
    if (!verdict.failed() || verdict.cause == "value")
      verdict.errors = errors_of(*signature, call, outputs[0], contract, !verdict.failed());
    const FunctionErrors& errors = verdict.errors;
    if (verdict.failed() && !errors.by_binade.empty() && errors.is_inaccuracy(outputs[0].dtype())) {
      verdict.lines.push_back(
          fmt::format("the largest error is {:.3g} units in the last place; `opconform probe --op "
                      "{}` measures a budget",
                      errors.worst().ulps, call.op));
    }
    return verdict;
  };
}

}  // namespace opconform::tensor
