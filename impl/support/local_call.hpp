// Calls a kernel in this process, with no worker: for a graph's nodes, tests and benchmarks.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "impl/support/backend.hpp"

namespace opconform::impl {

// A row-major view that keeps its elements alive. Copies share them.
struct Buffer : View {
  Buffer(Type element_type, const Shape& extents);
  std::shared_ptr<void> storage;
};

// Tensor arguments are not copied, so they must outlive the call.
class LocalCall {
 public:
  explicit LocalCall(std::string op) : op_(std::move(op)) {}

  LocalCall& none(const char* name);
  LocalCall& tensor(const char* name, const View& value);
  LocalCall& integer(const char* name, int64_t value);
  LocalCall& unsigned_integer(const char* name, uint64_t value);
  LocalCall& real(const char* name, double value);
  LocalCall& flag(const char* name, bool value);
  LocalCall& string(const char* name, std::string value);
  LocalCall& list(const char* name, std::vector<int64_t> value);

  // Both throw Refusal or Unsupported as the kernel does.
  std::vector<Buffer> run(const Backend& backend);
  std::vector<Buffer> run(const opconform_backend& backend);

 private:
  struct Argument {
    std::string name;
    std::string text;
    Shape numbers;
    View view;
    DLTensor tensor{};
    opconform_arg exported{};
  };
  struct Invocation;

  Argument& add(const char* name, opconform_kind kind);

  std::string op_;
  std::vector<std::shared_ptr<Argument>> arguments_;
};

}  // namespace opconform::impl
