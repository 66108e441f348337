// A graph as the argument `model` holds it.
#pragma once

#include "reference/graph/program.hpp"

namespace opconform::graph {

// Whether ONNX's opset 18 can say the same, with these types. `forms` has the node's values.
bool has_onnx_form(const Node& node, const Forms& forms);

// A serialized ModelProto. Each node must have such a form.
std::string to_onnx(const Program& program, const Forms& forms);

}  // namespace opconform::graph
