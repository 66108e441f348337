// What the variants of cluster_epoch share: its results by name, and witnesses.
#pragma once

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {

// The nine results that belong to one batch.
struct Batch {
  int64_t real_nodes() const { return ptr.integers[1]; }
  int64_t real_edges() const;

  Array &x, &edge_index, &edge_attr, &y, &batch, &ptr, &nodes_mask, &edges_mask, &graphs_mask;
};

std::function<void(const Request&, Results&)> each_batch(
    std::function<void(const Request&, Batch)> change);

// Keeps the input's edges for which `keeps(from, to)` holds, asking in order.
void filter_edges(Request& call, const std::function<bool(int64_t, int64_t)>& keeps);

struct EpochSizes {
  Type type = kFloat32;
  int64_t nodes = 6;
  int64_t edges = 9;  // edge e joins node e to node 5 e + 2, counting round
  int64_t parts = 3;  // node i lies in part i, counting round
  int64_t batch_size = 2;
  int64_t node_slots = 8;
  int64_t edge_slots = 12;
};

// A call whose features and attributes tell each node and edge apart.
Request epoch(const EpochSizes& sizes = {});
// Its batches are right if they are the induced subgraphs, padded. None may be over-size.
Witness epoch_witness(const Request& call);
std::function<Witness(Name)> on(const Request& call);
std::function<Witness(Name)> on(const EpochSizes& sizes = {});
Shape batch_of_each_node(const Request& call);

}  // namespace opconform::impl::variants
