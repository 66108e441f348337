// Each awkward trait has a check of its own, and is kept out of the others where it can be.
#include <algorithm>
#include <array>
#include <cmath>
#include <iterator>
#include <limits>
#include <numeric>

#include "properties/cluster/epoch_draw.hpp"
#include "properties/cluster/ops.hpp"
#include "properties/generate/builder/builder.hpp"
#include "properties/generate/common_checks.hpp"
#include "properties/judge/judge.hpp"

namespace opconform::cluster {
namespace {

constexpr unsigned kSquare = kSquareBatch | kSquareGraph;
constexpr unsigned kMultigraph = kDuplicateEdge | kSelfLoop;

enum class Fate { kAnswered, kRefused };

// Draws until a call has every wanted trait, and no others but the tolerated ones.
Call draw_with(Draw& draw, unsigned wanted, unsigned tolerated, const CallGenerator& generate,
               Fate fate = Fate::kAnswered) {
  while (true) {
    Call call = generate(draw);
    if (fate == Fate::kRefused ? !is_oversize(call) : why_invalid(call, {}).has_value()) continue;
    if ((traits_of(call) & ~(tolerated & ~wanted) & ~kPartialBatch) == wanted) return call;
  }
}

Recipe small_recipe(Draw& draw, int64_t smallest_cluster, int64_t largest_cluster, int64_t degree) {
  Recipe recipe;
  recipe.cluster_sizes.resize(draw.integer(1, 7));
  for (int64_t& size : recipe.cluster_sizes) size = draw.integer(smallest_cluster, largest_cluster);
  recipe.cluster_sizes[draw.position(std::ssize(recipe.cluster_sizes))] += smallest_cluster == 0;
  const int64_t nodes = std::reduce(recipe.cluster_sizes.begin(), recipe.cluster_sizes.end());
  recipe.batch_size = draw.integer(1, 4);
  recipe.inner_edges = draw.integer(0, degree * nodes);
  recipe.outer_edges = draw.integer(0, degree * nodes);
  // Rows of a vector or more often take another path.
  const bool is_wide = draw.chance(0.3);
  recipe.channels = is_wide ? 7 + draw.extent(32) : draw.integer(1, 4);
  recipe.attributes = is_wide ? 7 + draw.extent(32) : draw.integer(1, 3);
  return recipe;
}

Call any_small(Draw& draw) { return draw_epoch(draw, small_recipe(draw, 1, 7, 3)); }
Call any_sparse(Draw& draw) { return draw_epoch(draw, small_recipe(draw, 1, 4, 1)); }

Call any_multigraph(Draw& draw) {
  Recipe recipe = small_recipe(draw, 1, draw.integer(1, 4), 2);
  recipe.multigraph = true;
  return draw_epoch(draw, recipe);
}

// Sets the fixed sizes to those of the largest batch, plus these.
Call resized(Call call, int64_t spare_nodes, int64_t spare_edges, const char* oversize = "error") {
  const Counts largest = largest_batch(call);
  call.at("num_nodes") = largest.nodes + spare_nodes;
  call.at("num_edges") = largest.edges + spare_edges;
  call.at("oversize") = std::string(oversize);
  return call;
}

Call ordinary(Draw& draw) { return draw_with(draw, 0, 0, any_small); }

Call with_last_batch(Draw& draw) {
  return draw_with(draw, 0, 0, [](Draw& inner) {
    Call call = any_small(inner);
    const int64_t parts = call.get<int64_t>("num_parts");
    call.at("batch_size") = inner.integer(std::max<int64_t>(parts - 1, 1), parts + 1);
    call.at("drop_last") = inner.index % 2 == 0;
    return resized(call, 1, 1);
  });
}

Call with_edgeless_batch(Draw& draw) {
  return draw_with(draw, kEdgelessBatch, kLoneItem, any_sparse);
}

// A batch of one node has an edge only if that is a self-loop.
Call with_lone_item(Draw& draw) {
  if (draw.index % 2 == 0) return draw_with(draw, kLoneItem, 0, any_sparse);
  return draw_with(draw, kLoneItem, kMultigraph | kSquare, any_multigraph);
}

Call with_equal_counts(Draw& draw) {
  Call call =
      draw_with(draw, draw.index % 2 == 0 ? kSquareGraph : kSquareBatch, kSquare, any_small);
  if (draw.chance(0.5)) {
    const FixedSize size(call);
    call.at("num_nodes") = call.at("num_edges") = std::max(size.nodes, size.edges);
  }
  return call;
}

Call with_empty_cluster(Draw& draw) {
  return draw_with(draw, kEmptyCluster, 0,
                   [](Draw& inner) { return draw_epoch(inner, small_recipe(inner, 0, 4, 3)); });
}

// Half of the cases have duplicates that agree in their attributes too.
Call with_repeats(Draw& draw) {
  const unsigned wanted = draw.index % 2 == 0 ? kDuplicateEdge : kSelfLoop;
  Call call = draw_with(draw, wanted, kMultigraph, any_multigraph);
  Tensor& attributes = call.tensor("edge_attr");
  if (draw.index % 4 < 2) attributes = attributes.take(0, IntList(attributes.extent(0)));
  return call;
}

int64_t shortfall(Draw& draw) { return draw.chance(0.5) ? -1 : -draw.integer(2, 8); }

Call exact_fit(Draw& draw) {
  return draw_with(draw, kFullBatch, 0, [](Draw& inner) {
    return resized(any_small(inner), inner.index % 3 == 2 ? 1 : 0, 0);
  });
}

Call refused(Draw& draw, const CallGenerator& generate) {
  return draw_with(draw, kOversizeBatch, kFullBatch, generate, Fate::kRefused);
}

// With too many nodes or too many edges, and at times leave to trim the other.
Call oversize(Draw& draw) {
  return refused(draw, [](Draw& inner) {
    const int64_t lack = shortfall(inner);
    const bool may_trim = inner.index % 4 >= 2;
    return inner.index % 2 == 0
               ? resized(any_small(inner), lack, 1, may_trim ? "trim_edges" : "error")
               : resized(any_small(inner), 1, lack, may_trim ? "trim_nodes" : "error");
  });
}

Call without_padding_node(Draw& draw) {
  return refused(draw, [](Draw& inner) {
    const int64_t spare_edges = inner.integer(1, 3);
    return resized(any_small(inner), 0, spare_edges);
  });
}

Call trimmed(Draw& draw) {
  const auto generate = [](Draw& inner) {
    constexpr std::array kStrategies{"trim_nodes", "trim_edges", "trim_nodes_and_edges"};
    const auto spare = [&] { return inner.chance(0.5) ? shortfall(inner) : inner.integer(0, 2); };
    const Counts extra{spare(), spare()};
    return resized(any_small(inner), extra.nodes, extra.edges, kStrategies[inner.index % 3]);
  };
  // One case in eight fits, and must be left whole.
  return draw_with(draw, draw.index % 8 == 7 ? 0U : kOversizeBatch, kFullBatch, generate);
}

// The first column still tells the rows apart, but for one row that looks like padding.
void make_special(Draw& draw, Tensor& matrix, double pad) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const Format& format = format_of(matrix.dtype());
  const int64_t width = matrix.extent(1);
  const int64_t disguised = draw.data.position(matrix.extent(0));
  for (int64_t flat = 0; flat < matrix.size(); ++flat) {
    const double special = draw.data.pick({std::nan(""), kInfinity, -kInfinity, 0.0, -0.0,
                                           format.largest, format.smallest_subnormal});
    if (flat % width > 0 && draw.data.chance(0.5)) matrix.set_real(flat, special);
    if (flat / width == disguised) matrix.set_real(flat, pad);
  }
}

Call special(Draw& draw) {
  Call call = ordinary(draw);
  const double pad = draw.pick({0.0, -2.5, std::nan(""), -std::numeric_limits<double>::infinity()});
  call.at("edge_pad_value") = pad;
  if (std::isfinite(pad) || !call.has("node_y")) call.at("node_pad_value") = pad;
  make_special(draw, call.tensor("x"), call.get<double>("node_pad_value"));
  make_special(draw, call.tensor("edge_attr"), pad);
  return call;
}

// The nodes, the edges, the clusters or the columns are many.
Call any_large(Draw& draw) {
  Recipe recipe = small_recipe(draw, 3, 5, 3);
  const auto many = [&](int64_t limit) { return 256 + draw.extent(draw.limit(limit)); };
  // Past each width of a block of threads in turn, from 64 to 1,024.
  const auto wide = [&] { return (int64_t{64} << draw.index / 5 % 5) + draw.extent(64); };
  switch (draw.index % 5) {
    case 0:
      recipe.cluster_sizes = {draw.extent(300), many(2000), draw.extent(10)};
      recipe.batch_size = 3;
      recipe.inner_edges = many(500);
      break;
    case 1:
      recipe.cluster_sizes.assign(draw.integer(1, 2), 70);
      recipe.inner_edges = 2 * many(2000);
      break;
    case 2:
      // Edges enough that some join batches 256 apart, which a byte cannot tell apart.
      recipe.cluster_sizes.assign(64 + many(100), 3);
      recipe.batch_size = draw.index % 2 == 0 ? 1 : draw.extent(300);
      recipe.inner_edges = 60 * std::ssize(recipe.cluster_sizes);
      recipe.outer_edges = 20 * std::ssize(recipe.cluster_sizes);
      break;
    case 3:
      recipe.channels = draw.extent(draw.limit(1100));
      recipe.attributes = wide();
      break;
    default:
      recipe.channels = wide();
      recipe.attributes = draw.extent(draw.limit(600));
  }
  return draw_epoch(draw, recipe);
}

int64_t past_16_bits(Draw& draw) { return 65536 + draw.integer(100, 900); }

Call with_huge_cluster(Draw& draw) {
  return draw_epoch(draw, {.cluster_sizes = {9, past_16_bits(draw)},
                           .batch_size = 2,
                           .inner_edges = past_16_bits(draw)});
}

// A loader may spend a Python iteration on each cluster, so nearly half are in a dropped batch.
Call with_many_clusters(Draw& draw) {
  const int64_t parts = past_16_bits(draw);
  Call call = draw_epoch(
      draw, {.cluster_sizes = IntList(parts, 1), .batch_size = parts / 2 + 1, .outer_edges = 8000});
  call.at("order") = draw.permutation(parts);
  call.at("drop_last") = true;
  return resized(std::move(call), 1, 1);
}

bool is_not_quick(const Setting& setting) { return setting.effort != Effort::kQuick; }

// Numbering clusters does not involve the data, so one type is enough.
bool is_main_type(const Setting& setting) {
  return is_not_quick(setting) &&
         (setting.dtype == DType::kFloat32 || !setting.backend_has(DType::kFloat32));
}

// A broadcast edge_index or part is another graph, which may have traits that belong elsewhere.
CheckKind strided() {
  CheckKind kind = strided_check(40, ordinary);
  kind.generate = [with_layouts = kind.generate](Draw& draw) {
    Draw again = draw;
    Case test = with_layouts(draw);
    if ((traits_of(test.calls[0]) & ~kPartialBatch) != 0) {
      const Call plain = ordinary(again);
      for (const char* name : {"edge_index", "part"}) test.calls[0].at(name) = plain.at(name);
    }
    return test;
  };
  return kind;
}

Call invalid_epoch(Draw& draw) {
  Call call = ordinary(draw);
  const int64_t nodes = call.tensor("x").extent(0);
  const int64_t parts = call.get<int64_t>("num_parts");
  const auto spoil = [&](const char* name, int64_t limit) {
    Tensor& indices = call.tensor(name);
    const int64_t wrong = draw.pick<int64_t>({-1, limit, limit, limit + 65536});
    indices.set_integer(draw.position(indices.size()), wrong);
  };
  const auto shorten = [&](const char* name) {
    Tensor& tensor = call.tensor(name);
    tensor = tensor.take(0, draw.permutation(tensor.extent(0) - 1));
  };
  const std::function<void()> faults[] = {
      [&] { spoil("edge_index", nodes); },
      [&] { spoil("part", parts); },
      [&] { shorten("edge_attr"); },
      [&] { shorten("part"); },
      [&] { shorten(call.has("node_y") ? "node_y" : "graph_y"); },
      [&] { call.at("order") = IntList(parts, parts == 1 ? 1 : 0); },
      [&] { call.at("order") = draw.permutation(parts + 1); },
      [&] { call.at("batch_size") = draw.integer(-1, 0); },
      [&] { call.at("num_nodes") = draw.integer(-1, 0); },
      [&] { call.at("oversize") = std::string("shrink"); },
      [&] { call.at("node_y") = call.at("graph_y") = None{}; },
      [&] {
        call.at("order") = None{};
        call.at("num_parts") = parts + 2 * call.get<int64_t>("batch_size");
      }};
  faults[draw.index % std::size(faults)]();
  return call;
}

Generator plain(CallGenerator generate) {
  return single(
      [generate = std::move(generate)](Draw& draw) { return draw_with(draw, 0, 0, generate); });
}

Call epoch_sized_as(Draw& draw, const Call& sketch) {
  const Tensor& x = sketch.tensor("x");
  const Tensor& attributes = sketch.tensor("edge_attr");
  Recipe recipe{.batch_size = draw.integer(1, 4),
                .inner_edges = attributes.extent(0) - attributes.extent(0) / 4,
                .outer_edges = attributes.extent(0) / 4,
                .multigraph = true,
                .channels = x.extent(1),
                .attributes = attributes.extent(1)};
  recipe.cluster_sizes.assign(draw.extent(std::min<int64_t>(x.extent(0), 12)), 1);
  for (int64_t node = std::ssize(recipe.cluster_sizes); node < x.extent(0); ++node) {
    ++recipe.cluster_sizes[draw.position(std::ssize(recipe.cluster_sizes))];
  }
  return draw_epoch(draw, recipe);
}

std::vector<CheckKind> crossed_epochs() {
  using namespace input;
  const auto restrict = [](builder::Table& table) {
    builder::keep(table, "size", {"small", "vectors", "hundreds", "*tiles", "long [ne]"});
  };
  return builder::crossed_checks({"cluster_epoch",
                                  {data("x", "nc"), index("edge_index", "2e", 'n'),
                                   data("edge_attr", "ea"), index("part", "n", 0)},
                                  {},
                                  real_dtypes(),
                                  Fold::kProducts},
                                 {.complete = epoch_sized_as, .restrict = restrict});
}

}  // namespace

