#include "properties/tensor/laws.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "properties/generate/builder/builder.hpp"
#include "properties/generate/values/folds.hpp"
#include "properties/generate/values/palettes.hpp"
#include "properties/judge/judge.hpp"
#include "properties/table/axes.hpp"
#include "reference/enclosure/positions.hpp"
#include "reference/errors.hpp"

namespace opconform::tensor {

namespace {

constexpr const char* kSignedZeros = "signed_zeros";
constexpr const char* kBatchInvariant = "batch_invariant";

// An absolute budget admits a small value of either sign, and so a zero of either.
bool fixes_zeros(const Signature& signature, const Contract& contract) {
  return signature.fixes_zeros &&
         (!signature.function || contract.budget_of(*signature.function).absolute == 0);
}

Verdict judge_zeros(const Case& test, const std::vector<Reply>& replies, const Contract& contract) {
  const Op& op = op_named(test.calls[0].op);
  if (test.calls.size() != 1 || op.opset == 1)
    throw UserError("signed_zeros takes one call of op set 2");
  const Tensor& output = replies[0].outputs[0];
  if (!fixes_zeros(*op.signature, contract) || !is_real(output.dtype()))
    return {Outcome::kInconclusive};
  const Tensor expected = op.evaluate(test.calls[0], contract)[0];
  for (int64_t flat = 0; flat < output.size(); ++flat) {
    const double given = output.real(flat);
    const double zero = expected.real(flat);
    if (given != 0 || zero != 0 || std::signbit(given) == std::signbit(zero)) continue;
    return Verdict::failure(
        "sign of zero",
        fmt::format("{}{} is {}, expected exactly {}", op.results[0],
                    output.rank() == 0 ? "" : to_string(unravel(flat, output.shape())), given,
                    zero));
  }
  return {};
}

// Halves of each axis, under the same law.
std::vector<Case> halves(const Case& test) {
  std::vector<Case> cases;
  const Call& call = test.calls[0];
  for (const Axis& axis : axes_of(call)) {
    if (axis.extent < 2) continue;
    cases.push_back({{cut(call, axis, axis.extent / 2, (axis.extent + 1) / 2)}, test.law});
    cases.push_back({{cut(call, axis, 0, axis.extent / 2)}, test.law});
  }
  return cases;
}

std::vector<Case> simpler_zeros(const Case& test) {
  std::vector<Case> cases = halves(test);
  for (Call& call : op_named(test.calls[0].op).simplify(test.calls[0]))
    cases.push_back({{std::move(call)}, test.law});
  return cases;
}

void zeros_and_units(builder::Canvas& canvas) {
  canvas.fill(builder::palette_of(canvas.dtype(), {0, -0.0, 0, -0.0, -0.0, 1, -1, 0.5, -0.5, -0.25,
                                                   3, -3, HUGE_VAL, -HUGE_VAL}));
}

// The axes along which the call's rows lie.
std::vector<Axis> row_axes(const Call& call) {
  const Signature& signature = *op_named(call.op).signature;
  const Input& first = signature.inputs[0];
  const Tensor& x = call.tensor(first.name);
  const std::vector<bool> folded = folded_axes(signature, call, first);
  const auto [start, count] = variadic_axes(first.axes_at(x.rank()), x.rank());
  std::vector<Axis> axes;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const char letter =
        first.axes_at(x.rank())[axis < start ? axis : std::max(axis - count + 1, start)];
    if (signature.rows.find(letter) != std::string::npos && !folded[axis] && x.extent(axis) > 1) {
      axes.push_back(axis_at(call, first, axis));
    }
  }
  return axes;
}

Call with_first_rows(const Call& call, const Axis& axis, int64_t rows) {
  return cut(call, axis, rows, axis.extent - rows);
}

// How many rows the second call has, along which axis, if it is the first with its last rows cut.
std::pair<Axis, int64_t> cut_between(const Call& whole, const Call& part) {
  const Op& op = op_named(whole.op);
  if (op.signature && part.op == whole.op) {
    for (const Axis& axis : row_axes(whole)) {
      const int64_t size = std::get<Tensor>(whole.args[0].value).size();
      const int64_t rows =
          size == 0 ? 0 : axis.extent * std::get<Tensor>(part.args[0].value).size() / size;
      if (rows > 0 && rows < axis.extent && with_first_rows(whole, axis, rows) == part)
        return {axis, rows};
    }
  }
  throw UserError("batch_invariant takes a call, and then calls of its first rows");
}

Verdict judge_batches(const Case& test, const std::vector<Reply>& replies,
                      const Contract& contract) {
  if (!contract.batch_invariant) return {Outcome::kInconclusive};
  const Tensor& whole = replies[0].outputs[0];
  for (size_t i = 1; i < test.calls.size(); ++i) {
    const auto [axis, rows] = cut_between(test.calls[0], test.calls[i]);
    if (replies[i].outputs.size() != 1) return expect_output_count(replies[i].outputs, 1);
    const Tensor& part = replies[i].outputs[0];
    Evaluator outline = Evaluator::outline();
    const Shape shape = op_named(test.calls[i].op)
                            .signature->formula(outline, test.calls[i], contract.index_type())[0]
                            .shape();
    const int64_t along = std::ranges::mismatch(whole.shape(), shape).in1 - whole.shape().begin();
    const Verdict verdict = expect_equal("out", part, whole.take(along, first_positions(rows)));
    if (verdict.failed()) {
      return Verdict::failure(
          "law", fmt::format("call {} has the first {} of call 1's {} rows, and other bits: {}",
                             i + 1, rows, axis.extent, verdict.lines[0]));
    }
  }
  return {};
}

// Fewer calls, and then the same cut of a smaller call.
std::vector<Case> smaller_batches(const Case& test) {
  std::vector<Case> cases;
  for (size_t i = 1; i < test.calls.size() && test.calls.size() > 2; ++i)
    cases.push_back({{test.calls[0], test.calls[i]}, test.law});
  if (test.calls.size() != 2) return cases;
  const auto [axis, rows] = cut_between(test.calls[0], test.calls[1]);
  for (Case& half : halves({{test.calls[0]}, test.law})) {
    for (const Axis& other : row_axes(half.calls[0])) {
      if (other.name.substr(0, other.name.find('=')) != axis.name.substr(0, axis.name.find('=')))
        continue;
      half.calls.push_back(with_first_rows(half.calls[0], other, std::min(rows, other.extent - 1)));
      cases.push_back(half);
    }
  }
  return cases;
}

// Only sums that round can show their order, and only several rows their count.
void suit_batches(const Signature& signature, builder::Table& table) {
  const auto values = std::ranges::find(table, "values", &builder::Choice::name);
  const auto has = [&](const char* name) {
    return std::ranges::count(values->options, name, &builder::Option::name) > 0;
  };
  builder::keep(table, "values",
                {has("full mantissas") ? "full mantissas"
                 : has("moderate")     ? "moderate"
                                       : "sharp"});
  builder::keep(table, "rows", {"alike"});
  builder::keep(table, "thin axis", {"none"});
  for (builder::Choice& choice : table) {
    if (choice.name == "minor axes")
      choice.options = {{"2 to 9", builder::Span{2, 9}, 3}, {"17 to 20", builder::Span{17, 20}}};
  }
  // A library splits long sums when there are too few rows to occupy the machine.
  const char summed = signature.summed.empty() ? '#' : signature.summed.back();
  if (builder::is_spatial(signature)) return;
  table[0].options.push_back(
      {"many long rows", builder::Size{{128, 1100}, {17, 70}, {17, 18}, 0, summed}, 12});
}

}  // namespace

