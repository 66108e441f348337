// From what --backend says to the program that serves it.
#pragma once

#include <string>
#include <vector>

#include "harness/worker/frames.hpp"
#include "harness/worker/worker.hpp"

namespace opconform {

struct Launch {
  std::vector<std::string> command;
  OpenRequest request;
  bool is_python = false;
};

// Throws UserError for an unknown name, and LoadError for a file that is not there.
Launch launch_for(const BackendSpec& spec);

}  // namespace opconform
