// The measures by which a partition of an undirected graph is judged.
#pragma once

#include <vector>

#include "reference/cluster/epoch.hpp"

namespace opconform::cluster {

// Throws InvalidInput for a call of partition_graph outside its domain.
void validate_partition(const Call& call);

// Direction, duplicates and self-loops are dropped.
class UndirectedGraph {
 public:
  UndirectedGraph(int64_t nodes, const std::vector<Edge>& edges);

  int64_t nodes() const { return std::ssize(starts_) - 1; }
  int64_t edges() const { return std::ssize(neighbours_) / 2; }
  std::span<const int64_t> neighbours(int64_t node) const {
    return std::span(neighbours_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
  }

  int64_t largest_degree() const;
  bool is_connected() const;
  // The edges whose ends lie in different parts.
  int64_t cut(const std::vector<int64_t>& part) const;
  // Parts of equal size, grown one after another. Each step adds the node that most lowers the cut.
  std::vector<int64_t> greedy_partition(int64_t parts) const;

 private:
  std::vector<int64_t> starts_;
  std::vector<int64_t> neighbours_;
};

}  // namespace opconform::cluster
