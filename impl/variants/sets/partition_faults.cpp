// Faults in cutting a graph into parts.
#include <algorithm>
#include <bit>
#include <set>

#include "impl/variants/catalogue.hpp"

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
}

const Registration kRegistration("core", add_partition_faults);

}  // namespace
}  // namespace opconform::impl::variants
