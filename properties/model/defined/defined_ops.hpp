// --define: each function in a user's ONNX file as an op. docs/reference/models.md describes them.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::model {

// Of an ONNX file's bytes. Throws UserError.
std::vector<Op> ops_defined_by(const std::string& bytes);

}  // namespace opconform::model
