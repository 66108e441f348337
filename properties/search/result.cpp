#include "properties/search/result.hpp"

#include <algorithm>
#include <bit>
#include <boost/algorithm/string/join.hpp>

#include "properties/explain/describe.hpp"
#include "properties/explain/diagnosis.hpp"
#include "properties/large/judge.hpp"
#include "properties/model/model.hpp"
#include "properties/search/features.hpp"
#include "properties/table/compound.hpp"

namespace opconform {
namespace {

template <class Visitor>
void for_each_tensor(const Case& test, Visitor visit) {
  for (const std::vector<Call>* calls : {&test.calls, &test.prelude}) {
    for (const Call& call : *calls) {
      const Compound* compound = op_named(call.op).compound.get();
      for (const Argument& argument : call.args) {
        if (compound != nullptr && argument.name == compound->onnx_argument) continue;
        if (const auto* tensor = std::get_if<Tensor>(&argument.value)) visit(*tensor);
      }
    }
  }
}

}  // namespace

void CheckResult::record(const Case& test, const std::vector<Reply>& replies,
                         const Verdict& verdict, const Declaration& declaration, bool diagnoses) {
  if (verdict.cause == large::kNoMemory) return not_run.push_back(verdict.lines.at(0));
  if (!test.origin.empty() && op_named(test.calls[0].op).compound &&
      (verdict.outcome == Outcome::kInconclusive || !test.choices.empty())) {
    ++reached[std::string(model::kUnjudgedChain) + test.origin];
  }
  ++cases;
  terms += verdict.terms;
  errors.merge(verdict.errors);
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

const Excuse* CheckResult::excuse(const Case& test, const std::vector<Reply>& replies,
                                  const Verdict& verdict, const Declaration& declaration,
                                  const std::vector<Excuse>& excuses) {
  const Excuse* first = nullptr;
  for (size_t i = 0; i < excuses.size(); ++i) {
    if (!excuses[i].covers(test, replies, verdict.outcome, declaration)) continue;
    excused.by.insert(i);
    if (first == nullptr) first = &excuses[i];
  }
  if (first == nullptr) return nullptr;
  ++cases;
  ++excused.cases;
  errors.merge(verdict.errors);
  if (!excused.worst || verdict.outcome > excused.worst->verdict.outcome) {
    excused.worst = Failure{test, replies, verdict};
  }
  return first;
}

int64_t case_size(const Case& test) {
  int64_t elements = 0;
  for_each_tensor(test, [&](const Tensor& tensor) { elements += tensor.size(); });
  return elements;
}

std::string largest_shape(const Case& test) {
  const Tensor* largest = nullptr;
  for_each_tensor(test, [&](const Tensor& tensor) {
    if (largest == nullptr || tensor.size() > largest->size()) largest = &tensor;
  });
  return largest == nullptr ? "" : to_string(largest->shape());
}

std::vector<std::string> describe(const Failure& failure) {
  std::vector<std::string> lines = describe(failure.smallest, failure.verdict);
  if (!failure.smallest.origin.empty()) lines.insert(lines.begin(), failure.smallest.origin);
  lines.insert(lines.end(), failure.verdict.lines.begin(), failure.verdict.lines.end());
  if (failure.trigger && !failure.trigger->empty()) {
    lines.push_back("trigger: " + boost::join(texts_of(*failure.trigger), ", "));
  }
  if (!failure.conforms_under.empty()) lines.push_back(diagnosis_line(failure));
  if (!failure.repeats) {
    lines.emplace_back(
        "a fresh backend did not repeat this: suspect a race, or an earlier check's calls");
  }
  return lines;
}

}  // namespace opconform
