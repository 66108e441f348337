// A user's ONNX file as plain data, without its weights.
#pragma once

#include "reference/graph/program.hpp"

namespace opconform::model {

using graph::Attributes;
using graph::Names;

// A longer tensor in a model's graph is taken for a weight, and only its form is kept.
constexpr int64_t kMostKnownElements = 1 << 16;

// One ONNX node.
struct Operation {
  std::string name;    // its own, or else that of its first output
  std::string domain;  // empty for the standard one
  std::string op_type;
  Names inputs;  // an empty name is an input that is left out
  Names outputs;
  Attributes attributes;  // a list of floats is a tensor
  // The attributes that take the value of one of their function's: its name, and a value of its
  // kind.
  std::map<std::string, Argument> references;
  bool has_unread_attribute = false;  // a subgraph, for one
  int64_t opset = 0;
  std::string overload;  // of the function that it calls
  // The name and the op type of each node in its subgraphs.
  std::vector<std::pair<std::string, std::string>> inner;
};

// As the file declares it. An extent is a number or a name.
struct Declared {
  DType dtype;
  std::optional<std::vector<std::variant<int64_t, std::string>>> extents;
};

// Of the graph, or of a function.
struct Body {
  Names inputs;
  Names outputs;
  std::map<std::string, Declared> declared;
  std::map<std::string, Tensor> constants;
  Forms weights;
  std::vector<Operation> operations;
};

struct OnnxFunction {
  std::string domain;
  std::string name;
  std::string overload;
  std::vector<Argument> attributes;  // with their defaults, or none
  Body body;
};

struct OnnxFile {
  Body graph;
  std::vector<OnnxFunction> functions;

  // Null unless the operation calls one of the file's functions.
  const OnnxFunction* function_of(const Operation& operation) const;
};

// Throws UserError.
OnnxFile parse_onnx_file(const std::string& bytes);

}  // namespace opconform::model
