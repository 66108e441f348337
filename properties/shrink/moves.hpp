// The ways to make a case a little simpler.
#pragma once

#include <array>
#include <functional>
#include <optional>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/table/case.hpp"

namespace opconform {

struct Move {
  // Moves are tried in this order. A move has about the same rank in the simpler case's list, so
  // the shrinker goes on from there.
  std::array<int64_t, 4> rank;
  // Gives nothing if the case would not change.
  std::function<std::optional<Case>(const Case&)> apply;
};

// Sorted by rank. No axis is cut to nothing, so a failure keeps to its sort of input.
std::vector<Move> moves_for(const Case& test, const Declaration& declaration);

}  // namespace opconform
