// Values as Python source. The names that they use are those of templates/tensors.py.
#pragma once

#include <string>

#include "reference/call.hpp"

namespace opconform {

// Any bytes, as a string on one line.
std::string python_text(std::string_view text);
// A whole file of UTF-8, with its lines kept.
std::string python_lines(std::string text);
std::string python_real(double value);
// A tensor's elements in row-major order: one for all, a list, or their bytes in base64.
std::string python_elements(const Tensor& tensor);
// `is_alone`: the call has no other tensor.
std::string python_value(const Value& value, bool is_alone);

}  // namespace opconform
