// What a call of set 2 reaches, for the reports and for a waiver's conditions.
#pragma once

#include "properties/table/op.hpp"

namespace opconform::tensor {

std::vector<std::string> features_of(const Call& call);

}  // namespace opconform::tensor
