#include "properties/reduction/laws.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "properties/judge/judge.hpp"
#include "reference/errors.hpp"
#include "reference/reduction/reduction.hpp"

namespace opconform::reduction {
namespace {

constexpr const char* kReversal = "reduction_reversal";
constexpr const char* kScaling = "reduction_scaling";

Call reversed(Call call) {
  const std::vector<bool> reduced = reduced_axes(call);
  Tensor& x = call.tensor("x");
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    std::vector<int64_t> positions(x.extent(axis));
    std::iota(positions.rbegin(), positions.rend(), 0);
    if (reduced[axis]) x = x.take(axis, positions);
  }
  return call;
}

Tensor doubled(const Tensor& tensor) {
  std::vector<double> values = tensor.reals();
  for (double& value : values) value *= 2;
  return Tensor::of_reals(tensor.dtype(), tensor.shape(), values);
}

Call doubled(Call call) {
  if (!is_real(call.tensor("x").dtype())) throw UserError("only real terms can be doubled");
  call.at("x") = doubled(call.tensor("x"));
  return call;
}

bool is_order_free(Reducer reducer, DType input, const Contract& contract) {
  if (adds(reducer)) return reducer != Reducer::kMean && !is_real(input);
  return !is_real(input) || (flush_threshold(input, contract) == 0 &&
                             contract.overflow == Contract::Overflow::kInfinity);
}

// Addition never underflows, so short of overflow each of its roundings scales with the terms.
bool is_scale_free(Reducer reducer, DType input, const Contract& contract) {
  return adds(reducer) && reducer != Reducer::kMean && is_real(input) &&
         !Arithmetic(input, contract).narrowing && held_type(input, contract) == input &&
         !contract.nondeterministic && contract.subnormals == Contract::Subnormals::kKeep &&
         contract.rounding != Contract::Rounding::kStochastic;
}

// Rounding at most doubles a partial sum, and the law doubles it again.
bool is_far_from_overflow(const Reduction& reduction) {
  const auto magnitudes = fold<double>(*reduction.x, reduction.grouping, 0.0,
                                       [](double& sum, double term) { sum += std::abs(term); });
  const double limit = format_of(reduction.result).largest / 8;
  return std::ranges::all_of(magnitudes, [&](double magnitude) { return magnitude < limit; });
}

// The first call's reduction.
Reduction pair_of(const Case& test, Call (*partner)(Call), const Contract& contract) {
  Reduction reduction = reduction_of(test.calls[0], contract.index_type());
  if (test.calls.size() != 2 || test.calls[0].has("dtype") ||
      test.calls[1] != partner(test.calls[0])) {
    throw UserError(fmt::format("the calls are not a pair that {} relates", test.law));
  }
  return reduction;
}

Verdict expect_law(const Tensor& second, const Tensor& expected, std::string_view change) {
  const Verdict verdict = expect_equal("out", second, expected);
  if (!verdict.failed()) return verdict;
  return Verdict::failure("law", fmt::format("with the terms {}: {}", change, verdict.lines[0]));
}

Verdict judge_reversal(const Case& test, const std::vector<Reply>& replies,
                       const Contract& contract) {
  const Reduction reduction = pair_of(test, reversed, contract);
  if (!is_order_free(reduction.reducer, reduction.x->dtype(), contract)) {
    return {Outcome::kInconclusive};
  }
  return expect_law(replies[1].outputs[0], replies[0].outputs[0], "reversed");
}

Verdict judge_scaling(const Case& test, const std::vector<Reply>& replies,
                      const Contract& contract) {
  const Reduction reduction = pair_of(test, doubled, contract);
  if (!is_scale_free(reduction.reducer, reduction.x->dtype(), contract) ||
      !is_far_from_overflow(reduction)) {
    return {Outcome::kInconclusive};
  }
  return expect_law(replies[1].outputs[0], doubled(replies[0].outputs[0]), "doubled");
}

Generator pairs(CallGenerator generate, Call (*partner)(Call), const char* law) {
  return [generate = std::move(generate), partner, law](Draw& draw) {
    const Call call = generate(draw);
    return Case{{call, partner(call)}, law};
  };
}

auto where(bool (*holds)(Reducer, DType, const Contract&)) {
  return [holds](const Setting& setting) {
    return holds(reducer_named(setting.op->name), setting.dtype, setting.contract);
  };
}

}  // namespace

std::vector<Law> laws() { return {{kReversal, judge_reversal}, {kScaling, judge_scaling}}; }

CheckKind reversal_check(int cases, CallGenerator generate) {
  return {"reversal", "Reversing the terms leaves an unrounded result as it is.", cases,
          pairs(std::move(generate), reversed, kReversal), where(is_order_free)};
}

CheckKind scaling_check(int cases, CallGenerator generate) {
  return {"scaling", "Doubling the terms doubles their rounded sum exactly.", cases,
          pairs(std::move(generate), doubled, kScaling), where(is_scale_free)};
}

}  // namespace opconform::reduction
