// ONNX's own shape inference, for the nodes that we have no rule for.
#pragma once

#include "properties/model/import/onnx_file.hpp"

namespace opconform::model {

// The forms of those outputs that ONNX's own shape inference finds. `known` has the values of some
// inputs, and `forms` has the forms of all.
Forms inferred_forms(const Operation& operation, const Forms& forms,
                     const std::map<std::string, Tensor>& known);

}  // namespace opconform::model
