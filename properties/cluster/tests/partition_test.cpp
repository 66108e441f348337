#include <gmock/gmock.h>
#include <metis.h>

#include <algorithm>
#include <deque>

#include "properties/generate/draw.hpp"
#include "properties/tests/support.hpp"
#include "reference/cluster/graph.hpp"

namespace opconform::cluster {
namespace {

using namespace opconform::testing;
using Partitioner = std::function<IntList(const UndirectedGraph&, int64_t parts)>;

CheckResult run(const std::string& kind, const Partitioner& partitioner, uint64_t seed = 1) {
  FunctionBackend backend([&](const Call& call) {
    const UndirectedGraph graph(call.get<int64_t>("num_nodes"),
                                edges_of(call.tensor("edge_index")));
    const IntList part = partitioner(graph, call.get<int64_t>("num_parts"));
    return std::vector{Tensor::of_integers(DType::kInt64, {graph.nodes()}, part)};
  });
  const Check check = check_named("partition_graph", DType::kInt64, kind, "{}", Effort::kStandard);
  return run_check(check, backend, {}, {.seed = seed, .shrink = false});
}

Partitioner metis(decltype(&METIS_PartGraphKway) method) {
  return [method](const UndirectedGraph& graph, int64_t num_parts) {
    std::vector<idx_t> starts{0};
    std::vector<idx_t> neighbours;
    for (int64_t node = 0; node < graph.nodes(); ++node) {
      std::ranges::copy(graph.neighbours(node), std::back_inserter(neighbours));
      starts.push_back(static_cast<idx_t>(neighbours.size()));
    }
    auto nodes = static_cast<idx_t>(graph.nodes());
    auto parts = static_cast<idx_t>(num_parts);
    idx_t constraints = 1;
    idx_t cut = 0;
    std::vector<idx_t> part(nodes);
    method(&nodes, &constraints, starts.data(), neighbours.data(), nullptr, nullptr, nullptr,
           &parts, nullptr, nullptr, nullptr, &cut, part.data());
    return IntList(part.begin(), part.end());
  };
}

// Cruder than any partitioner in use: breadth-first growth from the lowest free node.
IntList grown(const UndirectedGraph& graph, int64_t parts) {
  IntList part(graph.nodes(), -1);
  std::deque<int64_t> queue;
  for (int64_t placed = 0, seed = 0; placed < graph.nodes(); ++placed) {
    const int64_t current = placed * parts / graph.nodes();
    if (placed > 0 && current != (placed - 1) * parts / graph.nodes()) queue.clear();
    while (!queue.empty() && part[queue.front()] >= 0) queue.pop_front();
    while (part[seed] >= 0) ++seed;
    const int64_t node = queue.empty() ? seed : queue.front();
    part[node] = current;
    std::ranges::copy(graph.neighbours(node), std::back_inserter(queue));
  }
  return part;
}

TEST(PartitionGraph, SoundPartitionersPass) {
  for (const Partitioner& partitioner :
       {metis(METIS_PartGraphKway), metis(METIS_PartGraphRecursive), Partitioner(grown)}) {
    for (const char* kind : {"planted", "mesh", "multigraph", "one_way", "large"}) {
      for (const uint64_t seed : {1, 2}) {
        const CheckResult result = run(kind, partitioner, seed);
        EXPECT_EQ(result.outcome, Outcome::kPass)
            << kind << ": " << (result.failure ? result.failure->verdict.lines[0] : "");
      }
    }
  }
}

TEST(PartitionGraph, ASmallCutIsAskedOfPlantedAndLargeGraphs) {
  for (const char* kind : {"planted", "multigraph", "one_way", "large"}) {
    CheckResult result = run(kind, grown);
    EXPECT_EQ(result.reached["small cut asked"], result.cases) << kind;
  }
  CheckResult mesh = run("mesh", grown);
  EXPECT_EQ(mesh.reached["balance asked"], mesh.cases);
}

// Changes each node's part of a sound partition.
Partitioner spoiled(int64_t (*spoil)(const IntList& sound, int64_t node, int64_t parts)) {
  return [spoil](const UndirectedGraph& graph, int64_t parts) {
    const IntList sound = graph.greedy_partition(parts);
    IntList part;
    for (int64_t node = 0; node < graph.nodes(); ++node) part.push_back(spoil(sound, node, parts));
    return part;
  };
}

TEST(PartitionGraph, BlindAndLopsidedPartitionersFail) {
  using Parts = const IntList&;
  const std::pair<const char*, Partitioner> faults[] = {
      {"cut", spoiled([](Parts, int64_t node, int64_t k) { return node % k; })},
      {"cut", spoiled([](Parts p, int64_t node, int64_t k) { return node * k / std::ssize(p); })},
      {"cut",
       spoiled([](Parts, int64_t node, int64_t k) { return Stream(node).integer(0, k - 1); })},
      {"cut", spoiled([](Parts p, int64_t node, int64_t) { return p[(node + 1) % p.size()]; })},
      {"balance", spoiled([](Parts, int64_t, int64_t) { return int64_t{0}; })},
      {"balance",
       spoiled([](Parts p, int64_t node, int64_t k) { return std::min(p[node], k - 2); })},
      {"index out of range", spoiled([](Parts p, int64_t node, int64_t) { return p[node] + 1; })}};
  for (const auto& [cause, partitioner] : faults) {
    const CheckResult result = run("planted", partitioner);
    ASSERT_TRUE(result.failure) << cause;
    EXPECT_EQ(result.failure->verdict.cause, cause);
  }
}

TEST(PartitionGraph, NarrowCountersFail) {
  const auto in_a_byte = [](const IntList& p, int64_t node, int64_t) { return p[node] & 0xff; };
  EXPECT_TRUE(run("large", spoiled(in_a_byte)).failure);
  const auto in_16_bits = [](const IntList& p, int64_t node, int64_t) { return p[node & 0xffff]; };
  EXPECT_TRUE(run("huge", spoiled(in_16_bits)).failure);
}

}  // namespace
}  // namespace opconform::cluster
