// Calls of cluster_epoch, and the awkward traits that sort them into checks.
#pragma once

#include <string>
#include <vector>

#include "properties/generate/draw.hpp"
#include "reference/cluster/epoch.hpp"

namespace opconform::cluster {

enum Trait : unsigned {
  kEdgelessBatch = 1,
  kLoneItem = 2,     // a batch of one node, or of one edge
  kSquareBatch = 4,  // as many edges as nodes
  kSquareGraph = 8,
  kEmptyCluster = 16,
  kDuplicateEdge = 32,
  kSelfLoop = 64,
  kFullBatch = 128,  // no padding node, or no padding edge
  kOversizeBatch = 256,
  kPartialBatch = 512,  // the last has fewer clusters
};

// Of a call that is valid, or over-size.
unsigned traits_of(const Call& call);
std::vector<std::string> names_of(unsigned traits);

struct Recipe {
  std::vector<int64_t> cluster_sizes;
  int64_t batch_size = 1;
  int64_t inner_edges = 0;  // drawn within clusters, before any duplicates are dropped
  int64_t outer_edges = 0;  // drawn between any two nodes
  bool multigraph = false;
  int64_t channels = 1;  // raised if they are too few to tell the nodes apart
  int64_t attributes = 1;
};

// Has oversize=error, and room in every batch for a padding node and a padding edge. No two nodes
// have the same features, nor two edges the same attributes.
Call draw_epoch(Draw& draw, const Recipe& recipe);

struct Counts {
  int64_t nodes = 1;
  int64_t edges = 0;
};

// The most nodes, and the most edges, in any batch.
Counts largest_batch(const Call& call);

// The same graph with its nodes renumbered, and its edges in another order or sorted.
std::vector<Edge> relabelled(Stream& stream, const std::vector<Edge>& edges,
                             const std::vector<int64_t>& number_of);

}  // namespace opconform::cluster
