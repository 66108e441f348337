#include "properties/judge/stochastic_rounding.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "properties/explain/describe.hpp"
#include "properties/generate/draw.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

constexpr const char* kLaw = "nearer_neighbour";
// With one draw of two random bits in each call, all miss the nearer value once in 4^20 times.
constexpr size_t kRoundedCalls = 20;
constexpr double kNear = 1.0 / 16;

// What every element of a call's first result is before it is rounded.
struct Unrounded {
  Unrounded(Call call, DType result, const Contract& contract) : dtype(result) {
    for (Argument& argument : call.args) {
      auto* tensor = std::get_if<Tensor>(&argument.value);
      if (tensor != nullptr && is_real(tensor->dtype())) *tensor = tensor->as(DType::kFloat64);
    }
    const std::vector<double> values = op_named(call.op).evaluate(call, contract)[0].reals();
    if (values == std::vector(kRoundedElements, values.empty() ? 0 : values[0])) exact = values[0];
  }

  double nearer() const { return round_to(dtype, exact); }
  double farther() const {
    return exact > nearer() ? next_above(dtype, nearer()) : next_below(dtype, nearer());
  }
  bool is_near() const {
    return exact != nearer() && (exact - nearer()) / (farther() - nearer()) <= kNear;
  }

  DType dtype;
  double exact = 0;
};

bool is_judgeable(DType dtype, const Contract& contract) {
  // A narrowed operand may be truncated, whatever the rounding.
  return is_real(dtype) && size_of(dtype) == 2 && contract.operands == Contract::Operands::kFull;
}

Verdict judge_rounding(const Case& test, const std::vector<Reply>& replies,
                       const Contract& contract) {
  const auto is_empty = [](const Reply& reply) { return reply.outputs.empty(); };
  if (test.calls.size() < kRoundedCalls || !op_named(test.calls[0].op).evaluate ||
      std::ranges::any_of(replies, is_empty)) {
    throw UserError(
        fmt::format("{} needs {} calls of an op with one right answer", kLaw, kRoundedCalls));
  }
  const DType dtype = replies[0].outputs[0].dtype();
  if (!is_judgeable(dtype, contract) || contract.rounding == Contract::Rounding::kTowardZero) {
    return {Outcome::kInconclusive};
  }
  for (size_t i = 0; i < test.calls.size(); ++i) {
    const Call& call = test.calls[i];
    const auto misfit = [&] {
      return UserError(fmt::format("call {} is not of the form that {} judges", i + 1, kLaw));
    };
    if (call.op != test.calls[0].op) throw misfit();
    const Unrounded result(call, dtype, contract);
    if (!result.is_near()) throw misfit();
    if (std::ranges::count(replies[i].outputs[0].reals(), result.nearer()) > 0) return {};
  }
  const Unrounded first(test.calls[0], dtype, contract);
  return Verdict::failure(
      "law", fmt::format("the rounding is directed, not stochastic: all {} results went to the "
                         "far neighbour, as call 1's {} went to {} and not {}",
                         test.calls.size() * kRoundedElements, first.exact,
                         number_text(dtype, first.farther()), number_text(dtype, first.nearer())));
}

// A case has one sign and one side, so that each of the four directed roundings fails some case.
Case draw_case(Draw& draw, const OneRounding& generate) {
  const DType dtype = draw.setting.dtype;
  const bool lies_above = draw.index % 2 == 1;
  const double sign = draw.index / 2 % 2 == 0 ? 1 : -1;
  Case test{{}, kLaw};
  while (test.calls.size() < kRoundedCalls) {
    const double large = sign * (1 + draw.data.unit());
    Call call = generate(draw, large, (1 + draw.data.unit()) / 16);
    const Unrounded result(call, dtype, draw.setting.contract);
    if (result.is_near() && (result.exact > result.nearer()) == lies_above) {
      test.calls.push_back(std::move(call));
    }
  }
  return test;
}

}  // namespace

CheckKind stochastic_check(OneRounding generate) {
  return {"stochastic", "Stochastic rounding goes both ways, as truncation does not.", 4,
          [generate = std::move(generate)](Draw& draw) { return draw_case(draw, generate); },
          [](const Setting& setting) {
            return setting.contract.rounding == Contract::Rounding::kStochastic &&
                   is_judgeable(setting.dtype, setting.contract);
          }};
}

Law nearer_neighbour_law() { return {kLaw, judge_rounding}; }

}  // namespace opconform
