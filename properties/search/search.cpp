#include "properties/search/search.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <chrono>
#include <stdexcept>

#include "properties/explain/describe.hpp"
#include "properties/explain/diagnosis.hpp"
#include "properties/search/features.hpp"
#include "properties/shrink/isolate.hpp"

namespace opconform {
namespace {

template <class Visitor>
void for_each_tensor(const Case& test, Visitor visit) {
  for (const std::vector<Call>* calls : {&test.calls, &test.prelude}) {
    for (const Call& call : *calls) {
      for (const Argument& argument : call.args) {
        if (const auto* tensor = std::get_if<Tensor>(&argument.value)) visit(*tensor);
      }
    }
  }
}

std::string largest_shape(const Case& test) {
  const Tensor* largest = nullptr;
  for_each_tensor(test, [&](const Tensor& tensor) {
    if (largest == nullptr || tensor.size() > largest->size()) largest = &tensor;
  });
  return largest == nullptr ? "" : to_string(largest->shape());
}

// Multiprecision decides every failure that is reported.
void confirm(Failure& failure, const Declaration& declaration) {
  const Verdict precise = judge(failure.smallest, failure.replies, declaration, Oracle::kPrecise);
  if (!precise.failed()) {
    throw std::logic_error("the hardware and multiprecision oracles disagree on " +
                           failure.verdict.lines.at(0));
  }
  failure.verdict = precise;
}

Failure isolated(const Failure& first, const Isolation& isolation) {
  Failure failure = isolate(first, isolation);
  if (case_size(failure.smallest) < case_size(first.smallest)) {
    failure.shrunk_from = largest_shape(first.smallest);
  }
  return failure;
}

// The cases of a check that fit the shape budget. Once it is spent, the structures already sent
// come round again with new values.
class CaseSource {
 public:
  CaseSource(const Check& check, uint64_t seed, ShapeBudget& shapes)
      : check_(check), seed_(seed), shapes_(shapes) {}

  std::optional<Case> next(int index) {
    if (auto fresh = admitted(index, index)) return fresh;
    if (sent_.empty()) return std::nullopt;
    return admitted(sent_[index % sent_.size()].first, index);
  }

  std::optional<Case> earlier(int back) const {
    if (back >= std::ssize(sent_)) return std::nullopt;
    const auto [structure, index] = sent_[sent_.size() - 1 - back];
    return generate_case(check_, seed_, structure, index);
  }

 private:
  std::optional<Case> admitted(int structure, int index) {
    Case test = generate_case(check_, seed_, structure, index);
    if (!shapes_.spend(test)) return std::nullopt;
    sent_.emplace_back(structure, index);
    return test;
  }

  const Check& check_;
  uint64_t seed_;
  ShapeBudget& shapes_;
  std::vector<std::pair<int, int>> sent_;
};

}  // namespace

void CheckResult::record(const Case& test, const std::vector<Reply>& replies,
                         const Verdict& verdict, const Declaration& declaration, bool diagnoses) {
  ++cases;
  terms += verdict.terms;
  worst_share = std::max(worst_share, verdict.worst_share);
  if (verdict.length > 0) {
    double& share = share_by_length[static_cast<int64_t>(std::bit_ceil<uint64_t>(verdict.length))];
    share = std::max(share, verdict.worst_share);
  }
  histogram.resize(std::max(histogram.size(), verdict.histogram.size()));
  for (size_t bin = 0; bin < verdict.histogram.size(); ++bin) {
    histogram[bin] += verdict.histogram[bin];
  }
  for (const std::string& feature : features_of(test, declaration)) ++reached[feature];
  if (verdict.outcome <= outcome) return;
  outcome = verdict.outcome;
  if (outcome == Outcome::kUnsupported && !verdict.lines.empty()) note = verdict.lines.front();
  if (!verdict.failed()) return;
  failure = Failure{test, replies, verdict};
  if (diagnoses && outcome == Outcome::kFail) {
    failure->conforms_under = conforming_departures(test, replies, declaration);
  }
}

CheckResult run_check(const Check& check, Backend& backend, const Declaration& declaration,
                      const SearchOptions& options) {
  using Clock = std::chrono::steady_clock;
  const auto cancelled = [&] { return options.cancelled && options.cancelled(); };
  ShapeBudget shapes(options.max_shapes);
  CaseSource source(check, options.seed, shapes);
  CheckResult result;
  for (int index = 0; index < check.count && !result.failure && !cancelled(); ++index) {
    const std::optional<Case> test = source.next(index);
    if (!test) continue;
    const std::vector<Reply> replies = run_case(*test, backend);
    // An interrupt ends the worker, which is no fault of the backend's.
    if (cancelled()) break;
    if (options.observe) options.observe(*test, replies);
    const Clock::time_point start = Clock::now();
    const Verdict verdict = judge(*test, replies, declaration, options.oracle);
    result.judge_seconds += std::chrono::duration<double>(Clock::now() - start).count();
    result.record(*test, replies, verdict, declaration, false);
  }
  if (!result.failure) return result;
  if (options.shrink && check.kind.shrinks && result.outcome != Outcome::kTimeout) {
    const auto earlier = [&](int back) { return source.earlier(back); };
    result.failure = isolated(*result.failure, {backend, declaration, options, shapes, earlier});
  }
  confirm(*result.failure, declaration);
  diagnose(*result.failure, check, backend, declaration, options, shapes);
  return result;
}

int64_t case_size(const Case& test) {
  int64_t elements = 0;
  for_each_tensor(test, [&](const Tensor& tensor) { elements += tensor.size(); });
  return elements;
}

std::vector<std::string> describe(const Failure& failure) {
  std::vector<std::string> lines = describe(failure.smallest, failure.verdict);
  lines.insert(lines.end(), failure.verdict.lines.begin(), failure.verdict.lines.end());
  if (!failure.conforms_under.empty()) lines.push_back(diagnosis_line(failure));
  if (!failure.repeats) {
    lines.emplace_back(
        "a fresh backend did not repeat this: suspect a race, or an earlier check's calls");
  }
  return lines;
}

}  // namespace opconform
