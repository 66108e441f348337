// From a failure in the middle of a run to a small case that fails on a fresh backend.
#pragma once

#include <functional>
#include <optional>

#include "properties/search/search.hpp"
#include "properties/search/shape_budget.hpp"

namespace opconform {

struct Isolation {
  Backend& backend;
  const Declaration& declaration;
  const SearchOptions& options;
  ShapeBudget& shapes;
  // The case that ran `back` cases before the failing one, counting from 1.
  std::function<std::optional<Case>(int back)> earlier_case;
};

// `first` holds the failing case, its replies and its verdict.
Failure isolate(const Failure& first, const Isolation& isolation);

}  // namespace opconform
