// The weaker contracts under which a failing case would conform.
#pragma once

#include <string>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/table/case.hpp"

namespace opconform {

// How much else a departure admits. A broad one admits what a narrow one explains, by accident.
enum class Breadth {
  kFewerCases,  // it admits nothing, but the case would not be sent as it is
  kShownFlush,  // the replies are just those of flushed inputs or results
  kOneHabit,    // such as an overflow mode or a closed interval
  kLastPlaces,  // another rounding, or steps in the storage type
  kOtherFlush,
  kOperands,  // of eleven bits or more
  kCoarse,
  kPair,
};

struct Departure {
  std::vector<Declaration::Rule> rules;  // for every op and type
  Breadth breadth;
  // False if it only makes the bounds too wide to reject anything, or the case invalid.
  bool explains;

  // "key=value" or "key=value and key=value"
  std::string text() const;
};

// Each departure from the declaration under which these replies do not fail, the narrowest first.
std::vector<Departure> departures_admitting(const Case& test, const std::vector<Reply>& replies,
                                            const Declaration& declaration);

}  // namespace opconform
