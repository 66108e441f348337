#include "harness/script/expectation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <boost/crc.hpp>
#include <cmath>

#include "properties/judge/interval.hpp"
#include "properties/judge/judge.hpp"
#include "properties/table/compound.hpp"
#include "reference/signature.hpp"

namespace opconform {
namespace {

// Past this many elements, multiprecision would hold up the run for a script's sake.
constexpr int64_t kMaxPreciseElements = 1 << 14;

using Routes = std::vector<std::vector<Interval>>;

Range integer_range(const Shape& shape, const Routes& routes) {
  Range range{{DType::kInt64, shape}, {DType::kInt64, shape}};
  for (int64_t flat = 0; flat < range.low.size(); ++flat) {
    Wide low = HUGE_VALL;
    Wide high = -HUGE_VALL;
    for (const std::vector<Interval>& route : routes) {
      const Interval& one = route[flat];
      const Wide radius = (one.also & Interval::kAnyFinite) != 0 ? HUGE_VALL : one.radius;
      low = std::min(low, std::ceil(one.centre - radius));
      high = std::max(high, std::floor(one.centre + radius));
    }
    range.low.set_integer(flat, static_cast<int64_t>(std::max<Wide>(low, INT64_MIN)));
    range.high.set_integer(flat, static_cast<int64_t>(std::min<Wide>(high, INT64_MAX)));
  }
  return range;
}

Range real_range(DType dtype, const Shape& shape, const Routes& routes,
                 const Comparison& comparison) {
  Range range{{DType::kFloat64, shape}, {DType::kFloat64, shape}};
  const double largest = format_of(dtype).largest;
  for (const double special : {std::nan(""), HUGE_VAL, -HUGE_VAL, largest, -largest, 0.0}) {
    range.also.emplace_back(special, Tensor(DType::kBool, shape));
  }
  for (int64_t flat = 0; flat < range.low.size(); ++flat) {
    double low = NAN;
    double high = NAN;
    for (const std::vector<Interval>& route : routes) {
      const auto [least, greatest] = comparison.span_of(route[flat]);
      low = std::fmin(low, least);
      high = std::fmax(high, greatest);
    }
    range.low.set_real(flat, low);
    range.high.set_real(flat, high);
    for (auto& [special, where] : range.also) {
      if (low <= special && special <= high) continue;
      for (const std::vector<Interval>& route : routes) {
        if (comparison.fit(special, route[flat]) == Comparison::Fit::kOutside) continue;
        where.set_integer(flat, 1);
      }
    }
  }
  std::erase_if(range.also, [](const auto& entry) {
    return std::ranges::count(entry.second.bytes(), std::byte{1}) == 0;
  });
  return range;
}

// By every route of the op's formula, if it has one and they agree on the shapes.
std::optional<std::vector<ExpectedResult>> results_of(const Call& call, const Contract& contract) {
  const Op& op = op_named(call.op);
  if (!op.compound && (!op.signature || !op.signature->formula)) return std::nullopt;
  const bool is_precise = op.compound || case_size({{call}}) <= kMaxPreciseElements;
  std::vector<std::vector<Enclosure>> by_route;
  if (op.compound) by_route.push_back(op.compound->bounds(call, contract));
  for (int route = 0, forks = 0; route <= forks && !op.compound; ++route) {
    Evaluator evaluator(contract, is_precise, route);
    by_route.push_back(op.signature->formula(evaluator, call, contract.index_type()));
    for (Enclosure& result : by_route.back()) result = evaluator.written(result);
    if (route == 0) forks = evaluator.forks;
  }
  const bool has_ties =
      op.signature && op.signature->has_free_ties && op.signature->has_free_ties(call);
  std::vector<ExpectedResult> results;
  for (size_t r = 0; r < by_route[0].size(); ++r) {
    const Enclosure& first = by_route[0][r];
    const bool is_named = by_route[0].size() == op.results.size() && op.results[r] != "outputs";
    ExpectedResult& result = results.emplace_back(ExpectedResult{
        is_named ? op.results[r] : fmt::format("outputs[{}]", r), first.dtype(), first.shape()});
    if (!first.first_rows().empty()) result.shape[0] = std::ssize(first.first_rows()) - 1;
    if (result.shape != first.shape() || (has_ties && r > 0)) continue;
    Routes routes;
    for (const std::vector<Enclosure>& route : by_route) {
      if (route[r].shape() != first.shape()) return std::nullopt;
      routes.push_back(route[r].intervals());
    }
    const Comparison comparison(result.dtype, contract,
                                is_precise ? Tier::kPrecise : Tier::kHardware);
    result.range = is_real(result.dtype)
                       ? real_range(result.dtype, result.shape, routes, comparison)
                       : integer_range(result.shape, routes);
  }
  return results;
}

bool holds(const Range& range, const Tensor& output, int64_t flat) {
  if (!is_real(output.dtype())) {
    const int64_t value = output.integer(flat);
    return range.low.integer(flat) <= value && value <= range.high.integer(flat);
  }
  const double value = output.real(flat);
  return (range.low.real(flat) <= value && value <= range.high.real(flat)) ||
         std::ranges::any_of(range.also, [&](const auto& entry) {
           return entry.second.integer(flat) != 0 &&
                  (std::isnan(value) ? std::isnan(entry.first) : value == entry.first);
         });
}

bool would_reject(const std::vector<ExpectedResult>& results, const std::vector<Tensor>& outputs) {
  if (results.size() != outputs.size()) return true;
  for (size_t r = 0; r < results.size(); ++r) {
    const auto& [name, dtype, shape, range] = results[r];
    if (expect_form(name, outputs[r], dtype, shape).failed()) return true;
    for (int64_t flat = 0; range && flat < outputs[r].size(); ++flat) {
      if (!holds(*range, outputs[r], flat)) return true;
    }
  }
  return false;
}

ExpectedCall expected_of(const Call& call, const Reply& reply, const Verdict& verdict,
                         const Contract& contract) {
  const Op& op = op_named(call.op);
  if (why_invalid(call, contract)) {
    const std::string words = op.required_refusal ? op.required_refusal(call, contract) : "";
    const bool must = breaks_a_rule(call, contract) && (contract.validates || !words.empty());
    return must ? ExpectedCall{true, "*" + words + "*"} : ExpectedCall{};
  }
  ExpectedCall expected{true, {}, results_of(call, contract)};
  if (!expected.results) return expected;
  // An op may leave the backend a choice of how many results it gives, and of their types.
  const size_t count = expected.results->size();
  if (count != reply.outputs.size() && count != op.results.size()) return {true};
  for (size_t r = 0; count == reply.outputs.size() && verdict.cause != "type" && r < count; ++r) {
    DType& dtype = (*expected.results)[r].dtype;
    if (is_index_type(dtype) && is_index_type(reply.outputs[r].dtype())) {
      dtype = reply.outputs[r].dtype();
    }
  }
  return expected;
}

// As `digest` in templates/comparison.py, which must agree with it.
uint32_t digest_of(const std::vector<ExpectedCall>& calls, const std::vector<Reply>& replies) {
  boost::crc_32_type crc;
  for (size_t i = 0; i < replies.size(); ++i) {
    if (!calls[i].is_judged) continue;
    for (const Tensor& output : replies[i].outputs) {
      const std::string form =
          fmt::format("{} {}", name_of(output.dtype()), to_string(output.shape()));
      crc.process_bytes(form.data(), form.size());
      Tensor plain = output;
      if (is_real(output.dtype())) {
        std::vector<double> values = output.reals();
        for (double& value : values) value = std::isnan(value) ? std::nan("") : value;
        plain = Tensor::of_reals(DType::kFloat64, output.shape(), values);
      }
      crc.process_bytes(plain.bytes().data(), plain.bytes().size());
    }
  }
  return crc.checksum();
}

std::optional<uint32_t> reference_digest(const Case& test, const std::vector<ExpectedCall>& calls,
                                         const Declaration& declaration) {
  if (case_size(test) > kMaxPreciseElements || !is_valid(test, declaration)) return std::nullopt;
  std::vector<Reply> replies;
  for (const Call& call : test.calls) {
    const Op& op = op_named(call.op);
    if (!op.evaluate) return std::nullopt;
    replies.push_back({Reply::Status::kAnswered, op.evaluate(call, declaration.contract_of(call))});
  }
  if (judge(test, replies, declaration, Oracle::kAuto).failed()) return std::nullopt;
  return digest_of(calls, replies);
}

}  // namespace

Expectation expectation_of(const Failure& failure, const Declaration& declaration) {
  const Case& test = failure.smallest;
  Expectation expectation{std::vector<ExpectedCall>(test.calls.size())};
  bool is_one_wrong = false;
  bool is_shown = false;
  for (size_t i = 0; i < failure.replies.size(); ++i) {
    const Reply& reply = failure.replies[i];
    const Verdict verdict = judge({{test.calls[i]}}, {reply}, declaration, Oracle::kAuto);
    if (!verdict.failed()) continue;
    const ExpectedCall& expected = expectation.calls[i] =
        expected_of(test.calls[i], reply, verdict, declaration.contract_of(test.calls[i]));
    is_one_wrong = true;
    is_shown = is_shown || reply.status != Reply::Status::kAnswered || expected.refusal ||
               (expected.results && would_reject(*expected.results, reply.outputs));
  }
  if (is_shown) return expectation;
  if (!is_one_wrong) {
    expectation.law = test.law;
    for (ExpectedCall& call : expectation.calls) call.is_judged = true;
  }
  expectation.rejected = digest_of(expectation.calls, failure.replies);
  expectation.accepted = reference_digest(test, expectation.calls, declaration);
  return expectation;
}

}  // namespace opconform
