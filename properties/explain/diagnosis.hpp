// "This would conform under": the weaker contracts that explain a failure.
#pragma once

#include <string>
#include <vector>

#include "properties/search/search.hpp"
#include "properties/search/shape_budget.hpp"

namespace opconform {

// The narrowest departures that explain these replies, and of each key the mildest value. This
// says nothing of any other case.
std::vector<std::string> conforming_departures(const Case& test, const std::vector<Reply>& replies,
                                               const Declaration& declaration);

// Fills in the failure's `conforms_under`, as far as the options ask. To claim it of the whole
// check, the check is run again under each such departure, within what is left of `shapes`.
void diagnose(Failure& failure, const Check& check, Backend& backend,
              const Declaration& declaration, const SearchOptions& options, ShapeBudget& shapes);

// The check as a run under that declaration has it. One that such a run leaves out stays as it is.
Check check_under(const Check& check, const Declaration& declaration);

// Empty if nothing explains the failure.
std::string diagnosis_line(const Failure& failure);

}  // namespace opconform
