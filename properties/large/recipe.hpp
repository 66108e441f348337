// The few words from which a large call is made (docs/reference/case-files.md).
#pragma once

#include "properties/large/schemes.hpp"

namespace opconform::large {

struct Recipe {
  static constexpr int64_t kLeastParts = 16;
  static constexpr int64_t kMostParts = 1 << 20;

  const Scheme* scheme;
  DType dtype;
  int64_t parts;  // of each tiled axis
  uint64_t seed;

  // From "SCHEME TYPE parts=N seed=N", in any letter case and spacing. Throws UserError.
  static Recipe parse(const std::string& op, const std::string& text);
  static Recipe of(const Call& call) { return parse(call.op, call.recipe); }

  Model model() const;
  // The model's arguments, with this as the call's `recipe`.
  Call call() const;
};

}  // namespace opconform::large
