// A graph as expressions, for optimisers to match and rebuild. A value is computed by the plain
// kernels as soon as it is made, which gives each its shape and folds every constant.
#pragma once

#include <memory>
#include <string_view>

#include "impl/variants/plain/model.hpp"

namespace opconform::impl::variants::rewriting {

class Value;
struct Node;
using Operands = std::map<std::string, Value>;
using Attributes = std::map<std::string, Attribute, std::less<>>;

// Copies share their node. An empty value stands for none, and for a pattern that did not match.
class Value {
 public:
  Value();
  // Empty operands are left out.
  Value(const std::string& op, const Operands& operands, const Attributes& attributes = {});
  Value(const Value&);
  Value& operator=(const Value&);
  ~Value();
  static Value input(Array array);
  static Value constant(Array array);

  explicit operator bool() const { return node_ != nullptr; }
  bool operator==(const Value&) const = default;
  Node* operator->() const { return node_.get(); }

  // These may be asked of an empty value, so that a pattern reads as one expression.
  Value operator[](const char* operand) const;
  // Whether its op is among these, which are separated by spaces.
  bool is(std::string_view ops) const;
  bool is_constant() const;
  // A constant of one element.
  bool is_scalar() const;
  // A constant that holds nothing else.
  bool is_all(double element) const;

  Type type() const;
  const Shape& shape() const;
  int64_t rank() const { return std::ssize(shape()); }
  double first() const;
  // The node's attributes.
  const Request& call() const;

  // The same op with some arguments replaced.
  Value with(const Operands& operands, const Attributes& attributes = {}) const;
  // The same node, on other kernels.
  Value run_on(const Model& kernels) const;

 private:
  std::shared_ptr<Node> node_;
};

struct Node {
  Results run(const Model& kernels) const;

  Request call;  // without its tensors; the op of an input or a constant is empty
  Operands operands;
  Array array;
  bool is_constant = false;

  // Of the program as it was given.
  int64_t readers = 0;
  bool is_output = false;
  Value previous;
};

const Model& plain_kernels();

}  // namespace opconform::impl::variants::rewriting
