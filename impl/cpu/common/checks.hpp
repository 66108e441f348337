// Refusals that name the argument, and what was wrong with it.
#pragma once

#include <string>

#include "impl/support/backend.hpp"

namespace opconform::impl {

// Such as "[2, 3]".
std::string shape_text(const Shape& shape);

// The argument called `name`, which must have this rank and a floating-point type.
View real_tensor(const Call& call, const char* name, int64_t rank);
// Likewise, but int32 or int64.
View index_tensor(const Call& call, const char* name, int64_t rank);

void require_shape(const char* name, const View& tensor, const Shape& shape);
void require_type(const char* name, const View& tensor, Type type);

}  // namespace opconform::impl
