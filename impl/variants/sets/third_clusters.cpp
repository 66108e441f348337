// The third set's faults in merging clusters, trimming batches and cutting a graph.
#include <algorithm>
#include <bit>
#include <cmath>

#include "impl/variants/epochs.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kEpoch = "cluster_epoch";

Shape batch_of_each_node(const Request& call) {
  Shape batches = call["part"].integers;
  Shape position(call.has("order") ? call.list("order").size() : 0);
  for (int64_t i = 0; i < std::ssize(position); ++i) position[call.list("order")[i]] = i;
  const int64_t size = call.integer("batch_size");
  for (int64_t& entry : batches) entry = (position.empty() ? entry : position[entry]) / size;
  return batches;
}

// The stale end's old number names some node of this batch. Here that is the edge's other end.
void keep_edges_to_stale_stamps(Request& call) {
  const Shape batches = batch_of_each_node(call);
  Array& ends = call["edge_index"];
  for (int64_t e = 0; e < ends.columns(); ++e) {
    const int64_t from = ends.integers[e];
    int64_t& to = ends.integers[ends.columns() + e];
    const int64_t age = batches[from] - batches[to];
    if (age > 0 && age % 256 == 0) to = from;
  }
}

void trim_edges_first(Request& call) {
  if (call.text("oversize") != "trim_nodes_and_edges") return;
  const Shape batches = batch_of_each_node(call);
  const int64_t room = call.integer("num_edges");
  std::map<int64_t, int64_t> edges;
  filter_edges(call, [&](int64_t from, int64_t to) {
    return batches[from] != batches[to] || ++edges[batches[from]] <= room;
  });
}

// Any three of these nodes induce more edges than fit.
Witness trimmed_complete_graph(Name) {
  constexpr int64_t kNodes = 6;
  constexpr int64_t kEdges = kNodes * kNodes;
  Request call =
      epoch({.nodes = kNodes, .edges = kEdges, .parts = 1, .node_slots = 4, .edge_slots = 8});
  for (int64_t e = 0; e < kEdges; ++e) call["edge_index"].integers[kEdges + e] = e / kNodes;
  return {{call.set("oversize", std::string("trim_nodes_and_edges"))}, [](Calls calls) {
            const Array& edges_mask = calls[0][7];
            return edges_mask.integers.back() == 1;
          }};
}

// Each other node's feature meets a zero of the one-hot row.
void gather_by_product(Request& call) {
  Array& x = call["x"];
  if (x.rows() > 128 || x.columns() < 8) return;
  Shape not_finite(x.columns());
  for (int64_t i = 0; i < x.size(); ++i) not_finite[i % x.columns()] += !std::isfinite(x.reals[i]);
  for (int64_t i = 0; i < x.size(); ++i) {
    const int64_t own = std::isfinite(x.reals[i]) ? 0 : 1;
    if (not_finite[i % x.columns()] > own) x.reals[i] = NAN;
  }
}

void add_epoch_faults(Set& set) {
  set.fault("membership_stamp_in_a_byte", kEpoch,
            "nodes are stamped with 8 bits of their batch, so an edge 256 batches back is kept")
      .before(keep_edges_to_stale_stamps)
      .witness([](Name) {
        const Request call = epoch({.nodes = 257, .edges = 1, .parts = 257, .batch_size = 1});
        return epoch_witness(filled(call, "edge_index", {256, 0}));
      });
  set.fault("edges_trimmed_before_nodes", kEpoch,
            "edges are cut to size first, so trimming nodes then leaves too few")
      .before(trim_edges_first)
      .witness(trimmed_complete_graph);
  set.fault("order_judged_by_its_ends", kEpoch,
            "an order that starts and ends as the identity does takes the sequential path")
      .before([](Request& call) {
        if (!call.has("order")) return;
        const Shape& order = call.list("order");
        if (order.front() == 0 && order.back() == std::ssize(order) - 1) call.erase("order");
      })
      .witness([](Name) {
        return epoch_witness(with(epoch({.parts = 4}), "order", Shape{0, 2, 1, 3}));
      });
  set.fault("gathered_by_one_hot_product", kEpoch,
            "up to 128 nodes of 8 or more features are gathered by a product, which spreads NaN")
      .before(gather_by_product)
      .witness([](Name) {
        Array x = pattern(kFloat32, {6, 8});
        x.reals[0] = INFINITY;
        return Witness({epoch().set("x", x)}, [](Calls calls) {
          return std::ranges::none_of(calls[0][0].reals, [](double v) { return std::isnan(v); });
        });
      });
}

// The part of one of `pieces` equal pieces, if each bisection gives half of them to either side.
int64_t part_by_even_halves(int64_t piece, int64_t pieces, int64_t parts) {
  if (parts == 1) return 0;
  const int64_t half = pieces / 2;
  if (piece < half) return part_by_even_halves(piece, half, parts / 2);
  return parts / 2 + part_by_even_halves(piece - half, half, parts - parts / 2);
}

Results bisecting_evenly(Request& call, const Variant::Plain& plain) {
  const int64_t parts = call.integer("num_parts");
  const auto pieces = static_cast<int64_t>(std::bit_ceil<uint64_t>(parts));
  if (pieces > call.integer("num_nodes")) return plain(call);
  Results out = plain(call.set("num_parts", pieces));
  out[0].map_integers([&](int64_t piece) { return part_by_even_halves(piece, pieces, parts); });
  return out;
}

Witness path_in_seven_parts(Name op) {
  constexpr int64_t kNodes = 448;
  constexpr int64_t kParts = 7;
  Array ends(kInt64, {2, kNodes - 1});
  for (int64_t e = 0; e < kNodes - 1; ++e) {
    ends.integers[e] = e;
    ends.integers[kNodes - 1 + e] = e + 1;
  }
  Request call(op);
  call.set("edge_index", ends).set("num_nodes", kNodes).set("num_parts", kParts);
  return {{call}, [](Calls calls) {
            Shape sizes(kParts);
            for (const int64_t part : calls[0][0].integers) ++sizes.at(part);
            return 2 * kParts * std::ranges::max(sizes) <= 3 * kNodes;
          }};
}

const Registration kRegistration("third", [](Set& set) {
  add_epoch_faults(set);
  set.fault(
         "odd_parts_bisected_evenly", "partition_graph",
         "a bisection halves the nodes even for an odd number of parts, which unbalances 7 or 15")
      .in({kInt64})
      .around(bisecting_evenly)
      .witness(path_in_seven_parts);
});

}  // namespace
}  // namespace opconform::impl::variants