std::vector<CheckKind> epoch_checks() {
  std::vector<CheckKind> kinds{
      {"content", "Each batch is the subgraph that its clusters induce, padded as asked.", 60,
       single(ordinary)},
      {"last_batch", "A last batch with fewer clusters is padded, or dropped if asked.", 18,
       single(with_last_batch)},
      {"convolution", "spline_conv gives the same on the real nodes with padding as without.", 6,
       [](Draw& draw) {
         return Case{{ordinary(draw)}, inert_padding_law().name};
       }},
      {"exact_fit", "A batch that needs no padding edge, or no padding at all.", 18,
       single(exact_fit)},
      {"equal_counts", "As many edges as nodes, in the graph or in a batch.", 24,
       single(with_equal_counts)},
      {"lone_item", "A batch of one node, or of one edge.", 24, single(with_lone_item)},
      {"edgeless", "A batch with no edge.", 24, single(with_edgeless_batch)},
      {"empty_cluster", "Clusters with no node, in batches that have some.", 18,
       single(with_empty_cluster)},
      {"multigraph", "Duplicate edges and self-loops are kept.", 18, single(with_repeats)},
      {"special", "NaN, infinities, subnormals, and rows that look like padding.", 18,
       single(special)},
      {"oversize", "Too many nodes or edges are refused, unless they may be trimmed.", 24,
       single(oversize)},
      {"no_padding_node", "A batch that needs padding edges and has no node for them is refused.",
       12, single(without_padding_node)},
      {"trim", "A trim removes no more than it must, and leaves an induced subgraph.", 60,
       single(trimmed)},
      {"large", "Hundreds or thousands of nodes, edges, clusters, batches or channels.", 25,
       plain(any_large)},
      {"huge", "More than 65,535 nodes and edges in one cluster.", 1, plain(with_huge_cluster),
       is_not_quick},
      {"many_clusters", "More than 65,535 clusters.", 1, plain(with_many_clusters), is_main_type},
      strided(),
      sequence_check(6, ordinary),
      invalid_check(36, invalid_epoch)};
  std::ranges::move(crossed_epochs(), std::back_inserter(kinds));
  return kinds;
}

}  // namespace opconform::cluster
