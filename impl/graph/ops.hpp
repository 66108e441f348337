// The op `graph`, for any backend that has kernels for its nodes.
#pragma once

#include "impl/support/backend.hpp"

namespace opconform::impl {

// The nodes run one by one and as written, on the kernels that the backend has at the time.
void add_graph_op(Backend& backend);

}  // namespace opconform::impl
