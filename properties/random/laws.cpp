#include "properties/random/laws.hpp"

#include <algorithm>
#include <set>

#include "properties/judge/judge.hpp"
#include "properties/random/statistics/batteries.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

void require_random_calls(const Case& test) {
  for (const Call& call : test.calls) {
    if (call.op != "random_uniform" && call.op != "random_uniform_like") {
      throw UserError(fmt::format("the law {} is about random ops, not {}", test.law, call.op));
    }
  }
}

std::vector<Sample> samples_of(const Case& test, const std::vector<Reply>& replies,
                               const Contract& contract, bool one_per_seed) {
  require_random_calls(test);
  std::vector<Sample> samples;
  std::set<uint64_t> seeds;
  for (size_t i = 0; i < test.calls.size(); ++i) {
    const Uniform uniform = uniform_of(test.calls[i]);
    const uint64_t seed = test.calls[i].get<uint64_t>("seed");
    if (!is_testable(uniform, contract)) continue;
    if (one_per_seed && !seeds.insert(declared_bits(seed, contract)).second) continue;
    const std::string name = one_per_seed             ? fmt::format("seed {}", seed)
                             : test.calls.size() == 1 ? "out"
                                                      : fmt::format("call {}", i + 1);
    samples.emplace_back(name, replies[i].outputs[0], uniform, contract);
  }
  return samples;
}

Verdict judge_ignores_input(const Case& test, const std::vector<Reply>& replies,
                            const Contract& contract) {
  require_random_calls(test);
  const auto request_of = [](const Call& call) {
    const auto [shape, dtype, low, high] = uniform_of(call);
    return std::tuple(call.op, shape, dtype, low, high, call.get<uint64_t>("seed"));
  };
  for (const Call& call : test.calls) {
    if (request_of(call) != request_of(test.calls[0])) {
      throw UserError(fmt::format("under the law {}, calls differ only in x's values", test.law));
    }
  }
  if (contract.nondeterministic) return {Outcome::kInconclusive};
  for (size_t i = 1; i < test.calls.size(); ++i) {
    const Verdict verdict = expect_equal("out", replies[i].outputs[0], replies[0].outputs[0]);
    if (verdict.failed()) {
      return Verdict::failure("depends on x",
                              fmt::format("call {} differs from call 1 only in x's values, yet {}",
                                          i + 1, verdict.lines[0]));
    }
  }
  return {};
}

Call with_shape(Call call, const Shape& shape) {
  if (call.op == "random_uniform") {
    call.at("shape") = shape;
  } else {
    call.at("x") = leading_elements(call.tensor("x"), shape);
  }
  return call;
}

// Fewer calls, then smaller outputs.
std::vector<Case> simplify_case(const Case& test) {
  std::vector<Case> simpler = with_fewer_calls(test);
  const auto is_usable = [](const Call& call) {
    return call.op.starts_with("random_uniform") && !why_invalid(call, {});
  };
  if (!std::ranges::all_of(test.calls, is_usable)) return simpler;
  const Shape shape = uniform_of(test.calls[0]).shape;
  for (const Shape& smaller : smaller_shapes(shape)) {
    for (Call& call : simpler.emplace_back(test).calls) {
      if (uniform_of(call).shape == shape) call = with_shape(std::move(call), smaller);
    }
  }
  return simpler;
}

// A failure is judged again under each weaker contract, and most of those change no sample.
Verdict judge_each(Battery battery, std::vector<Sample> samples) {
  thread_local struct {
    Battery battery = nullptr;
    std::vector<Sample> samples;
    Verdict verdict;
  } last_failure;
  if (battery == last_failure.battery && samples == last_failure.samples) {
    return last_failure.verdict;
  }
  Statistics statistics;
  for (const Sample& sample : samples) append(statistics, battery(sample));
  Verdict verdict = verdict_on(samples, statistics);
  if (verdict.failed()) last_failure = {battery, std::move(samples), verdict};
  return verdict;
}

Law law_of(const char* name, Battery battery) {
  const auto judge = [=](const Case& test, const std::vector<Reply>& replies,
                         const Contract& contract) {
    return judge_each(battery, samples_of(test, replies, contract, false));
  };
  return {name, judge, simplify_case};
}

Verdict judge_seeds(const Case& test, const std::vector<Reply>& replies, const Contract& contract) {
  const std::vector<Sample> streams = samples_of(test, replies, contract, true);
  return verdict_on(streams, stream_statistics(streams));
}

}  // namespace

std::vector<Case> with_fewer_calls(const Case& test) {
  constexpr int64_t kMostPieces = 8;
  std::vector<Case> simpler;
  const int64_t calls = std::ssize(test.calls);
  for (int64_t count = calls / 2; count >= std::max<int64_t>(calls / kMostPieces, 1); count /= 2) {
    for (int64_t first = 0; first + count <= calls; first += count) {
      auto& kept = simpler.emplace_back(test).calls;
      kept.erase(kept.begin() + first, kept.begin() + first + count);
    }
  }
  return simpler;
}

std::vector<Shape> smaller_shapes(const Shape& shape) {
  std::vector<Shape> shapes;
  for (const int64_t divisor : {16, 2}) {
    for (size_t axis = 0; axis < shape.size(); ++axis) {
      if (shape[axis] >= divisor) (shapes.emplace_back(shape))[axis] /= divisor;
    }
  }
  if (shape.size() > 1) shapes.push_back({element_count(shape)});
  return shapes;
}

Tensor leading_elements(const Tensor& tensor, const Shape& shape) {
  Tensor smaller(tensor.dtype(), shape);
  std::ranges::copy(tensor.bytes().first(smaller.bytes().size()), smaller.bytes().begin());
  return smaller;
}

std::vector<Law> random_laws() {
  return {law_of(kFitLaw, fit_statistics),
          law_of(kResolutionLaw, resolution_statistics),
          law_of(kNoRepeatsLaw, repetition_statistics),
          law_of(kIndependenceLaw, independence_statistics),
          {kSeedsLaw, judge_seeds, simplify_case},
          {kIgnoresInputLaw, judge_ignores_input, simplify_case}};
}

}  // namespace opconform
