// The checks of an op that a user has defined.
#pragma once

#include "properties/model/defined/definition.hpp"
#include "properties/table/op.hpp"

namespace opconform::model {

std::vector<CheckKind> checks_of(const std::shared_ptr<const Definition>& definition);

}  // namespace opconform::model
