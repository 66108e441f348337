// Faults in which nodes and edges a batch of clusters holds.
#include <algorithm>
#include <numeric>
#include <set>
#include <utility>

#include "impl/variants/epochs.hpp"
#include "impl/variants/sets/cluster/constants.hpp"

namespace opconform::impl::variants {
namespace {

void join_first_64_clusters_alone(Request& call) {
  Shape slot(call.integer("num_parts"));
  for (int64_t i = 0; i < std::ssize(slot); ++i) {
    slot[call.has("order") ? call.list("order")[i] : i] = i % call.integer("batch_size");
  }
  const Shape& part = call["part"].integers;
  filter_edges(call, [&](int64_t from, int64_t to) {
    return part[from] == part[to] || slot[part[to]] < 64;
  });
}

void renumber_occupied_clusters(Request& call) {
  Shape before(call.integer("num_parts") + 1);
  for (const int64_t part : call["part"].integers) before[part + 1] = 1;
  std::partial_sum(before.begin(), before.end(), before.begin());
  call["part"].map_integers([&](int64_t part) { return before[part]; });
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

void add_subgraph_faults(Set& set) {
  set.fault("edges_between_clusters_lost", kEpoch, "each cluster keeps its inner edges alone")
      .before([](Request& call) {
        const Shape& part = call["part"].integers;
        filter_edges(call, [&](int64_t from, int64_t to) { return part[from] == part[to]; });
      })
      .witness(on({.batch_size = 3}));
  set.fault("duplicates_merged", kEpoch, "edges are coalesced")
      .before([](Request& call) {
        std::set<std::pair<int64_t, int64_t>> seen;
        filter_edges(call, [&](int64_t from, int64_t to) { return seen.emplace(from, to).second; });
      })
      .witness(on({.batch_size = 3}));
  set.fault("self_loops_dropped", kEpoch, "a self-loop is taken for padding")
      .before([](Request& call) { filter_edges(call, std::not_equal_to<>()); })
      .witness(on());
  set.fault("edgeless_batch_refused", kEpoch, "a batch without edges raises an error")
      .after(each_batch(
          [](const Request&, Batch batch) { require(batch.real_edges() > 0, "no edges"); }))
      .witness(on({.edges = 1}));
  set.fault("last_batch_always_dropped", kEpoch, "a partial batch after full ones is dropped")
      .before([](Request& call) { call.set("drop_last", true); })
      .witness(on());
  set.fault("clusters_sorted_in_a_batch", kEpoch,
            "a batch's clusters are merged in ascending order")
      .before([](Request& call) {
        if (!call.has("order")) return;
        Shape order = call.list("order");
        const int64_t size = std::min(call.integer("batch_size"), std::ssize(order));
        for (int64_t i = 0; i < std::ssize(order); i += size) {
          std::sort(order.begin() + i, order.begin() + std::min(i + size, std::ssize(order)));
        }
        call.set("order", order);
      })
      .witness(on(with(epoch(), "order", Shape{2, 0, 1})));
  set.fault("part_in_a_byte", kEpoch, "a node's cluster is kept in 8 bits")
      .before([](Request& call) {
        call["part"].map_integers([](int64_t part) { return part & 0xff; });
      })
      .witness(on({.nodes = 300, .parts = 300, .batch_size = 300, .node_slots = 301}));
  set.fault("local_index_in_16_bits", kEpoch, "renumbered nodes are kept in 16 bits")
      .after(each_batch([](const Request&, Batch batch) {
        for (int64_t& node : batch.edge_index.integers)
          node &= node < batch.real_nodes() ? 0xffff : -1;
      }))
      .witness([](Name) {
        Request call = epoch({.nodes = 65540, .edges = 1, .parts = 1, .node_slots = 65541});
        return filled(call, "edge_index", {0, 65539});
      });
  set.fault("members_in_one_word", kEpoch,
            "a batch's clusters are a 64-bit mask, so edges into later ones from others are lost")
      .before(join_first_64_clusters_alone)
      .witness([](Name) {
        return epoch_witness(epoch({.nodes = 71,
                                    .edges = 71,
                                    .parts = 71,
                                    .batch_size = 71,
                                    .node_slots = 72,
                                    .edge_slots = 72}));
      });
  set.fault("empty_clusters_closed_up", kEpoch,
            "offsets come from the distinct values of part, so an empty cluster shifts the rest")
      .before(renumber_occupied_clusters)
      .witness([](Name) {
        return epoch_witness(filled(epoch({.parts = 4}), "part", {0, 2, 3}));
      });
  set.fault("edge_key_in_32_bits", kEpoch,
            "edges are sorted by an int32 row * n + column, and a negative key marks a dropped one")
      .before([](Request& call) {
        const int64_t nodes = call["part"].size();
        filter_edges(call, [nodes](int64_t from, int64_t to) {
          return static_cast<int32_t>(from * nodes + to) >= 0;
        });
      })
      .witness([](Name) {
        const Request call = epoch({.nodes = 46342, .edges = 1, .parts = 1, .node_slots = 46343});
        return filled(call, "edge_index", {46341, 0});
      });
  set.fault("membership_stamp_in_a_byte", kEpoch,
            "nodes are stamped with 8 bits of their batch, so an edge 256 batches back is kept")
      .before(keep_edges_to_stale_stamps)
      .witness([](Name) {
        const Request call = epoch({.nodes = 257, .edges = 1, .parts = 257, .batch_size = 1});
        return epoch_witness(filled(call, "edge_index", {256, 0}));
      });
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
}

const Registration kSubgraphsSet("cluster", add_subgraph_faults);

}  // namespace
}  // namespace opconform::impl::variants
