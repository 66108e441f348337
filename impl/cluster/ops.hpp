// partition_graph and cluster_epoch, shared by cpu and ipu-model.
#pragma once

#include "impl/support/backend.hpp"

namespace opconform::impl {

// Index results take the type of edge_index.
void add_cluster_ops(Backend& backend);

}  // namespace opconform::impl
