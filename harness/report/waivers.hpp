// Known defects that a gate file lets through, and the upkeep that keeps that list honest.
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace opconform {

// The first waiver in force that names the check, or null.
const Waiver* waiver_for(const std::string& check, const Report& report);
// Makes a failing or unsupported check `waived`, if a waiver in force names it.
void apply_waivers(CheckRecord& check, const Report& report);

// A line for each waiver that matches nothing, has expired or is stale. A waiver is stale only if
// the report holds every check that it names, so a narrowed run or a shard leaves others alone.
std::vector<std::string> waiver_problems(const Report& report);

// TOML that would waive the group.
std::vector<std::string> waiver_to_paste(const FailureGroup& group, const Report& report);

}  // namespace opconform
