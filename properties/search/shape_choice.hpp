// Which of a check's cases keep their shapes, where it may not send them all.
#pragma once

#include <string>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/search/shape_budget.hpp"

namespace opconform {

// A case without its values.
struct Outline {
  Signatures signatures;
  // Such as "n: 32 to 63" and "keepdim = true", in order. The case builder's choices, if it has
  // any.
  std::vector<std::string> traits;
  int64_t length = 0;  // as `n` in a waiver, for a lone call that has no choices; else 0
  int64_t size = 0;

  static Outline of(const Case& test, const Declaration& declaration);
};

// The positions, in order, of cases that have at most `limit` signatures between them and many
// pairs of traits. The seed breaks ties.
std::vector<int> choose_shapes(const std::vector<Outline>& cases, size_t limit, uint64_t seed);

// The pairs of traits that some of `all` have and none of `kept` has, as "first & second".
std::vector<std::string> lost_pairs(const std::vector<Outline>& all,
                                    const std::vector<Outline>& kept);

}  // namespace opconform
