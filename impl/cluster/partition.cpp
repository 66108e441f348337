#include <metis.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "impl/cluster/kernels.hpp"

namespace opconform::impl::cluster {
namespace {

// Compressed rows as METIS needs them: symmetric, with no self-loop and no duplicate.
struct Adjacency {
  std::vector<idx_t> starts;
  std::vector<idx_t> neighbours;
};

void remove_duplicates(Adjacency& graph) {
  const auto nodes = static_cast<idx_t>(graph.starts.size() - 1);
  std::vector<idx_t> last_seen_from(nodes, -1);
  idx_t kept = 0;
  for (idx_t node = 0; node < nodes; ++node) {
    const idx_t first = std::exchange(graph.starts[node], kept);
    for (idx_t i = first; i < graph.starts[node + 1]; ++i) {
      const idx_t other = graph.neighbours[i];
      const bool is_new = std::exchange(last_seen_from[other], node) != node;
      if (is_new && other != node) graph.neighbours[kept++] = other;
    }
  }
  graph.starts.back() = kept;
}

Adjacency adjacency_of(const std::vector<int64_t>& ends, int64_t nodes) {
  Adjacency graph{std::vector<idx_t>(nodes + 1), std::vector<idx_t>(ends.size())};
  for (const int64_t node : ends) ++graph.starts[node];
  std::partial_sum(graph.starts.begin(), graph.starts.end(), graph.starts.begin());
  const size_t edges = ends.size() / 2;
  for (size_t i = 0; i < ends.size(); ++i) {
    const int64_t other = ends[i < edges ? i + edges : i - edges];
    graph.neighbours[--graph.starts[ends[i]]] = static_cast<idx_t>(other);
  }
  remove_duplicates(graph);
  return graph;
}

std::vector<int64_t> metis_parts(Adjacency graph, idx_t parts) {
  auto nodes = static_cast<idx_t>(graph.starts.size() - 1);
  idx_t constraints = 1;
  idx_t cut = 0;
  std::vector<idx_t> part(nodes);
  std::array<idx_t, METIS_NOPTIONS> options{};
  METIS_SetDefaultOptions(options.data());
  options[METIS_OPTION_SEED] = 1;
  const int status = METIS_PartGraphKway(&nodes, &constraints, graph.starts.data(),
                                         graph.neighbours.data(), nullptr, nullptr, nullptr, &parts,
                                         nullptr, nullptr, options.data(), &cut, part.data());
  require(status == METIS_OK, "METIS could not partition the graph");
  return {part.begin(), part.end()};
}

}  // namespace

void partition_graph(Call& call) {
  const View edge_index = edge_index_of(call);
  const int64_t nodes = call.integer("num_nodes");
  const int64_t parts = call.integer("num_parts");
  require(nodes >= 1 && nodes < kMaxItems, "num_nodes must be positive and below 2^31 - 1");
  require(parts >= 1 && parts <= nodes, "num_parts must be from 1 to num_nodes");
  const std::vector<int64_t> ends = edge_index.integers();
  require(std::ranges::all_of(ends, [&](int64_t node) { return node >= 0 && node < nodes; }),
          "edge_index names a node that does not exist");

  const View out = call.output(edge_index.type, {nodes});
  // METIS 5.1 divides by zero when asked for one part.
  out.assign(parts == 1 ? std::vector<int64_t>(nodes)
                        : metis_parts(adjacency_of(ends, nodes), static_cast<idx_t>(parts)));
}

}  // namespace opconform::impl::cluster
