// Epochs with the set-up of PopTorch's test_fixed_size_dataloader_with_cluster_data.
#include <set>

#include "golden/recipes/recipes.hpp"

namespace opconform {
namespace {

constexpr int64_t kNodes = 128;
constexpr int64_t kParts = 8;
constexpr int64_t kChannels = 4;
constexpr int64_t kEdges = 640;
constexpr int64_t kClasses = 10;

// Undirected, without loops or duplicates, and mostly within parts, as after partitioning.
Tensor draw_edges(Stream& stream, const std::vector<int64_t>& part) {
  std::set<std::pair<int64_t, int64_t>> edges;
  while (std::ssize(edges) < kEdges) {
    const int64_t a = stream.integer(0, kNodes - 1);
    const int64_t b = stream.integer(0, kNodes - 1);
    if (a != b && (part[a] == part[b] || stream.chance(0.125))) edges.insert({{a, b}, {b, a}});
  }
  Tensor edge_index(DType::kInt64, {2, kEdges});
  for (int64_t e = 0; const auto& [a, b] : edges) {
    edge_index.set_integer(e, a);
    edge_index.set_integer(kEdges + e++, b);
  }
  return edge_index;
}

Call epoch(bool labels_nodes, int64_t batch_size) {
  Stream stream(8);
  std::vector<int64_t> part = stream.permutation(kNodes);
  for (int64_t& node : part) node %= kParts;
  const int64_t num_nodes = kNodes / kParts * batch_size + 10;
  return call_from(
      "cluster_epoch",
      {{"x", uniform_tensor(stream, DType::kFloat32, {kNodes, kChannels}, -1)},
       {"edge_index", draw_edges(stream, part)},
       // Each edge's own, so that a swap shows.
       {"edge_attr", Tensor::of_integers(DType::kFloat32, {kEdges, 1}, stream.permutation(kEdges))},
       {labels_nodes ? "node_y" : "graph_y",
        integer_tensor(stream, DType::kInt64, {labels_nodes ? kNodes : 1}, 1, kClasses)},
       {"part", Tensor::of_integers(DType::kInt64, {kNodes}, part)},
       {"num_parts", kParts},
       {"batch_size", batch_size},
       {"drop_last", false},
       {"num_nodes", num_nodes},
       {"num_edges", 8 * num_nodes},
       {"node_pad_value", 0.0},
       {"edge_pad_value", 0.0},
       {"graph_pad_value", 0.0},
       {"oversize", std::string("trim_nodes_and_edges")}});
}

Recipe task_recipe(const std::string& task) {
  const bool labels_nodes = task == "node";
  return {"poptorch-" + task + "-task",
          DType::kFloat32,
          "As in PopTorch's test_fixed_size_dataloader_with_cluster_data: batches of 1, 2 and 4.",
          {epoch(labels_nodes, 1), epoch(labels_nodes, 2), epoch(labels_nodes, 4)}};
}

}  // namespace

std::vector<Recipe> cluster_recipes() { return {task_recipe("graph"), task_recipe("node")}; }

}  // namespace opconform
