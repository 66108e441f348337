// What a case reaches, for the tally in reports.
#pragma once

#include <set>
#include <string>

#include "properties/contract/declaration.hpp"
#include "properties/table/case.hpp"

namespace opconform {

// Such as "nan", "broadcast", "E > 4096", and the op's own.
std::set<std::string> features_of(const Case& test, const Declaration& declaration);

// Whether it holds an integer that int32 cannot.
bool has_wide_integer(const Tensor& tensor);

}  // namespace opconform
