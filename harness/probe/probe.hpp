// `opconform probe`: a backend's arithmetic, found by experiment.
#pragma once

#include <string>

#include "harness/plan.hpp"
#include "harness/worker/worker.hpp"

namespace opconform {

// Prints the findings, writes them to `json` unless that is empty, and returns the exit status.
int run_probe(const BackendSpec& spec, const Selection& selection, const std::string& json);

}  // namespace opconform
