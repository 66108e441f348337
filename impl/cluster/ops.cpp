#include "impl/cluster/ops.hpp"

namespace opconform::impl {
void add_cluster_ops(Backend&) {}
}  // namespace opconform::impl
