#include "impl/cluster/ops.hpp"

#include "impl/cluster/kernels.hpp"

namespace opconform::impl {

void add_cluster_ops(Backend& backend) {
  backend.ops["partition_graph"] = cluster::partition_graph;
  backend.ops["cluster_epoch"] = cluster::cluster_epoch;
}

}  // namespace opconform::impl
