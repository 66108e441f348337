// Cases and values as short text for people.
#pragma once

#include <string>
#include <vector>

#include "properties/table/case.hpp"

namespace opconform {

// The shortest decimal that rounds back to this value of the type; a whole number stays whole.
std::string number_text(DType real, double value);
std::string element_text(const Tensor& tensor, int64_t flat);

// "float16 [2050, 2], all 1"
std::string describe(const Tensor& tensor);
// The same for a tensor, and otherwise as in "[1, 2]", "true" or "none".
std::string value_text(const Value& value);
// A line for each tensor argument, and one for the other arguments. Of many calls only a few are
// shown, among them those that the verdict names.
std::vector<std::string> describe(const Case& test, const Verdict& verdict = {});

// "out[0] = 2048, expected <expected>   (2 of 2 elements wrong)"
Verdict wrong_element(std::string_view name, const Tensor& output, int64_t flat,
                      std::string_view expected, int64_t wrong);

}  // namespace opconform
