// Counts the distinct calls of a check, and caps them for --max-shapes.
#pragma once

#include <set>

#include "properties/table/case.hpp"

namespace opconform {

// Digests of signatures. A signature is a call without its tensors' values and its seed, which is
// what a compiler may specialize on.
using Signatures = std::set<uint64_t>;

uint64_t signature_of(const Call& call);
// Its prelude's included.
Signatures signatures_of(const Case& test);

class ShapeBudget {
 public:
  // 0 for no cap.
  explicit ShapeBudget(int cap) : cap_(cap) {}

  // Whether the case's signatures fit beside those already spent.
  bool fits(const Case& test) const;
  // The same, and if they fit they are spent too.
  bool spend(const Case& test);
  const Signatures& spent() const { return spent_; }

 private:
  size_t cap_;
  Signatures spent_;
};

}  // namespace opconform
