// Failures that have been shown to be alike, so that one of them can stand for the rest.
#pragma once

#include <string>
#include <vector>

#include "harness/report/report.hpp"

namespace opconform {

// The one with the smallest case comes first.
using FailureGroup = std::vector<const CheckRecord*>;

// Of the checks that block, and of their further failures.
std::vector<FailureGroup> failure_groups(const Report& report);

// The departure that explains each of them, or else empty.
std::string common_departure(const FailureGroup& group);
// "the same trigger in 3 more", of all but the first.
std::string likeness_of(const FailureGroup& group);

// Their names, with a glob wherever it stands for several of them and for nothing else.
std::vector<std::string> short_names(const FailureGroup& group, const Report& report);

}  // namespace opconform
