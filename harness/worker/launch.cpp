#include "harness/worker/launch.hpp"

#include <strings.h>

#include <cstdlib>
#include <filesystem>

#include "harness/system/installation.hpp"
#include "properties/table/op.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace {

namespace fs = std::filesystem;

bool is_python_file(const fs::path& path) {
  return strcasecmp(path.extension().c_str(), ".py") == 0;
}

// A shipped backend's file, or else the text itself.
std::string file_of(const std::string& backend) {
  for (const std::string name : {"cpu", "ipu-model"}) {
    if (strcasecmp(backend.c_str(), name.c_str()) == 0) return module_directory() / (name + ".so");
  }
  for (const std::string name : {"numpy", "torch", "poptorch", "onnxruntime", "onnx", "jax"}) {
    if (strcasecmp(backend.c_str(), name.c_str()) == 0) {
      return data_directory() / "python/adapters" / (name + "_backend.py");
    }
  }
  return backend;
}

void require_file(const std::string& file) {
  std::error_code error;
  if (fs::is_regular_file(file, error)) return;
  if (file.find_first_of("./") == std::string::npos) {
    throw UserError(
        fmt::format("unknown backend '{}'; give cpu, ipu-model, numpy, torch, poptorch, "
                    "onnxruntime, onnx, jax, the path of a shared library, or file.py[:Class]",
                    file));
  }
  throw LoadError(fmt::format("cannot load the backend {}: {}", file,
                              error ? error.message() : "it is not a file"));
}

}  // namespace

std::string default_python() {
  const char* named = std::getenv("OPCONFORM_PYTHON");
  return named != nullptr && *named != '\0' ? named : "python3";
}

Launch launch_for(const BackendSpec& spec) {
  std::string file = file_of(spec.backend);
  Launch launch{.request = {.class_name = "Backend", .options = spec.options}};
  const size_t colon = file.rfind(':');
  if (colon != std::string::npos && is_python_file(file.substr(0, colon))) {
    launch.request.class_name = file.substr(colon + 1);
    file.resize(colon);
  }
  // Behind a launcher, only the worker can tell whether a path leads anywhere.
  if (spec.launcher.empty() || file.find_first_of("./") == std::string::npos) {
    require_file(file);
    file = fs::absolute(file);
  }
  // Without a slash, dlopen would search for it.
  launch.request.path = file.find('/') == std::string::npos ? "./" + file : file;
  launch.is_python = is_python_file(file);
  if (launch.is_python) {
    launch.command = {spec.python, "-u", data_directory() / "python/opconform_worker.py"};
    for (const Op& op : all_ops()) launch.request.known_ops.push_back(op.name);
  } else {
    launch.command = {module_directory() / "opconform-worker"};
  }
  if (!spec.worker.empty()) launch.command.back() = spec.worker;
  if (spec.launcher.empty()) return launch;
  // A remote shell splits these words again, so all else goes over the wire.
  launch.command.insert(launch.command.begin(), spec.launcher.begin(), spec.launcher.end());
  launch.command.emplace_back("--stdio");
  return launch;
}

}  // namespace opconform
