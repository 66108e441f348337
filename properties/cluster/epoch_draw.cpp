#include "properties/cluster/epoch_draw.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>

namespace opconform::cluster {
namespace {

// The mantissa of bfloat16, the narrowest type.
constexpr int kDigitBits = 7;

// Full mantissas, so that a detour through a narrower type shows. The leading bits of a row's
// mantissas spell its number, so no two rows are equal.
Tensor distinct_rows(Draw& draw, int64_t rows, int64_t at_least_columns) {
  const int64_t digits = std::max<int64_t>((std::bit_width<uint64_t>(rows) + 6) / kDigitBits, 1);
  const int64_t columns = std::max(at_least_columns, digits);
  const int spare_bits = format_of(draw.setting.dtype).precision - 1 - kDigitBits;
  const uint64_t offset = draw.data.bits();
  std::vector<double> values;
  values.reserve(rows * columns);
  for (int64_t row = 0; row < rows; ++row) {
    for (int64_t column = 0; column < columns; ++column) {
      const uint64_t noise = draw.data.bits();
      const uint64_t digit = column < digits ? (row + offset) >> (kDigitBits * column) : noise >> 4;
      const uint64_t mantissa =
          (128 + digit % 128) << spare_bits | noise >> 11 >> (53 - spare_bits);
      const double scale = static_cast<double>(1 << noise % 8) * (noise & 8 ? -0x1p-10 : 0x1p-10);
      values.push_back(static_cast<double>(mantissa) * scale /
                       static_cast<double>(uint64_t{1} << spare_bits));
    }
  }
  return Tensor::of_reals(draw.setting.dtype, {rows, columns}, values);
}

// Mostly class numbers, and at times integers that a float32 cannot hold.
Tensor draw_labels(Draw& draw, int64_t count) {
  const int64_t largest = draw.data.chance(0.25) ? INT32_MAX : 9;
  std::vector<int64_t> labels(count);
  for (int64_t& label : labels) label = draw.data.integer(-1, largest);
  return Tensor::of_integers(DType::kInt64, {count}, labels);
}

// Nodes are numbered cluster by cluster here.
std::vector<Edge> draw_edges(Draw& draw, const Recipe& recipe, const std::vector<int64_t>& part) {
  std::vector<int64_t> starts(recipe.cluster_sizes.size());
  std::exclusive_scan(recipe.cluster_sizes.begin(), recipe.cluster_sizes.end(), starts.begin(),
                      int64_t{0});
  const bool symmetric = draw.chance(0.3);
  const int64_t last = std::ssize(part) - 1;
  std::vector<Edge> edges;
  while (std::ssize(edges) < recipe.inner_edges + recipe.outer_edges) {
    const int64_t from = draw.integer(0, last);
    const int64_t to =
        std::ssize(edges) < recipe.inner_edges
            ? starts[part[from]] + draw.integer(0, recipe.cluster_sizes[part[from]] - 1)
            : draw.integer(0, last);
    edges.push_back({from, to});
    if (symmetric) edges.push_back({to, from});
  }
  if (recipe.multigraph) return edges;
  std::erase_if(edges, [](Edge edge) { return edge.from == edge.to; });
  std::ranges::sort(edges);
  edges.erase(std::unique(edges.begin(), edges.end()), edges.end());
  return edges;
}

int64_t spare(Draw& draw) { return draw.chance(0.4) ? 1 : draw.extent(40); }

}  // namespace

unsigned traits_of(const Call& call) {
  unsigned traits = 0;
  const auto note = [&](Trait trait, bool holds) { traits |= holds ? trait : 0U; };
  const FixedSize size(call);
  for (const Subgraph& batch : induced_batches(call)) {
    note(kEdgelessBatch, batch.edges.empty());
    note(kLoneItem, batch.nodes.size() == 1 || batch.edges.size() == 1);
    note(kSquareBatch, batch.nodes.size() == batch.edges.size());
    note(kFullBatch,
         std::ssize(batch.nodes) == size.nodes || std::ssize(batch.edges) == size.edges);
    note(kOversizeBatch, size.has_too_many_nodes(batch) || size.has_too_many_edges(batch));
  }
  std::vector<Edge> edges = edges_of(call.tensor("edge_index"));
  std::ranges::sort(edges);
  note(kSquareGraph, std::ssize(edges) == call.tensor("x").extent(0));
  note(kDuplicateEdge, std::ranges::adjacent_find(edges) != edges.end());
  note(kSelfLoop, std::ranges::any_of(edges, [](Edge edge) { return edge.from == edge.to; }));

  std::vector<bool> is_empty(call.get<int64_t>("num_parts"), true);
  for (const int64_t part : call.tensor("part").integers()) is_empty[part] = false;
  note(kEmptyCluster, std::ranges::count(is_empty, true) > 0);
  note(kPartialBatch, std::ssize(is_empty) % call.get<int64_t>("batch_size") != 0);
  return traits;
}

std::vector<std::string> names_of(unsigned traits) {
  constexpr std::array kNames{"edgeless batch",
                              "lone node or edge",
                              "batch with edges = nodes",
                              "graph with edges = nodes",
                              "empty cluster",
                              "duplicate edge",
                              "self-loop",
                              "full batch",
                              "over-size batch",
                              "partial batch"};
  std::vector<std::string> names;
  for (size_t bit = 0; bit < kNames.size(); ++bit) {
    if ((traits >> bit & 1) != 0) names.emplace_back(kNames[bit]);
  }
  return names;
}

Counts largest_batch(const Call& call) {
  Counts largest;
  for (const Subgraph& batch : induced_batches(call)) {
    largest.nodes = std::max(largest.nodes, std::ssize(batch.nodes));
    largest.edges = std::max(largest.edges, std::ssize(batch.edges));
  }
  return largest;
}

std::vector<Edge> relabelled(Stream& stream, const std::vector<Edge>& edges,
                             const std::vector<int64_t>& number_of) {
  std::vector<Edge> result;
  result.reserve(edges.size());
  for (const int64_t edge : stream.permutation(std::ssize(edges))) {
    result.push_back({number_of[edges[edge].from], number_of[edges[edge].to]});
  }
  if (stream.chance(0.2)) std::ranges::sort(result);
  return result;
}

// The graph's form comes from the structure stream and its numbering from the data stream, so that
// siblings have the same shapes and different indices.
Call draw_epoch(Draw& draw, const Recipe& recipe) {
  const int64_t parts = std::ssize(recipe.cluster_sizes);
  std::vector<int64_t> sorted_part;
  for (int64_t cluster = 0; cluster < parts; ++cluster) {
    sorted_part.insert(sorted_part.end(), recipe.cluster_sizes[cluster], cluster);
  }
  const int64_t nodes = std::ssize(sorted_part);
  const std::vector<int64_t> number_of = draw.data.permutation(nodes);
  std::vector<int64_t> part(nodes);
  for (int64_t node = 0; node < nodes; ++node) part[number_of[node]] = sorted_part[node];
  const std::vector<Edge> edges =
      relabelled(draw.data, draw_edges(draw, recipe, sorted_part), number_of);

  const bool by_node = draw.chance(0.5);
  Call call{"cluster_epoch",
            {{"x", distinct_rows(draw, nodes, recipe.channels)},
             {"edge_index", edge_index_of(edges)},
             {"edge_attr", distinct_rows(draw, std::ssize(edges), recipe.attributes)},
             {"node_y", by_node ? Value(draw_labels(draw, nodes)) : None{}},
             {"graph_y", by_node ? None{} : Value(draw_labels(draw, 1))},
             {"part", Tensor::of_integers(DType::kInt64, {nodes}, part)},
             {"num_parts", parts},
             {"order", draw.chance(0.5) ? Value(draw.permutation(parts)) : None{}},
             {"batch_size", recipe.batch_size},
             {"drop_last", draw.chance(0.4) && recipe.batch_size <= parts},
             {"num_nodes", int64_t{0}},
             {"num_edges", int64_t{0}},
             {"node_pad_value", draw.pick({0.0, 0.0, -1.0, 7.0, -100.0})},
             {"edge_pad_value", draw.pick({0.0, 0.5, -2.0, 1.0})},
             {"graph_pad_value", draw.pick({0.0, -3.0, 11.0})},
             {"oversize", std::string("error")}}};
  const Counts largest = largest_batch(call);
  call.at("num_nodes") = largest.nodes + spare(draw);
  call.at("num_edges") = largest.edges + spare(draw);
  return call;
}

}  // namespace opconform::cluster
