// `opconform probe`: a backend's arithmetic, found by experiment.
#pragma once

#include "harness/request/request.hpp"

namespace opconform {

// Prints the findings, writes the JSON report if one is asked for, and returns the exit status.
int run_probe(const Request& request);

}  // namespace opconform
