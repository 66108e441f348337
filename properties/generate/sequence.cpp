#include "properties/generate/sequence.hpp"

#include <algorithm>
#include <set>

#include "properties/judge/judge.hpp"
#include "properties/table/axes.hpp"

namespace opconform {
namespace {

constexpr int kFurtherDonors = 5;

// Changes a call, and keeps it to the sort of input that the generator gives.
class Variations {
 public:
  Variations(const Setting& setting, std::vector<Call> donors)
      : setting_(setting), donors_(std::move(donors)) {
    for (const Call& donor : donors_) usual_.merge(features_of(donor));
  }

  // With every axis cut to one extent, no shape tells which axis an attribute names.
  Call squared(Call call) const {
    std::vector<Axis> axes = axes_of(call);
    std::erase_if(axes, [](const Axis& axis) { return axis.extent < 2; });
    for (const Axis& axis : axes) {
      const int64_t side = std::ranges::min(axes, {}, &Axis::extent).extent;
      Call smaller = cut(call, axis, side, axis.extent - side);
      if (is_usual(smaller)) call = std::move(smaller);
    }
    return call;
  }

  // Appends calls that differ from the last in this argument alone.
  void vary(size_t argument, std::vector<Call>& calls) const {
    for (const Call& donor : donors_) {
      if (append_with(argument, donor.args[argument].value, calls)) break;
    }
    const Value value = calls.back().args[argument].value;
    if (const auto* flag = std::get_if<bool>(&value)) append_with(argument, !*flag, calls);
    if (const auto* list = std::get_if<IntList>(&value)) {
      for (const int64_t step : {1, -1}) {
        IntList shifted = *list;
        for (int64_t& entry : shifted) entry += step;
        if (append_with(argument, shifted, calls)) break;
      }
    }
    if (const auto* tensor = std::get_if<Tensor>(&value))
      swap_two_elements(argument, *tensor, calls);
  }

 private:
  std::set<std::string> features_of(const Call& call) const {
    if (!setting_.op->features) return {};
    const std::vector<std::string> features = setting_.op->features(call);
    return {features.begin(), features.end()};
  }

  bool is_usual(const Call& call) const {
    return !why_invalid(call, setting_.contract) &&
           std::ranges::includes(usual_, features_of(call));
  }

  bool append_with(size_t argument, const Value& value, std::vector<Call>& calls) const {
    Call next = calls.back();
    const auto* old_tensor = std::get_if<Tensor>(&next.args[argument].value);
    const auto* tensor = std::get_if<Tensor>(&value);
    if (value == next.args[argument].value ||
        (tensor != nullptr && old_tensor != nullptr && tensor->shape() != old_tensor->shape())) {
      return false;
    }
    next.args[argument].value = value;
    if (!is_usual(next)) return false;
    calls.push_back(std::move(next));
    return true;
  }

  // A key may hold only part of a tensor: its first or last elements, a sample, or its sum.
  void swap_two_elements(size_t argument, Tensor tensor, std::vector<Call>& calls) const {
    if (setting_.op->parameters[argument].kind == Parameter::Kind::kBytes) return;
    const int64_t width = size_of(tensor.dtype());
    for (int64_t flat = tensor.size() * 3 / 4; flat > 0; --flat) {
      const auto place = tensor.bytes().begin() + flat * width;
      if (std::equal(place, place + width, place - width)) continue;
      std::swap_ranges(place, place + width, place - width);
      append_with(argument, tensor, calls);
      return;
    }
  }

  const Setting& setting_;
  std::vector<Call> donors_;
  std::set<std::string> usual_;
};

}  // namespace

Case draw_sequence(Draw& draw, const CallGenerator& generate) {
  Draw second = draw.sibling();
  Draw third = draw.sibling();
  const Call first = generate(draw);
  Case test{{first, generate(second), first, generate(draw), generate(third)}};
  std::vector<Call> donors = test.calls;
  Draw further = draw.sibling();
  for (int i = 0; i < kFurtherDonors; ++i) {
    // Generators walk their forms by the index.
    ++further.index;
    donors.push_back(generate(further));
  }
  const Variations variations(draw.setting, std::move(donors));
  if (draw.index % 4 != 2) test.calls.push_back(variations.squared(test.calls.back()));
  for (size_t argument = 0; argument < first.args.size(); ++argument) {
    variations.vary(argument, test.calls);
  }
  // Each attribute again, now that those after it have changed.
  for (size_t argument = 0; argument < first.args.size(); ++argument) {
    if (!draw.setting.op->parameters[argument].is_tensor()) variations.vary(argument, test.calls);
  }
  return test;
}

}  // namespace opconform