std::vector<Law> laws() {
  return {{kSignedZeros, judge_zeros, simpler_zeros},
          {kBatchInvariant, judge_batches, smaller_batches, true}};
}

CheckKind signed_zeros_check(const Signature& signature) {
  const auto values = [](builder::Table& table) {
    std::ranges::find(table, "values", &builder::Choice::name)->options = {
        {"zeros and units", builder::Filler{zeros_and_units}}};
    builder::keep(table, "rows", {"alike"});
    builder::keep(table, "dtype", {"the data's", "another real"});
  };
  return {kSignedZeros, "A zero result has the sign that IEEE 754 gives it.", 24,
          builder::plain_calls(signature, {.law = kSignedZeros, .values = values},
                               {"small", "vectors", "one", "0-d"}, false),
          [=](const Setting& setting) {
            return is_real(setting.dtype) && fixes_zeros(signature, setting.contract);
          }};
}

CheckKind batch_invariant_check(const Signature& signature) {
  const Generator plain =
      builder::plain_calls(signature, {.values = std::bind_front(suit_batches, signature)},
                           {"vectors", "hundreds", "blocks", "tiles", "whole tiles", "large tiles",
                            "*model", "long ?", "long terms", "wide and long"},
                           false);
  const auto generate = [=](Draw& draw) {
    Case test = plain(draw);
    for (int attempt = 0; attempt < 50 && row_axes(test.calls[0]).empty(); ++attempt)
      test = plain(draw);
    const std::vector<Axis> axes = row_axes(test.calls[0]);
    if (axes.empty()) return test;
    const Axis axis = draw.pick(axes);
    for (const int64_t rows : std::set<int64_t>{1, draw.extent(axis.extent - 1), axis.extent - 1}) {
      test.calls.push_back(with_first_rows(test.calls[0], axis, rows));
    }
    test.law = kBatchInvariant;
    return test;
  };
  CheckKind kind{kBatchInvariant, "A row has the same bits however many others come with it.", 40,
                 generate, [](const Setting& setting) {
                   return setting.contract.batch_invariant && is_real(setting.dtype);
                 }};
  kind.opset = 2;
  return kind;
}

}  // namespace opconform::tensor
