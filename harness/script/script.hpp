// A Python script that repeats a failure with NumPy and the backend alone
// (docs/reference/commands.md).
#pragma once

#include "harness/request/request.hpp"

namespace opconform {

// Writes it beside the check's case file, and says so in `check`. It replaces only another of its
// kind.
void save_script(CheckRecord& check, const Failure& failure, const Request& request,
                 const Report& report);

}  // namespace opconform
