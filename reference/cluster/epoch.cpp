#include "reference/cluster/epoch.hpp"

#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <unordered_set>

namespace opconform::cluster {
namespace {

// `real`, then rows of `value`.
Tensor padded(const Tensor& real, int64_t rows, double value) {
  Shape shape = real.shape();
  shape[0] = rows;
  Tensor result =
      Tensor::of_reals(real.dtype(), shape, std::vector<double>(element_count(shape), value));
  std::ranges::copy(real.bytes(), result.bytes().begin());
  return result;
}

Tensor step(DType dtype, int64_t size, int64_t at, int64_t before, int64_t after) {
  std::vector<int64_t> values(size, after);
  std::fill_n(values.begin(), at, before);
  return Tensor::of_integers(dtype, {size}, values);
}

Subgraph trimmed(Subgraph batch, const std::vector<Edge>& edges, const FixedSize& size) {
  if (size.has_too_many_nodes(batch)) {
    batch.nodes.resize(size.nodes - 1);
    const std::unordered_set<int64_t> kept(batch.nodes.begin(), batch.nodes.end());
    std::erase_if(batch.edges, [&](int64_t edge) {
      return !kept.contains(edges[edge].from) || !kept.contains(edges[edge].to);
    });
  }
  if (size.has_too_many_edges(batch)) batch.edges.resize(size.edges);
  return batch;
}

}  // namespace

std::vector<Edge> edges_of(const Tensor& edge_index) {
  const std::vector<int64_t> ends = edge_index.integers();
  std::vector<Edge> edges(ends.size() / 2);
  for (size_t i = 0; i < edges.size(); ++i) edges[i] = {ends[i], ends[edges.size() + i]};
  return edges;
}

Tensor edge_index_of(const std::vector<Edge>& edges, DType index_type) {
  std::vector<int64_t> ends(2 * edges.size());
  std::ranges::transform(edges, ends.begin(), &Edge::from);
  std::ranges::transform(edges, ends.begin() + std::ssize(edges), &Edge::to);
  return Tensor::of_integers(index_type, {2, std::ssize(edges)}, ends);
}

std::vector<Subgraph> induced_batches(const Call& call) {
  const int64_t parts = call.get<int64_t>("num_parts");
  const int64_t batch_size = call.get<int64_t>("batch_size");
  IntList position_of(parts);
  for (int64_t position = 0; position < parts; ++position) {
    position_of[call.has("order") ? call.get<IntList>("order")[position] : position] = position;
  }
  const std::vector<int64_t> part = call.tensor("part").integers();
  const auto position = [&](int64_t node) { return position_of[part[node]]; };
  const auto batch_of = [&](int64_t node) { return position(node) / batch_size; };

  std::vector<Subgraph> batches((parts - 1) / batch_size + 1);
  std::vector<int64_t> nodes(part.size());
  std::iota(nodes.begin(), nodes.end(), 0);
  std::ranges::stable_sort(nodes, {}, position);
  for (const int64_t node : nodes) batches[batch_of(node)].nodes.push_back(node);

  int64_t edge = 0;
  for (const auto& [from, to] : edges_of(call.tensor("edge_index"))) {
    if (batch_of(from) == batch_of(to)) batches[batch_of(from)].edges.push_back(edge);
    ++edge;
  }
  if (call.get<bool>("drop_last") && parts % batch_size != 0) batches.pop_back();
  return batches;
}

FixedSize::FixedSize(const Call& call)
    : nodes(call.get<int64_t>("num_nodes")), edges(call.get<int64_t>("num_edges")) {
  const auto& strategy = call.get<std::string>("oversize");
  trims_nodes = strategy == "trim_nodes" || strategy == "trim_nodes_and_edges";
  trims_edges = strategy == "trim_edges" || strategy == "trim_nodes_and_edges";
}

bool FixedSize::has_too_many_nodes(const Subgraph& batch) const {
  return std::ssize(batch.nodes) + (std::ssize(batch.edges) < edges ? 1 : 0) > nodes;
}

std::vector<Tensor> padded_batch(const Call& call, const Tensor& x, const std::vector<Edge>& edges,
                                 const Tensor& edge_attr, const Tensor& y) {
  const FixedSize size(call);
  const DType index = call.tensor("edge_index").dtype();
  const int64_t nodes = x.extent(0);
  const double node_pad = call.get<double>("node_pad_value");
  std::vector<Edge> all_edges = edges;
  all_edges.resize(size.edges, {nodes, nodes});
  return {padded(x, size.nodes, node_pad),
          edge_index_of(all_edges, index),
          padded(edge_attr, size.edges, call.get<double>("edge_pad_value")),
          call.has("node_y") ? padded(y, size.nodes, node_pad)
                             : padded(y, 2, call.get<double>("graph_pad_value")),
          step(index, size.nodes, nodes, 0, 1),
          Tensor::of_integers(index, {3}, {0, nodes, size.nodes}),
          step(DType::kBool, size.nodes, nodes, 1, 0),
          step(DType::kBool, size.edges, std::ssize(edges), 1, 0),
          step(DType::kBool, 2, 1, 1, 0)};
}

std::vector<Edge> renumbered_edges(const Subgraph& subgraph, const std::vector<Edge>& edges) {
  std::unordered_map<int64_t, int64_t> number_of;
  for (const int64_t node : subgraph.nodes) number_of.emplace(node, number_of.size());
  std::vector<Edge> renumbered;
  for (const int64_t edge : subgraph.edges) {
    renumbered.push_back({number_of.at(edges[edge].from), number_of.at(edges[edge].to)});
  }
  return renumbered;
}

std::vector<Tensor> padded_epoch(const Call& call) {
  const std::vector<Edge> edges = edges_of(call.tensor("edge_index"));
  std::vector<Tensor> results;
  for (const Subgraph& whole : induced_batches(call)) {
    const Subgraph batch = trimmed(whole, edges, FixedSize(call));
    const Tensor y =
        call.has("node_y") ? call.tensor("node_y").take(0, batch.nodes) : call.tensor("graph_y");
    std::ranges::move(
        padded_batch(call, call.tensor("x").take(0, batch.nodes), renumbered_edges(batch, edges),
                     call.tensor("edge_attr").take(0, batch.edges), y),
        std::back_inserter(results));
  }
  return results;
}

}  // namespace opconform::cluster
