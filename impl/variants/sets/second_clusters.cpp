// The second set's faults in merging clusters and in cutting a graph.
#include <algorithm>
#include <numeric>

#include "impl/variants/epochs.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kEpoch = "cluster_epoch";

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

void add_epoch_faults(Set& set) {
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
  set.fault("padding_of_128_features", kEpoch,
            "one block of 128 threads fills a padding node, and its other features stay 0")
      .after(each_batch([](const Request&, Batch batch) {
        const int64_t width = batch.x.columns();
        for (int64_t i = batch.real_nodes() * width; i < batch.x.size(); ++i) {
          if (i % width >= 128) batch.x.reals[i] = 0;
        }
      }))
      .witness([](Name) {
        return epoch({.edges = 1, .parts = 1, .node_slots = 7})
            .set("x", pattern(kFloat32, {6, 129}));
      });
}

// A path through scattered nodes, each edge listed once and from its greater end.
Witness descending_path(Name op) {
  constexpr int64_t kEdges = 210;
  Array ends(kInt64, {2, kEdges});
  for (int64_t e = 0; e < kEdges; ++e) {
    const int64_t here = e * 89 % (kEdges + 1);
    const int64_t next = (e + 1) * 89 % (kEdges + 1);
    ends.integers[e] = std::max(here, next);
    ends.integers[kEdges + e] = std::min(here, next);
  }
  Request call(op);
  call.set("edge_index", ends).set("num_nodes", kEdges + 1).set("num_parts", int64_t{4});
  return {{call}, [ends](const std::vector<Results>& calls) {
            const Shape& part = calls[0][0].integers;
            int64_t cut = 0;
            for (int64_t e = 0; e < kEdges; ++e) {
              cut += part[ends.integers[e]] != part[ends.integers[kEdges + e]];
            }
            return cut < kEdges / 8;
          }};
}

void add_partition_faults(Set& set) {
  set.fault("upper_triangle_alone", "partition_graph",
            "the graph is mirrored from its upper triangle, so an edge listed only below is lost")
      .in({kInt64})
      .before([](Request& call) {
        Shape& ends = call["edge_index"].integers;
        const size_t edges = ends.size() / 2;
        // A self-loop is ignored.
        for (size_t e = 0; e < edges; ++e) ends[e] = std::min(ends[e], ends[edges + e]);
      })
      .witness(descending_path);
}

const Registration kRegistration("second", [](Set& set) {
  add_epoch_faults(set);
  add_partition_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
