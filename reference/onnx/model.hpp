// The ONNX models that onnx_run takes, as plain data, and what ONNX says of their values.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reference/call.hpp"
#include "reference/random/uniform.hpp"

namespace opconform {

struct OnnxNode {
  std::string op_type;
  std::string output;
  std::string input;  // empty for RandomUniform

  // Of the random nodes.
  Shape shape;  // RandomUniform alone
  std::optional<DType> dtype;
  float low = 0;
  float high = 1;
  std::optional<float> seed;

  // Of the reductions.
  IntList axes;  // empty for all
  bool keepdims = true;

  bool is_random() const { return op_type.starts_with("RandomUniform"); }
  bool operator==(const OnnxNode&) const = default;
};

struct OnnxModel {
  int64_t opset = 11;
  // With the tensors that each run gets.
  std::vector<std::pair<std::string, Tensor>> inputs;
  std::map<std::string, Tensor> initializers;
  std::vector<OnnxNode> nodes;
  std::vector<std::string> outputs;

  // An input or initializer; null for any other name.
  const Tensor* given(const std::string& name) const;
  // Whether the value is a node's input or an output of the graph.
  bool reads(const std::string& name) const;
  bool operator==(const OnnxModel&) const = default;
};

// Without the nodes, inputs and initializers that no output depends on.
OnnxModel pruned(OnnxModel model);

// The op that a reduction node stands for, such as reduce_sum. Empty for any other op type.
std::string reduction_op_of(const std::string& op_type);

struct Form {
  DType dtype;
  Shape shape;
};

using Forms = std::map<std::string, Form>;

// The type and shape of every value, by name. Throws InvalidInput if the model is not valid.
Forms forms_of(const OnnxModel& model);

// What a random node asks for.
Uniform uniform_of(const OnnxNode& node, const Forms& forms);

// "b = ReduceSum(a, axes=[0], keepdims=1)"
std::string to_string(const OnnxNode& node);

}  // namespace opconform
