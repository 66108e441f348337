// A backend in a long-lived child process, started again whenever it dies.
#pragma once

#include <algorithm>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

#include "properties/search/backend.hpp"

namespace opconform {

// $OPCONFORM_PYTHON, or else python3.
std::string default_python();

struct BackendSpec {
  // cpu, ipu-model, numpy, torch, onnxruntime, a shared library's path, or file.py[:Class]
  std::string backend = "cpu";
  std::map<std::string, std::string> options;
  std::string python = default_python();
  double timeout_seconds = 60;  // for one call
  double min_load_seconds = 30;
  std::vector<std::string> launcher = {};  // the words before the worker's command
  std::string worker = {};                 // its program or script, if not the installed one

  // Importing a framework takes far longer than a call.
  double load_seconds() const { return std::max(min_load_seconds, 4 * timeout_seconds); }
};

// The backend did not start. The message ends with the tail of what it printed.
struct LoadError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

constexpr const char* kLauncherFailed = "launcher failed";
constexpr const char* kLauncherBanner = "launcher banner";
constexpr const char* kConnectionLost = "connection lost";

// The way to the backend has failed, which says nothing about the backend. So it never becomes a
// Reply, which a waiver could cover: any use of a Worker behind a launcher may throw it.
struct LauncherError : LoadError {
  LauncherError(const char* status, const std::string& why)
      : LoadError(status + (": " + why)), status(status) {}
  const char* status;  // one of those three
};

// One thread uses a Worker at a time; several Workers may run at once.
class Worker : public Backend {
 public:
  // Starts the backend. Throws LoadError, or UserError for an unknown backend name or for a
  // declaration that is not valid.
  explicit Worker(BackendSpec spec);
  ~Worker() override;

  const BackendInfo& info() const;
  // Of the backend's file, as a worker behind a launcher finds it. Throws LoadError.
  uint64_t remote_digest();
  Reply call(const Call& call) override;
  void reset() override;

  // Ends every worker and its children. Calls in flight and later ones return kCrashed at once.
  // Safe in a signal handler.
  static void interrupt_all();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace opconform
