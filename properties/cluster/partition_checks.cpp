// Nodes are always numbered at random, so that a partitioner learns nothing from their numbers.
#include <algorithm>
#include <iterator>

#include "properties/cluster/epoch_draw.hpp"
#include "properties/cluster/ops.hpp"
#include "properties/generate/builder/builder.hpp"
#include "properties/generate/common_checks.hpp"

namespace opconform::cluster {
namespace {

struct Problem {
  int64_t nodes;
  int64_t parts;
  std::vector<Edge> edges = {};

  void join(int64_t a, int64_t b) { edges.insert(edges.end(), {{a, b}, {b, a}}); }
};

Call call_for(Draw& draw, const Problem& problem) {
  const std::vector<int64_t> number_of = draw.data.permutation(problem.nodes);
  return {"partition_graph",
          {{"edge_index", edge_index_of(relabelled(draw.data, problem.edges, number_of))},
           {"num_nodes", problem.nodes},
           {"num_parts", problem.parts}}};
}

// Dense clusters of one size in a row, each joined to the next by one edge. A ring would give a
// spectral method two equally good directions, and with them clusters cut in half.
Problem planted_problem(Draw& draw) {
  const int64_t size = draw.integer(16, 24);
  const int64_t parts = 2 + draw.index % 7;
  const double density = draw.pick({0.8, 1.0});
  Problem problem{size * parts, parts};
  for (int64_t a = 0; a < problem.nodes; ++a) {
    for (int64_t b = a + 1; b < problem.nodes && b / size == a / size; ++b) {
      if (b == a + 1 || draw.chance(density)) problem.join(a, b);
    }
    if (a > 0 && a % size == 0) problem.join(a - 1, a);
  }
  return problem;
}

Problem grid_problem(int64_t rows, int64_t columns, int64_t parts) {
  Problem problem{rows * columns, parts};
  for (int64_t node = 0; node < problem.nodes; ++node) {
    if (node % columns > 0) problem.join(node - 1, node);
    if (node >= columns) problem.join(node - columns, node);
  }
  return problem;
}

Call planted(Draw& draw) { return call_for(draw, planted_problem(draw)); }

Call mesh(Draw& draw) {
  const int64_t parts = draw.integer(2, 9);
  const int64_t columns = draw.integer(1, 12);
  const int64_t rows = parts * draw.integer(24, 64) / columns + 1;
  return call_for(draw, grid_problem(rows, columns, parts));
}

// Isolated nodes, several components, no edge at all, one part, or a part for each node.
Call tiny(Draw& draw) {
  const int64_t nodes = draw.extent(24);
  Problem problem{nodes, draw.pick<int64_t>({1, nodes, draw.integer(1, nodes)})};
  const double density = draw.pick({0.0, 0.1, 0.3, 1.0});
  for (int64_t a = 0; a < nodes; ++a) {
    for (int64_t b = 0; b < a; ++b) {
      if (draw.chance(density)) problem.join(a, b);
    }
  }
  return call_for(draw, problem);
}

Call multigraph(Draw& draw) {
  Problem problem = planted_problem(draw);
  for (int64_t i = 0; i < problem.nodes / 4; ++i) {
    const auto [a, b] = draw.pick(problem.edges);
    problem.join(a, i % 2 == 0 ? b : a);
  }
  return call_for(draw, problem);
}

Call one_way(Draw& draw) {
  Problem problem = planted_problem(draw);
  std::erase_if(problem.edges, [](Edge edge) { return edge.from > edge.to; });
  Call call = call_for(draw, problem);
  if (draw.index % 3 == 0) return call;
  // All above the diagonal, or all below it.
  std::vector<Edge> edges = edges_of(call.tensor("edge_index"));
  for (Edge& edge : edges) {
    if ((edge.from < edge.to) == (draw.index % 3 == 1)) std::swap(edge.from, edge.to);
  }
  call.at("edge_index") = edge_index_of(edges);
  return call;
}

Call many_parts(Draw& draw) {
  const int64_t parts = draw.integer(257, 300);
  return call_for(draw, grid_problem(parts * 24, 1, parts));
}

// Twice what 16 bits hold, so that indices which wrap spoil most of the cut.
Call huge(Draw& draw) {
  const int64_t nodes = 2 * 65536 + draw.integer(1, 900);
  return call_for(draw, grid_problem(nodes, 1, draw.integer(2, 4)));
}

Call invalid_partition(Draw& draw) {
  Problem problem = grid_problem(draw.integer(2, 6), 3, 2);
  Call call = call_for(draw, problem);
  Tensor& ends = call.tensor("edge_index");
  if (draw.index % 2 == 0) {
    const int64_t wrong = draw.index % 4 == 0 ? problem.nodes : -1;
    ends.set_integer(draw.position(ends.size()), wrong);
  } else {
    call.at("num_parts") = draw.pick<int64_t>({-1, 0, problem.nodes + 1});
  }
  return call;
}

// A grid with about as many edges as the sketch.
Call partition_sized_as(Draw& draw, const Call& sketch) {
  const int64_t nodes = sketch.tensor("edge_index").extent(1) / 3 + 2;
  const int64_t columns = draw.integer(1, std::min<int64_t>(nodes / 2, 12));
  const int64_t parts = draw.integer(1, std::clamp<int64_t>(nodes / 32, 1, 9));
  return call_for(draw, grid_problem(nodes / columns, columns, parts));
}

std::vector<CheckKind> crossed_partitions() {
  const auto restrict = [](builder::Table& table) {
    builder::keep(table, "size", {"vectors", "hundreds", "long e"});
    builder::keep(table, "layout", {"offset", "transposed", "s*", "reversed*"});
  };
  return builder::crossed_checks(
      {"partition_graph", {input::index("edge_index", "2e", 0)}, {}, {}, Fold::kProducts},
      {.complete = partition_sized_as, .restrict = restrict});
}

}  // namespace

std::vector<CheckKind> partition_checks() {
  const auto is_not_quick = [](const Setting& setting) { return setting.effort != Effort::kQuick; };
  std::vector<CheckKind> kinds{
      {"planted", "Dense clusters with few edges between them give a small, balanced cut.", 28,
       single(planted)},
      {"mesh", "Paths and grids are cut into parts of about one size.", 24, single(mesh)},
      {"tiny", "Every node of a tiny, sparse or edgeless graph is in a valid part.", 36,
       single(tiny)},
      {"multigraph", "Duplicate edges and self-loops do no harm.", 7, single(multigraph)},
      {"one_way", "An edge need not be listed in both directions.", 7, single(one_way)},
      {"large", "More than 255 parts.", 1, single(many_parts)},
      {"huge", "More than 65,535 nodes and edges.", 1, single(huge), is_not_quick},
      strided_check(12, planted),
      sequence_check(3, planted),
      invalid_check(12, invalid_partition)};
  std::ranges::move(crossed_partitions(), std::back_inserter(kinds));
  return kinds;
}

}  // namespace opconform::cluster
