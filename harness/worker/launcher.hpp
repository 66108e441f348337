// The harness's side of a worker behind a launcher, as protocol.h describes it.
#pragma once

#include <string>

#include "harness/worker/process.hpp"
#include "harness/worker/protocol.h"
#include "harness/worker/worker.hpp"

namespace opconform {

// Returns once the worker has started. Otherwise it ends the process, and throws LauncherError.
void await_start(Process& launcher, const std::string& name, double seconds);

// "exited with status 1", if this is the worker's word of how the backend ended. Otherwise empty.
std::string ending_told_by(const WireHeader& header);

// The same, from the last bytes of a process that was lost. If the worker did not say, the
// connection was lost first, and this ends the process and throws LauncherError.
std::string ending_of_backend(Process& launcher, const std::string& name, const ProcessLost& lost);

}  // namespace opconform
