// A tensor in a case file: its type and shape, its values as nested lists, one fill value or
// base64, and perhaps a layout.
#pragma once

#include <string>

#include "golden/format/json_tree.hpp"
#include "reference/tensor.hpp"

namespace opconform {

// The elements that reading this tensor would allocate, gaps of its layout included. It allocates
// none of them.
int64_t elements_needed(JsonValue tensor);
Tensor read_tensor(JsonValue tensor);

// Lines after the first start with `indent`.
std::string tensor_json(const Tensor& tensor, const std::string& indent);

}  // namespace opconform
