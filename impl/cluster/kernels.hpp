// The two cluster kernels, and what they share.
#pragma once

#include <limits>

#include "impl/support/backend.hpp"

namespace opconform::impl::cluster {

// Nodes and edges are counted in 32 bits, which halves the tables that are read at random.
constexpr int64_t kMaxItems = std::numeric_limits<int32_t>::max();

inline View edge_index_of(const Call& call) {
  View edges = call.tensor("edge_index");
  require(edges.type == Type::kInt32 || edges.type == Type::kInt64,
          "edge_index must be int32 or int64");
  require(edges.rank() == 2 && edges.shape[0] == 2, "edge_index must have shape [2, edges]");
  require(edges.shape[1] <= kMaxItems / 2, "edge_index has 2^30 edges or more");
  return edges;
}

void partition_graph(Call& call);
void cluster_epoch(Call& call);

}  // namespace opconform::impl::cluster
