#include "impl/cluster/ops.hpp"

#include <gmock/gmock.h>

#include "impl/support/local_call.hpp"

namespace opconform::impl {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

Buffer buffer(Type type, const Shape& shape, const std::vector<int64_t>& values) {
  Buffer result(type, shape);
  result.assign(values);
  return result;
}

std::vector<Buffer> run(LocalCall& call) {
  Backend backend;
  add_cluster_ops(backend);
  return call.run(backend);
}

// A directed ring of six, in which node i has the feature 10 + i and edge i the attribute 20 + i.
struct Ring {
  Buffer x = buffer(Type::kFloat16, {6, 1}, {10, 11, 12, 13, 14, 15});
  Buffer edges = buffer(Type::kInt32, {2, 6}, {0, 1, 2, 3, 4, 5, 1, 2, 3, 4, 5, 0});
  Buffer attr = buffer(Type::kFloat16, {6, 1}, {20, 21, 22, 23, 24, 25});
  Buffer y = buffer(Type::kInt32, {1}, {7});
  Buffer part = buffer(Type::kInt32, {6}, {1, 1, 0, 0, 2, 2});

  std::vector<Buffer> epoch(int64_t nodes, int64_t edge_slots, const char* oversize = "error") {
    LocalCall call("cluster_epoch");
    call.tensor("x", x).tensor("edge_index", edges).tensor("edge_attr", attr);
    call.none("node_y").tensor("graph_y", y).tensor("part", part).integer("num_parts", 3);
    call.none("order").integer("batch_size", 2).flag("drop_last", false);
    call.integer("num_nodes", nodes).integer("num_edges", edge_slots);
    call.real("node_pad_value", -1).real("edge_pad_value", -2).real("graph_pad_value", -3.5);
    return run(call.string("oversize", oversize));
  }
};

auto refuses(const char* text) { return ThrowsMessage<Refusal>(HasSubstr(text)); }

TEST(ClusterEpochKernel, MergesClustersAndPads) {
  const std::vector<Buffer> out = Ring().epoch(5, 4);
  ASSERT_EQ(out.size(), 18);
  EXPECT_THAT(out[0].reals(), ElementsAre(12, 13, 10, 11, -1));
  EXPECT_THAT(out[1].integers(), ElementsAre(2, 3, 0, 4, 3, 0, 1, 4));
  EXPECT_EQ(out[1].type, Type::kInt32);
  EXPECT_THAT(out[2].reals(), ElementsAre(20, 21, 22, -2));
  EXPECT_THAT(out[3].integers(), ElementsAre(7, -3));
  EXPECT_THAT(out[4].integers(), ElementsAre(0, 0, 0, 0, 1));
  EXPECT_THAT(out[5].integers(), ElementsAre(0, 4, 5));
  EXPECT_THAT(out[6].integers(), ElementsAre(1, 1, 1, 1, 0));
  EXPECT_THAT(out[7].integers(), ElementsAre(1, 1, 1, 0));
  EXPECT_THAT(out[8].integers(), ElementsAre(1, 0));
  EXPECT_THAT(out[9].reals(), ElementsAre(14, 15, -1, -1, -1));
}

TEST(ClusterEpochKernel, RefusesWhatDoesNotFit) {
  EXPECT_THAT([] { Ring().epoch(3, 4); }, refuses("more than num_nodes"));
  EXPECT_THAT([] { Ring().epoch(5, 2); }, refuses("more than num_edges"));
  EXPECT_THAT([] { Ring().epoch(4, 4); }, refuses("no node is left"));
  EXPECT_THAT(Ring().epoch(4, 3)[5].integers(), ElementsAre(0, 4, 4));
}

TEST(ClusterEpochKernel, ATrimLeavesANodeForThePaddingEdges) {
  const std::vector<Buffer> out = Ring().epoch(4, 4, "trim_nodes");
  EXPECT_THAT(out[0].reals(), ElementsAre(12, 13, 10, -1));
  EXPECT_THAT(out[1].integers(), ElementsAre(0, 3, 3, 3, 1, 3, 3, 3));
}

// Edge i goes from node i / 7 to node i, both modulo 6, so runs of one batch cross the chunks'
// ends.
TEST(ClusterEpochKernel, KeepsTheFirstEdgesOfALongListInOrder) {
  constexpr int64_t kEdges = 2000;
  constexpr int64_t kSlots = 150;
  Ring ring;
  ring.edges = Buffer(Type::kInt32, {2, kEdges});
  std::vector<int64_t> ids(kEdges);
  std::vector<int64_t> kept[2];
  for (int32_t i = 0; i < kEdges; ++i) {
    const int32_t from = ring.edges.as<int32_t>()[i] = i / 7 % 6;
    const int32_t to = ring.edges.as<int32_t>()[kEdges + i] = i % 6;
    ids[i] = i;
    // The first batch is nodes 2, 3, 0 and 1, and the trim leaves it the first two.
    if (from / 4 == to / 4 && from > 1 && to > 1) kept[from / 4].push_back(i);
  }
  ASSERT_GT(kept[0].size(), kSlots);
  ring.attr = buffer(Type::kFloat16, {kEdges, 1}, ids);
  const std::vector<Buffer> out = ring.epoch(3, kSlots, "trim_nodes_and_edges");
  for (const int64_t batch : {0, 1}) {
    std::vector<double> expected(kept[batch].begin(), kept[batch].end());
    expected.resize(kSlots);
    EXPECT_EQ(out[9 * batch + 2].reals(), expected);
  }
}

TEST(ClusterEpochKernel, RefusesIndicesOutOfRange) {
  Ring ring;
  ring.edges.as<int32_t>()[3] = -1;
  EXPECT_THAT([&] { ring.epoch(5, 4); }, refuses("edge_index names a node"));
  ring.part.as<int32_t>()[0] = 3;
  EXPECT_THAT([&] { ring.epoch(5, 4); }, refuses("part names a cluster"));
}

std::vector<int64_t> partition(const Buffer& edges, int64_t nodes, int64_t parts) {
  LocalCall call("partition_graph");
  call.tensor("edge_index", edges).integer("num_nodes", nodes).integer("num_parts", parts);
  return run(call).at(0).integers();
}

TEST(PartitionKernel, SeparatesTwoCliquesListedOneWayWithSelfLoops) {
  std::vector<int64_t> ends;
  for (int64_t a = 0; a < 32; ++a) {
    for (int64_t b = a; b < 32; b += 2) ends.insert(ends.end(), {a, b});
  }
  Buffer edges = buffer(Type::kInt64, {2, std::ssize(ends) / 2}, ends);
  edges.strides = {1, 2};
  const std::vector<int64_t> part = partition(edges, 32, 2);
  for (int64_t node = 1; node < 32; ++node) EXPECT_EQ(part[node], 1 - part[node - 1]);
}

TEST(PartitionKernel, TakesOnePartAndRefusesMoreThanNodes) {
  const Buffer no_edges(Type::kInt64, {2, 0});
  EXPECT_THAT(partition(no_edges, 3, 1), ElementsAre(0, 0, 0));
  EXPECT_THAT([&] { partition(no_edges, 3, 4); }, refuses("num_parts"));
}

}  // namespace
}  // namespace opconform::impl
