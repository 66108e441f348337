// An input's values in a line, with the few that may decide a result.
#pragma once

#include <string>

#include "reference/tensor.hpp"

namespace opconform {

// " = [1, 2]", ", all 0 but [7] = nan" or ", from [3] = -1 to [9] = 2 but [7] = 1e+30", to follow
// the tensor's shape. The tensor is not empty.
std::string values_text(const Tensor& tensor);

}  // namespace opconform
