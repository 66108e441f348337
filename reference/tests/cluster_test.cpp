#include <gmock/gmock.h>

#include "reference/cluster/epoch.hpp"
#include "reference/cluster/graph.hpp"
#include "reference/errors.hpp"

namespace opconform::cluster {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;
using ::testing::UnorderedElementsAre;

std::vector<Edge> undirected_ring(int64_t nodes) {
  std::vector<Edge> edges;
  for (int64_t node = 0; node < nodes; ++node) {
    edges.insert(edges.end(), {{node, (node + 1) % nodes}, {(node + 1) % nodes, node}});
  }
  return edges;
}

// Its first batch has 4 nodes and 6 edges, and its second 2 and 2.
Call ring_epoch(int64_t nodes, int64_t edges, const char* oversize = "error") {
  return {"cluster_epoch",
          {{"x", Tensor::of_reals(DType::kFloat32, {6, 1}, {0, 1, 2, 3, 4, 5})},
           {"edge_index", edge_index_of(undirected_ring(6))},
           {"edge_attr", Tensor(DType::kFloat32, {12, 1})},
           {"node_y", Tensor::of_integers(DType::kInt64, {6}, {10, 11, 12, 13, 14, 15})},
           {"graph_y", None{}},
           {"part", Tensor::of_integers(DType::kInt64, {6}, {1, 1, 0, 0, 2, 2})},
           {"num_parts", int64_t{3}},
           {"order", None{}},
           {"batch_size", int64_t{2}},
           {"drop_last", false},
           {"num_nodes", nodes},
           {"num_edges", edges},
           {"node_pad_value", -1.5},
           {"edge_pad_value", 0.0},
           {"graph_pad_value", 0.0},
           {"oversize", std::string(oversize)}}};
}

TEST(ClusterReference, ABatchIsTheInducedSubgraphPadded) {
  const std::vector<Tensor> out = padded_epoch(ring_epoch(5, 7));
  ASSERT_EQ(out.size(), 2 * kResultsPerBatch);
  EXPECT_THAT(out[kX].reals(), ElementsAre(2, 3, 0, 1, -1.5));
  EXPECT_THAT(out[kY].integers(), ElementsAre(12, 13, 10, 11, -1));
  EXPECT_THAT(edges_of(out[kEdgeIndex]),
              UnorderedElementsAre(Edge{0, 1}, Edge{0, 3}, Edge{1, 0}, Edge{2, 3}, Edge{3, 0},
                                   Edge{3, 2}, Edge{4, 4}));
  EXPECT_THAT(out[kPtr].integers(), ElementsAre(0, 4, 5));
}

TEST(ClusterReference, FollowsTheOrderAndDropsAPartialBatch) {
  Call call = ring_epoch(5, 7);
  call.at("order") = IntList{2, 0, 1};
  call.at("drop_last") = true;
  const std::vector<Subgraph> batches = induced_batches(call);
  ASSERT_EQ(batches.size(), 1);
  EXPECT_THAT(batches[0].nodes, ElementsAre(4, 5, 2, 3));
}

TEST(ClusterReference, KnowsWhichCallsMustBeRefused) {
  EXPECT_NO_THROW(validate_epoch(ring_epoch(4, 6)));
  EXPECT_TRUE(is_oversize(ring_epoch(4, 7)));
  EXPECT_TRUE(is_oversize(ring_epoch(3, 6, "trim_edges")));
  EXPECT_TRUE(is_oversize(ring_epoch(4, 5, "trim_nodes")));
  EXPECT_NO_THROW(validate_epoch(ring_epoch(4, 5, "trim_edges")));
  EXPECT_NO_THROW(validate_epoch(ring_epoch(2, 1, "trim_nodes_and_edges")));
  EXPECT_FALSE(is_oversize(ring_epoch(3, 5, "trim_nodes")));
  EXPECT_THAT([] { validate_epoch(ring_epoch(3, 5, "trim_nodes")); },
              ThrowsMessage<InvalidInput>(HasSubstr("depends on the nodes")));
}

TEST(ClusterReference, StopsAtItsLimits) {
  EXPECT_THROW(validate_epoch(ring_epoch(INT64_MAX, 7)), UserError);
  Call call = ring_epoch(5, 7);
  call.at("num_parts") = int64_t{1} << 20;
  EXPECT_THROW(validate_epoch(call), UserError);
}

TEST(UndirectedGraph, CountsEachEdgeOnceAndCutsARingIntoArcs) {
  std::vector<Edge> edges = undirected_ring(12);
  edges.insert(edges.end(), {{3, 3}, {0, 1}});
  const UndirectedGraph ring(12, edges);
  EXPECT_EQ(ring.edges(), 12);
  EXPECT_EQ(ring.largest_degree(), 2);
  EXPECT_TRUE(ring.is_connected());
  EXPECT_FALSE(UndirectedGraph(13, edges).is_connected());
  const std::vector<int64_t> part = ring.greedy_partition(3);
  EXPECT_EQ(ring.cut(part), 3);
  EXPECT_EQ(std::ranges::count(part, 2), 4);
}

}  // namespace
}  // namespace opconform::cluster
