#include "reference/cluster/graph.hpp"

#include <algorithm>
#include <numeric>
#include <queue>

#include "reference/errors.hpp"

namespace opconform::cluster {

void validate_partition(const Call& call) {
  const int64_t nodes = call.get<int64_t>("num_nodes");
  const int64_t parts = call.get<int64_t>("num_parts");
  require_valid(nodes >= 1, "num_nodes must be at least 1");
  require_valid(parts >= 1 && parts <= nodes, "num_parts must be from 1 to num_nodes");
  validate_edge_index(call.tensor("edge_index"), element_count({nodes}));
}

UndirectedGraph::UndirectedGraph(int64_t nodes, const std::vector<Edge>& edges)
    : starts_(nodes + 1) {
  std::vector<int64_t> next(nodes + 1);
  for (const auto& [from, to] : edges) {
    ++next[from];
    ++next[to];
  }
  std::partial_sum(next.begin(), next.end(), next.begin());
  std::vector<int64_t> listed(2 * edges.size());
  for (const auto& [from, to] : edges) {
    listed[--next[from]] = to;
    listed[--next[to]] = from;
  }
  for (int64_t node = 0; node < nodes; ++node) {
    const auto first = listed.begin() + next[node];
    const auto last = std::remove(first, listed.begin() + next[node + 1], node);
    std::sort(first, last);
    std::unique_copy(first, last, std::back_inserter(neighbours_));
    starts_[node + 1] = std::ssize(neighbours_);
  }
}

int64_t UndirectedGraph::largest_degree() const {
  int64_t largest = 0;
  for (int64_t node = 0; node < nodes(); ++node) {
    largest = std::max(largest, std::ssize(neighbours(node)));
  }
  return largest;
}

bool UndirectedGraph::is_connected() const {
  std::vector<bool> seen(nodes());
  std::vector<int64_t> reached{0};
  seen[0] = true;
  for (size_t i = 0; i < reached.size(); ++i) {
    for (const int64_t other : neighbours(reached[i])) {
      if (!seen[other]) reached.push_back(other);
      seen[other] = true;
    }
  }
  return std::ssize(reached) == nodes();
}

int64_t UndirectedGraph::cut(const std::vector<int64_t>& part) const {
  int64_t arcs = 0;
  for (int64_t node = 0; node < nodes(); ++node) {
    for (const int64_t other : neighbours(node)) arcs += part[node] != part[other] ? 1 : 0;
  }
  return arcs / 2;
}

std::vector<int64_t> UndirectedGraph::greedy_partition(int64_t parts) const {
  std::vector<int64_t> part(nodes(), -1);
  // A node's neighbours that have a part, less those that have none.
  std::vector<int64_t> gain(nodes());
  for (int64_t node = 0; node < nodes(); ++node) gain[node] = -std::ssize(neighbours(node));
  // Gains only rise, so a node's newest entry comes out first and the rest are stale.
  std::priority_queue<std::pair<int64_t, int64_t>> frontier;
  int64_t seed = std::ranges::max_element(gain) - gain.begin();
  for (int64_t placed = 0; placed < nodes(); ++placed) {
    while (!frontier.empty() && part[frontier.top().second] >= 0) frontier.pop();
    while (frontier.empty() && part[seed] >= 0) seed = (seed + 1) % nodes();
    const int64_t node = frontier.empty() ? seed : frontier.top().second;
    part[node] = placed * parts / nodes();
    for (const int64_t other : neighbours(node)) {
      if (part[other] < 0) frontier.emplace(gain[other] += 2, other);
    }
  }
  return part;
}

}  // namespace opconform::cluster
