// What one option of the case builder may need of the others.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"

namespace opconform::builder {

enum Trait : unsigned {
  kElements = 1 << 0,
  kRoom = 1 << 1,     // more than one of them
  kFitting = 1 << 2,  // extents that are free to fit a tile
  kOutputs = 1 << 3,  // an axis that is kept
  kShort = 1 << 4,    // so that the work can be multiplied
  kModest = 1 << 5,   // so that it can be doubled
  kTwoAxes = 1 << 6,  // longer than 1
  kThreeAxes = 1 << 7,
  kNamedAxes = 1 << 8,
  kFinite = 1 << 9,
  kHighRank = 1 << 10,
  kSpareAxes = 1 << 11,  // beyond the four of an image
  kFreeAxis = 1 << 12,   // one that may be set to 1
  kAnyAxis = 1 << 13,    // among the '*' axes
  kImageRank = 1 << 14,  // 3 to 5
  kUnlike = 1 << 15,     // tensors that may differ in shape
  kSeveralTaps = 1 << 16,
  kStrides = 1 << 17,  // which a 0-d tensor lacks
  kFirstPresence = 1 << 18,
  kFirstThinAxis = 1 << 26,
};
constexpr unsigned kAllOfShape = kRoom | kFitting | kTwoAxes | kThreeAxes;

// That an optional input is given.
inline unsigned presence_of(const Signature& signature, std::string_view name) {
  const auto& inputs = signature.inputs;
  const auto place = std::ranges::find(inputs, name, &Input::name) - inputs.begin();
  return place == std::ssize(inputs) ? 0 : kFirstPresence << place % 8;
}

// That a free axis may be 1.
inline unsigned thinness_of(const Signature& signature, char letter) {
  return kFirstThinAxis << free_axes_of(signature).find(letter) % 6;
}

}  // namespace opconform::builder
