// Batches and partitions that go wrong for some orders, sizes and pad values.
#include <algorithm>
#include <bit>
#include <numeric>

#include "impl/variants/epochs.hpp"

namespace opconform::impl::variants::blind {
namespace {

// The cluster ops validate as they run, so each fault runs the plain op before it edits a call.

Results drop_highest_clusters(Request& call, const Variant::Plain& plain) {
  Results out = plain(call);
  if (!call.has("order") || !call.flag("drop_last")) return out;
  Shape order = call.list("order");
  const int64_t kept = std::ssize(order) - std::ssize(order) % call.integer("batch_size");
  std::stable_partition(order.begin(), order.end(),
                        [&](int64_t cluster) { return cluster < kept; });
  return plain(call.set("order", order));
}

Results offset_chunks_without_width(Request& call, const Variant::Plain& plain) {
  constexpr int64_t kChunk = 1024;
  Results out = plain(call);
  Array& attributes = call["edge_attr"];
  if (attributes.rows() <= kChunk || attributes.columns() < 2) return out;
  const std::vector<double> right = attributes.reals;
  const int64_t span = kChunk * attributes.columns();
  for (int64_t i = span; i < std::ssize(right); ++i) {
    attributes.reals[i] = right[i / span * kChunk + i % span];
  }
  return plain(call);
}

void leave_zero_padding_unwritten(const Request& call, Results& out) {
  constexpr size_t kResults = 9;
  constexpr size_t kPtr = 5;
  if (call.real("node_pad_value") != 0) return;
  for (size_t first = kResults; first < out.size(); first += kResults) {
    const std::vector<double>& before = out[first - kResults].reals;
    const int64_t written = out[first + kPtr].integers[1] * out[first].columns();
    std::copy(before.begin() + written, before.end(), out[first].reals.begin() + written);
  }
}

Results bisect_whole_levels(Request& call, const Variant::Plain& plain) {
  Results out = plain(call);
  if (call.integer("num_nodes") <= 1024) return out;
  const auto parts = static_cast<uint64_t>(call.integer("num_parts"));
  return plain(call.set("num_parts", static_cast<int64_t>(std::bit_floor(parts))));
}

Request path_in_parts(Name op, int64_t nodes, int64_t parts) {
  Array edges(kInt64, {2, nodes - 1});
  const auto second_row = edges.integers.begin() + nodes - 1;
  std::iota(edges.integers.begin(), second_row, 0);
  std::iota(second_row, edges.integers.end(), 1);
  Request call(op);
  return call.set("edge_index", edges).set("num_nodes", nodes).set("num_parts", parts);
}

const Registration kClustersSet("blind", [](Set& set) {
  set.fault("dropped_before_ordering", "cluster_epoch",
            "when an order is given and drop_last drops a short batch, the highest clusters are "
            "dropped instead of the last in the order")
      .around(drop_highest_clusters)
      .witness([](Name) {
        return epoch_witness(with(with(epoch(), "order", Shape{2, 0, 1}), "drop_last", true));
      });

  set.fault("attribute_chunks_ignore_width", "cluster_epoch",
            "when there are more than 1024 edges and several attributes, the offset of each "
            "later chunk of edge_attr is not multiplied by its width")
      .around(offset_chunks_without_width)
      .witness([](Name) {
        Array attributes(kFloat32, {1100, 2});
        std::iota(attributes.reals.begin(), attributes.reals.end(), 1);
        // One batch holds the whole graph, so it holds each attribute once.
        Request call = epoch({.edges = 1100, .batch_size = 3, .edge_slots = 1100});
        return Witness({call.set("edge_attr", attributes)}, [attributes](Calls calls) {
          return std::ranges::is_permutation(calls[0][2].reals, attributes.reals);
        });
      });

  set.fault("zero_padding_left_to_buffer", "cluster_epoch",
            "when the node pad value is zero and a batch is smaller than one before it, the fill "
            "is skipped and the earlier features show through")
      .after(leave_zero_padding_unwritten)
      .witness([](Name) { return epoch_witness(with(epoch(), "node_pad_value", 0.0)); });

  set.fault("bisection_stops_a_level_early", "partition_graph",
            "when more than 1024 nodes are bisected recursively and the number of parts is no "
            "power of two, the last partial level is skipped and its parts stay empty")
      .in({kInt32, kInt64})
      .around(bisect_whole_levels)
      .witness([](Name op) {
        return Witness({path_in_parts(op, 1200, 3)},
                       [](Calls calls) { return std::ranges::count(calls[0][0].integers, 2) > 0; });
      });
});

}  // namespace
}  // namespace opconform::impl::variants::blind
