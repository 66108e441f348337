// A graph of calls, as plain data.
#pragma once

#include <set>

#include "reference/onnx/model.hpp"
#include "reference/signature.hpp"

namespace opconform::graph {

using Names = std::vector<std::string>;
using Attributes = std::map<std::string, Value>;

// An argument that is in neither map is none.
struct Node {
  std::string op;
  std::map<std::string, std::string> tensors;  // the value that each tensor parameter reads
  Attributes attributes;
  Names results;

  bool reads(const std::string& value) const;
  bool operator==(const Node&) const = default;
};

struct Program {
  std::map<std::string, Tensor> leaves;
  Names inputs;  // the other leaves are constants
  std::vector<Node> nodes;
  Names outputs;

  bool is_input(const std::string& name) const { return std::ranges::count(inputs, name) > 0; }
  bool operator==(const Program&) const = default;
};

// Of an op of set 2, or a reduction. Throws InvalidInput for any other.
const Signature& signature_named(const std::string& op);

// A node without results, whose tensors are in the order of the op's. An empty name is none.
Node node_of(const std::string& op, const Names& tensors, Attributes attributes = {});

Call call_of(const Node& node, const std::function<Tensor(const Input&, const std::string&)>& read);
// With tensors of these forms, and values that any op takes.
Call blank_call_of(const Node& node, const Forms& forms);

// Throws InvalidInput, or UserError past an op's limits.
std::vector<Form> result_forms(const Node& node, const Forms& forms);
// Of every value.
Forms forms_of(const Program& program);

// Whether each element of the result is a copy of one of the op's data, or of an attribute.
bool moves(const std::string& op);

// Without what no output depends on.
Program pruned(Program program);
// With inputs called x0, x1 and so on, constants c0, and results t0.
Program renamed(const Program& program);

bool is_among(const std::string& op, std::initializer_list<std::string_view> ops);
// The op's first input of data, whose type is the node's.
const Input& data_input_of(const std::string& op);
const Form& data_form_of(const Node& node, const Forms& forms);

}  // namespace opconform::graph
