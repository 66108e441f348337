// One call of an op, as plain data.
#pragma once

#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "reference/tensor.hpp"

namespace opconform {

using None = std::monostate;
using IntList = std::vector<int64_t>;
using Value = std::variant<None, Tensor, int64_t, uint64_t, double, bool, std::string, IntList>;

struct Argument {
  std::string name;
  Value value;
  bool operator==(const Argument&) const = default;
};

struct Call {
  std::string op;
  std::vector<Argument> args;
  // The names of arguments that are one tensor, so that the backend gets one address for them. A
  // name counts only while its value equals that of an earlier one: see twin_of.
  std::vector<std::string> twins = {};
  // Empty, unless the call is too large to hold and the worker makes its tensors from this.
  std::string recipe = {};

  // Throws UserError if there is no such argument.
  const Value& at(std::string_view name) const;
  Value& at(std::string_view name);

  bool has(std::string_view name) const { return !std::holds_alternative<None>(at(name)); }
  template <class T>
  const T& get(std::string_view name) const {
    return std::get<T>(at(name));
  }
  const Tensor& tensor(std::string_view name) const { return get<Tensor>(name); }
  Tensor& tensor(std::string_view name) { return std::get<Tensor>(at(name)); }
  // The earlier argument whose memory the argument at this position shares, if there is one.
  std::optional<size_t> twin_of(size_t position) const;

  bool operator==(const Call&) const = default;
};

}  // namespace opconform
