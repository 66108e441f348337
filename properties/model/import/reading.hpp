// One ONNX node, as the rule that turns it into our ops sees it.
#pragma once

#include "properties/model/import/values.hpp"
#include "reference/errors.hpp"

namespace opconform::model {

// Whatever finds the node malformed, or beyond our ops, throws InvalidInput.
struct Reading {
  // The name of an input, which is empty if the node leaves it out.
  std::string given(size_t position) const;
  // These need the input.
  std::string in(size_t position = 0) const;
  const Shape& shape(size_t position = 0) const { return values.forms.at(in(position)).shape; }
  DType dtype(size_t position = 0) const { return values.forms.at(in(position)).dtype; }
  const Tensor& known(size_t position) const;
  int64_t rank() const { return std::ssize(shape()); }

  bool has(const std::string& name) const { return operation.attributes.contains(name); }
  template <class T>
  T attribute(const std::string& name, std::optional<T> otherwise = {}) const {
    const T* value = has(name)   ? std::get_if<T>(&operation.attributes.at(name))
                     : otherwise ? &*otherwise
                                 : nullptr;
    require_valid(value != nullptr, "its attribute {} is missing, or of the wrong kind", name);
    return *value;
  }
  bool flag(const std::string& name, bool otherwise = false) const {
    return attribute<int64_t>(name, otherwise ? 1 : 0) != 0;
  }
  // The attribute `axis`, counted from 0.
  int64_t axis(std::optional<int64_t> otherwise = {}) const;
  // Newer op sets have made inputs of some attributes.
  std::optional<IntList> list(const std::string& name, size_t position) const;

  std::string add(const std::string& op, const Names& tensors, Attributes attributes = {}) const {
    return values.add(graph::node_of(op, tensors, std::move(attributes)))[0];
  }
  // A constant of the first input's type.
  std::string number(double value) const;
  // These two add no node that would change nothing.
  std::string reshaped(const std::string& name, const Shape& to) const;
  std::string converted(const std::string& name, DType to) const;

  const Operation& operation;  // with the names that `values` has for its inputs
  Values& values;
};

// Counts a negative axis from the end.
int64_t axis_within(int64_t axis, int64_t rank);
// Throws UserError if it overflows.
int64_t product_of(std::span<const int64_t> extents);

// Gives the names of the node's first outputs.
using Rule = std::function<Names(const Reading&)>;
// By op type.
using Rules = std::map<std::string, Rule>;

void add_elementwise_rules(Rules& rules);
void add_layer_rules(Rules& rules);
void add_movement_rules(Rules& rules);
void add_shape_rules(Rules& rules);

}  // namespace opconform::model
