// Faults in cutting a graph into parts.
#include <algorithm>
#include <bit>
#include <set>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

// A path through the nodes in scattered order. A right partition has no empty part, and cuts few.
std::function<Witness(Name)> path(int64_t nodes, int64_t parts, int64_t isolated = 0) {
  return [=](Name op) {
    Array ends(kInt64, {2, nodes - 1});
    for (int64_t i = 0; i < ends.size(); ++i) {
      ends.integers[i] = (i % (nodes - 1) + i / (nodes - 1)) * 7919 % nodes;
    }
    Request call(op);
    call.set("edge_index", ends).set("num_nodes", nodes + isolated).set("num_parts", parts);
    return Witness({call}, [=](const std::vector<Results>& calls) {
      const Shape& part = calls[0][0].integers;
      if (std::ssize(part) != nodes + isolated) return false;
      int64_t cut = 0;
      for (int64_t e = 0; e < nodes - 1; ++e)
        cut += part[ends.integers[e]] != part[ends.integers[nodes - 1 + e]];
      const std::set used(part.begin(), part.end());
      return std::ssize(used) == parts && *used.rbegin() == parts - 1 && cut < nodes / 8;
    });
  };
}

Variant& partition_fault(Set& set, const char* name, const char* description) {
  return set.fault(name, "partition_graph", description).in({kInt64});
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

void add_partition_faults(Set& set) {
  partition_fault(set, "edges_ignored", "nodes are split by their numbers")
      .after([](const Request& call, Results& out) {
        int64_t node = 0;
        out[0].map_integers(
            [&](int64_t) { return node++ * call.integer("num_parts") / out[0].size(); });
      })
      .witness(path(200, 4));
  partition_fault(set, "power_of_two_parts",
                  "bisection stops at a power of two, and the other parts are empty")
      .before([](Request& call) {
        call.set("num_parts",
                 static_cast<int64_t>(std::bit_floor<uint64_t>(call.integer("num_parts"))));
      })
      .witness(path(200, 3));
  partition_fault(set, "part_in_a_byte", "a node's part is kept in 8 bits")
      .after([](const Request&, Results& out) {
        out[0].map_integers([](int64_t part) { return part & 0xff; });
      })
      .witness(path(9000, 300));
  partition_fault(set, "nodes_counted_from_edges", "the result ends at the last node with an edge")
      .after([](const Request& call, Results& out) {
        const Shape& ends = call["edge_index"].integers;
        if (ends.empty()) return;
        out[0].shape = {std::ranges::max(ends) + 1};
        out[0].integers.resize(out[0].size());
      })
      .witness(path(200, 2, 1));
  partition_fault(set, "node_index_in_16_bits", "the adjacency lists hold 16-bit nodes")
      .before([](Request& call) {
        call["edge_index"].map_integers([](int64_t node) { return node & 0xffff; });
      })
      .witness(path(140000, 2));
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
  set.fault(
         "odd_parts_bisected_evenly", "partition_graph",
         "a bisection halves the nodes even for an odd number of parts, which unbalances 7 or 15")
      .in({kInt64})
      .around(bisecting_evenly)
      .witness(path_in_seven_parts);
}

const Registration kPartitionSet("cluster", add_partition_faults);

}  // namespace
}  // namespace opconform::impl::variants
