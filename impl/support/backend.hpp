// The C interface in C++ terms, for the backends that ship with opconform.
#pragma once

#include <opconform/backend.h>

#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "impl/support/view.hpp"

namespace opconform::impl {

// Each accessor throws Refusal if the argument is missing or of another kind.
class Call {
 public:
  explicit Call(opconform_call& call) : call_(call) {}

  std::string_view op() const { return call_.op; }
  // False for an argument that is missing or none.
  bool has(const char* name) const;
  View tensor(const char* name) const;
  std::optional<View> optional_tensor(const char* name) const;
  int64_t integer(const char* name) const;
  uint64_t unsigned_integer(const char* name) const;
  double real(const char* name) const;
  bool flag(const char* name) const;
  std::string string(const char* name) const;
  std::vector<int64_t> list(const char* name) const;

  // Adds the op's next result: row-major and not initialized.
  View output(Type type, const Shape& shape);

 private:
  const opconform_arg& argument(const char* name, opconform_kind kind) const;

  opconform_call& call_;
};

using Kernel = std::function<void(Call&)>;
using Options = std::map<std::string, std::string>;

struct Backend {
  std::string name;
  std::string version;
  std::vector<Type> dtypes;
  std::string contract;  // JSON
  std::map<std::string, Kernel, std::less<>> ops;
};

// The body of opconform_open. `describe` fills in a Backend that stays at that address until it
// is closed, and throws if the options are wrong.
const opconform_backend* open_backend(opconform_host* host,
                                      void (*describe)(const Options&, Backend&));

}  // namespace opconform::impl
