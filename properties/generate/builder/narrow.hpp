// Narrow checks, which hold one sort of input each. They keep a few of the builder's options, and
// leave its other choices plain: dense, distinct tensors of ordinary values, in the fewest axes.
#pragma once

#include "properties/generate/builder/builder.hpp"
#include "properties/generate/builder/choices/scales.hpp"
#include "properties/generate/common_checks.hpp"

namespace opconform::builder {

// The types that successive calls ask for, where the op has an attribute that names one.
enum class Asking { kOnlyIfNeeded, kEachReal, kEach };

// Some cases of a check. They walk through each scale with each option of the first pin that has
// several. The seed picks among the options of the others.
struct Part {
  int cases;  // at standard effort
  Scales scales;
  std::vector<Pin> pins = {};
  Asking asking = Asking::kOnlyIfNeeded;
};

// Calls of the setting's op. A check with fewer cases than the parts samples them evenly.
CallGenerator calls_of(std::vector<Part> parts, const Habits& habits = {});
// The same calls, each with one rule broken.
CallGenerator invalid_calls_of(std::vector<Part> parts, const Habits& habits = {});

struct Narrow {
  std::string name;
  std::string purpose;
  std::vector<Part> parts;
  bool applies_to_op = true;
  std::function<bool(const Setting&)> applies = {};
};
std::vector<CheckKind> narrow_checks(std::vector<Narrow> kinds, const Habits& habits = {});

// The types that a call may ask for in this setting.
std::vector<DType> askable_types(const Setting& setting);

}  // namespace opconform::builder
