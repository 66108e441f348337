// Known defects that a gate file lets through, and the upkeep that keeps that list honest.
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace opconform {

// A value of a waiver's `status`, in any letter case. Throws UserError.
Outcome waivable_outcome(const std::string& status);

bool has_expired(const Waiver& waiver, const Report& report);

// The first waiver in force that lets this status of the check through, whatever the case; or null.
const Waiver* waiver_for(const std::string& check, Status status, const Report& report);
// Whether a waiver lets every failure of the check through, so that none is worth shrinking.
bool is_wholly_waived(const std::string& check, const Report& report);

// The positions of the waivers in force that name the check, and that have `status`, `when` or
// `under`. The check goes on past the cases that these cover.
std::vector<int> narrow_waivers(const std::string& check, const Report& report);
std::vector<Excuse> excuses_for(const std::string& check, const Report& report);

// Makes a failing or unsupported check `waived`, if a waiver lets it through as a whole.
void apply_waivers(CheckRecord& check, const Report& report);

// What is amiss with the glob at this position, and with a waiver's case. Empty if nothing is.
std::string problem_with(int position, const Report& report);
std::string problem_with_witness(const Waiver& waiver);
// A line for each waiver that matches nothing, has expired or is stale.
std::vector<std::string> waiver_problems(const Report& report);

}  // namespace opconform
