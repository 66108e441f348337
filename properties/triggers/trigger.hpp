// A failure's trigger: the conditions that are left once each choice has been put back to its
// plain value, for as long as the case still fails.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "properties/triggers/condition.hpp"

namespace opconform {

// Calls `take` on the case with one choice after another put back, as long as the case stays as
// valid as it was. If it returns true, the later choices are put back in that case.
void put_choices_back(Case test, const Declaration& declaration,
                      const std::function<bool(const Case&)>& take);

// Of a case whose choices have been put back, and which has been shrunk.
Conditions trigger_of(const Case& smallest, const Declaration& declaration);

// Those that hold of the case too.
Conditions narrowed_to(Conditions conditions, const Facts& facts);

// The same for triggers that differ only in sizes within one power of two.
std::string key_of(const Conditions& trigger);

}  // namespace opconform
