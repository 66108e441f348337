// The argument `program` of the op `graph`, as plain data.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "impl/support/local_call.hpp"

namespace opconform::impl {

// Arguments that are none are left out.
struct Program {
  using Attribute = std::variant<int64_t, double, bool, std::string, Shape>;

  struct Input {
    // Throws Refusal unless the tensor has the declared type and shape.
    void check(const std::string& name, Type given_type, const Shape& given_shape) const;

    Type type;
    Shape shape;
  };
  struct Node {
    std::string op;
    std::map<std::string, std::string> tensors;  // from an argument's name to a value's
    std::map<std::string, Attribute> attributes;
    std::vector<std::string> results;
  };

  std::map<std::string, Input> inputs;
  std::map<std::string, Buffer> constants;
  std::vector<Node> nodes;
  std::vector<std::string> outputs;
};

// Throws Refusal unless the text is well formed, and defines each value once and before its use.
// Whether a node suits its op is for the op's kernel to say.
Program read_program(const std::string& text);
std::string write_program(const Program& program);

}  // namespace opconform::impl
