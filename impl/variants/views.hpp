// What a kernel reads when it takes a view for a dense tensor.
#pragma once

#include "impl/variants/plain/request.hpp"

namespace opconform::impl::variants {

// Places that hold no element of the view read as 0.
void read_as_dense(Array& array);

}  // namespace opconform::impl::variants
