// cluster_epoch: a batch is the subgraph that its clusters induce, padded to a fixed size.
#pragma once

#include <vector>

#include "reference/call.hpp"

namespace opconform::cluster {

// The results of one batch, in order.
enum Result : size_t {
  kX,
  kEdgeIndex,
  kEdgeAttr,
  kY,
  kBatch,
  kPtr,
  kNodesMask,
  kEdgesMask,
  kGraphsMask,
  kResultsPerBatch
};

struct Edge {
  int64_t from;
  int64_t to;
  auto operator<=>(const Edge&) const = default;
};

std::vector<Edge> edges_of(const Tensor& edge_index);
Tensor edge_index_of(const std::vector<Edge>& edges, DType index_type = DType::kInt64);
// Throws InvalidInput unless this is an index tensor [2, e] of nodes in [0, nodes).
void validate_edge_index(const Tensor& edge_index, int64_t nodes);

// Nodes and edges by their numbers in the whole graph.
struct Subgraph {
  std::vector<int64_t> nodes;  // cluster by cluster
  std::vector<int64_t> edges;
};

// Each batch of the epoch before any trim.
std::vector<Subgraph> induced_batches(const Call& call);

struct FixedSize {
  explicit FixedSize(const Call& call);

  // Padding edges need a padding node to join.
  bool has_too_many_nodes(const Subgraph& batch) const;
  bool has_too_many_edges(const Subgraph& batch) const { return std::ssize(batch.edges) > edges; }

  int64_t nodes;
  int64_t edges;
  bool trims_nodes;
  bool trims_edges;
};

// Throws InvalidInput, or UserError if the results would be past the limits.
void validate_epoch(const Call& call);
// Whether the call is valid but for a batch that neither fits nor may be trimmed to fit.
bool is_oversize(const Call& call);

// The nine results for this real part, which must fit.
std::vector<Tensor> padded_batch(const Call& call, const Tensor& x, const std::vector<Edge>& edges,
                                 const Tensor& edge_attr, const Tensor& y);
// The subgraph's edges, with its nodes numbered from 0.
std::vector<Edge> renumbered_edges(const Subgraph& subgraph, const std::vector<Edge>& edges);

// One of the right answers: nodes and edges keep their order, and a trim removes the last.
std::vector<Tensor> padded_epoch(const Call& call);

}  // namespace opconform::cluster
