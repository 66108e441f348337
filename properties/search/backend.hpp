// A backend as the search sees it. The harness supplies one that lives in a worker process.
#pragma once

#include <string>
#include <vector>

#include "properties/contract/declaration.hpp"
#include "properties/table/case.hpp"

namespace opconform {

struct BackendInfo {
  std::string name;
  std::string version;
  std::vector<std::string> ops;
  std::vector<DType> dtypes;
  Declaration declaration;
  int opset = 1;
};

class Backend {
 public:
  virtual ~Backend() = default;
  // Whatever the backend does comes back as a Reply. After a crash or a timeout, the next call
  // meets a fresh backend.
  virtual Reply call(const Call& call) = 0;
  // The next call meets a backend that remembers no earlier one.
  virtual void reset() = 0;

  // Kept by the search: a case has failed on it, and a device's error can outlast the call.
  bool has_failed = false;
};

// One reply for each of the case's calls, up to the first crash or timeout. One in the prelude
// stands for the first call's.
std::vector<Reply> run_case(const Case& test, Backend& backend);

}  // namespace opconform
