#pragma once

#include <fmt/core.h>

#include <stdexcept>

namespace opconform {

// What a user gave us is malformed or past a stated limit: a flag, a file, a contract.
struct UserError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A well-formed call that lies outside its op's domain. A backend that validates refuses it.
struct InvalidInput : std::runtime_error {
  using std::runtime_error::runtime_error;
};

// A call that the op's definition leaves open. It is never sent, and need not be refused.
struct Unspecified : InvalidInput {
  using InvalidInput::InvalidInput;
};

inline void require_specified(bool condition, const char* otherwise) {
  if (!condition) throw Unspecified(otherwise);
}

template <class... Args>
void require_valid(bool condition, fmt::format_string<Args...> format, Args&&... args) {
  if (!condition) throw InvalidInput(fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace opconform
