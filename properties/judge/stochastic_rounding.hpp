// An interval admits both neighbours under `rounding: stochastic`, and so admits truncation too.
// This law tells the two apart (docs/method/bounds.md).
#pragma once

#include <functional>

#include "properties/table/op.hpp"

namespace opconform {

// Enough that a generator which restarts in every call still makes many draws.
constexpr int64_t kRoundedElements = 32;

// A call whose first result has kRoundedElements elements, each the sum or the product of two
// given values, or that times a power of two.
using OneRounding = std::function<Call(Draw&, double, double)>;

// "stochastic": for 16-bit types, where the contract says so.
CheckKind stochastic_check(OneRounding generate);

// Of many results that lie very near a value of their type, some are rounded to it.
Law nearer_neighbour_law();

}  // namespace opconform
