#include "properties/search/case_source.hpp"

#include <algorithm>
#include <tuple>

#include "properties/generate/builder/shared_shapes.hpp"

namespace opconform {
namespace {

constexpr size_t kFewestShapes = 6;
// A case may take a shape with so many elements, however small its own is.
constexpr int64_t kCheapSize = 1 << 14;

// The crossed checks are planned on the shared shapes. Goldens and statistics need their own.
bool is_narrow(const Check& check) {
  const Op& op = *check.setting.op;
  return op.signature && check.kind.opset == 1 && op.opset == 1 &&
         std::ranges::count(op.checks, check.kind.name, &CheckKind::name) > 0;
}

// Kernels seldom differ in structure from type to type, so the first type gets most.
size_t allowance(const Setting& setting, size_t signatures) {
  const int64_t halvings = 1 + std::min<int64_t>(builder::precedence_of(setting), 2);
  return std::max(signatures >> halvings, kFewestShapes);
}

}  // namespace

CaseSource::CaseSource(const Check& check, const Declaration& declaration, uint64_t seed, int cap,
                       const ShapeBudget& shapes)
    : check_(check), seed_(seed), shapes_(shapes) {
  if (cap > 0 || (builder::shares_shapes(check.setting) && is_narrow(check))) {
    choose(declaration, cap);
  }
}

void CaseSource::choose(const Declaration& declaration, size_t cap) {
  Signatures all;
  std::vector<Outline> whole;
  for (int index = 0; index < check_.count; ++index) {
    whole.push_back(Outline::of(generated(index, index), declaration));
    all.insert(whole.back().signatures.begin(), whole.back().signatures.end());
  }
  size_t limit = cap > 0 ? cap : all.size();
  if (builder::shares_shapes(check_.setting) && is_narrow(check_)) {
    limit = std::min(limit, allowance(check_.setting, all.size()));
  }
  if (all.size() <= limit) return;
  limit_ = limit;
  outlines_ = whole;
  for (int index = 0; index < check_.count; ++index) {
    if (whole[index].signatures.size() <= limit_) continue;
    outlines_[index] = Outline::of(generated(index, index), declaration);
  }
  chosen_ = choose_shapes(outlines_, limit_, seed_ << 8 | static_cast<int>(check_.setting.dtype));
  std::vector<Outline> kept;
  for (const int index : chosen_) kept.push_back(outlines_[index]);
  lost_ = lost_pairs(whole, kept);
}

// Neighbours mostly hold one sort of values. A costly shape stands in for costly ones alone.
int CaseSource::lender_to(int index) const {
  const int64_t affordable = std::max(4 * outlines_[index].size, kCheapSize);
  return std::ranges::min(chosen_, {}, [&](int other) {
    return std::tuple(std::max(outlines_[other].size, affordable), std::abs(other - index));
  });
}

// Calls that no law relates can be left out, as can any of a sequence.
Case CaseSource::shortened(Case test) const {
  if (limit_ == 0 || (!test.law.empty() && check_.kind.name != "sequence")) return test;
  ShapeBudget budget(static_cast<int>(limit_));
  std::vector<Call> calls;
  for (Call& call : test.calls) {
    if (budget.spend({{call}})) calls.push_back(std::move(call));
  }
  test.calls = std::move(calls);
  return test;
}

Case CaseSource::generated(int structure, int index) const {
  return shortened(generate_case(check_, seed_, structure, index));
}

std::optional<Case> CaseSource::admitted(int structure, int index) {
  Case test = generated(structure, index);
  if (!shapes_.fits(test)) return std::nullopt;
  sent_.emplace_back(structure, index);
  return test;
}

std::optional<Case> CaseSource::next(int index) {
  if (limit_ > 0 && chosen_.empty()) return std::nullopt;
  if (auto planned = admitted(limit_ > 0 ? lender_to(index) : index, index)) return planned;
  // Shrinking has spent the room, or new values have brought new attributes.
  if (sent_.empty()) return std::nullopt;
  return admitted(sent_[index % sent_.size()].first, index);
}

std::optional<Case> CaseSource::earlier(int back) const {
  if (back >= std::ssize(sent_)) return std::nullopt;
  const auto [structure, index] = sent_[sent_.size() - 1 - back];
  return generated(structure, index);
}

}  // namespace opconform
