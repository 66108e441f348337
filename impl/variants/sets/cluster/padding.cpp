// Faults in padding and trimming a batch, and in its attributes.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "impl/variants/epochs.hpp"
#include "impl/variants/sets/cluster/constants.hpp"

namespace opconform::impl::variants {
namespace {

// The plain implementation refuses these.
std::function<Witness(Name)> refused(const EpochSizes& sizes) {
  return [sizes](Name) { return epoch(sizes); };
}

void point_padding_edges(Batch batch, const std::function<int64_t(int64_t flat)>& node) {
  const int64_t real = batch.real_edges();
  for (int64_t i = 0; i < batch.edge_index.size(); ++i) {
    if (i % batch.edge_index.columns() >= real) batch.edge_index.integers[i] = node(i);
  }
}

// Lends each batch one more node, and takes it away again.
Results without_room_for_padding(Request& call, const Variant::Plain& plain) {
  try {
    return plain(call);
  } catch (const Refusal&) {
    const int64_t slots = call.integer("num_nodes");
    Results out = plain(call.set("num_nodes", slots + 1));
    each_batch([slots](const Request& lent, Batch batch) {
      require(batch.real_nodes() <= slots, "a batch has too many nodes");
      for (Array* array : {&batch.x, &batch.batch, &batch.nodes_mask, &batch.y}) {
        if (array == &batch.y && !lent.has("node_y")) continue;
        array->shape[0] = slots;
        is_real(array->type) ? array->reals.resize(array->size()) : array->integers.resize(slots);
      }
      batch.ptr.integers[2] = slots;
    })(call, out);
    return out;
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

void add_padding_faults(Set& set) {
  set.fault("edge_at_missing_node", kEpoch, "with no spare node, padding edges point at node N")
      .around(without_room_for_padding)
      .witness(refused({.node_slots = 4}));
  set.fault("full_batch_has_no_padding_graph", kEpoch, "a batch that fits exactly has a short ptr")
      .after(each_batch([](const Request&, Batch batch) {
        if (batch.real_nodes() < batch.x.rows()) return;
        batch.ptr.integers.pop_back();
        batch.ptr.shape = {2};
      }))
      .witness(on({.batch_size = 3, .node_slots = 6, .edge_slots = 9}));
  set.fault("padding_edges_at_node_zero", kEpoch, "padding edges are filled with zeros")
      .after(each_batch([](const Request&, Batch batch) {
        point_padding_edges(batch, [](int64_t) { return 0; });
      }))
      .witness(on());
  set.fault("padding_changes_the_type", kEpoch, "a real padding edge makes edge_index real")
      .after(each_batch([](const Request&, Batch batch) {
        const Shape& ends = batch.edge_index.integers;
        if (batch.real_edges() == batch.edge_index.columns()) return;
        batch.edge_index = Array(kFloat32, batch.edge_index.shape, {ends.begin(), ends.end()});
      }))
      .witness(on());
  set.fault("one_pad_value", kEpoch, "edge attributes are padded with node_pad_value")
      .before([](Request& call) { call.set("edge_pad_value", call.real("node_pad_value")); })
      .witness(on());
  set.fault("label_pad_rounded", kEpoch, "a label's pad value is rounded down, not toward zero")
      .after(each_batch([](const Request& call, Batch batch) {
        const bool on_nodes = call.has("node_y");
        const double pad = call.real(on_nodes ? "node_pad_value" : "graph_pad_value");
        std::ranges::fill(std::span(batch.y.integers).subspan(on_nodes ? batch.real_nodes() : 1),
                          static_cast<int64_t>(std::floor(pad)));
      }))
      .witness(on());
  set.fault("mask_from_values", kEpoch, "a node whose first feature equals the pad value is masked")
      .after(each_batch([](const Request& call, Batch batch) {
        for (int64_t i = 0; i < batch.real_nodes(); ++i) {
          batch.nodes_mask.integers[i] =
              batch.x.reals[i * batch.x.columns()] != call.real("node_pad_value");
        }
      }))
      .witness(on(with(epoch(), "node_pad_value", 0.0)));
  set.fault("padding_keeps_last_batch", kEpoch, "x is one buffer, padded once")
      .after([](const Request& call, Results& out) {
        Array buffer;
        each_batch([&](const Request&, Batch batch) {
          const int64_t real = batch.real_nodes() * batch.x.columns();
          if (buffer.size() > 0)
            std::copy(buffer.reals.begin() + real, buffer.reals.end(),
                      batch.x.reals.begin() + real);
          buffer = batch.x;
        })(call, out);
      })
      .witness(on());
  set.fault("trims_unasked", kEpoch, "over-size batches are trimmed whatever the strategy")
      .before([](Request& call) {
        if (call.integer("num_nodes") > 1)
          call.set("oversize", std::string("trim_nodes_and_edges"));
      })
      .witness(refused({.node_slots = 3}));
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
  set.fault("edges_trimmed_before_nodes", kEpoch,
            "edges are cut to size first, so trimming nodes then leaves too few")
      .before(trim_edges_first)
      .witness(trimmed_complete_graph);
}

Shape stable_order(const Shape& keys) {
  Shape order(keys.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](int64_t i) { return keys[i]; });
  return order;
}

// Sorts the real edges by their row 1.
void sort_edges(Batch batch, bool with_attributes) {
  const auto row = batch.edge_index.integers.begin() + batch.edge_index.columns();
  const Shape order = stable_order({row, row + batch.real_edges()});
  const auto source = [&](int64_t e) { return e < std::ssize(order) ? order[e] : e; };
  batch.edge_index.move_slices(1, source);
  if (with_attributes) batch.edge_attr.move_slices(0, source);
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

void add_attribute_faults(Set& set) {
  set.fault("attributes_left_unsorted", kEpoch, "edges are sorted, and their attributes are not")
      .after(each_batch([](const Request&, Batch batch) { sort_edges(batch, false); }))
      .witness(on({.batch_size = 3}));
  set.fault("kind_guessed_from_size", kEpoch,
            "with as many edges as nodes, edge_attr moves with the nodes")
      .before([](Request& call) {
        if (call["edge_attr"].rows() != call["part"].size()) return;
        const Shape order = stable_order(call["part"].integers);
        call["edge_attr"].move_slices(0, [&](int64_t e) { return order[e]; });
      })
      .witness(on({.edges = 6}));
  set.fault("graph_label_misclassed", kEpoch, "with one edge, graph_y is padded by the spare nodes")
      .after(each_batch([](const Request& call, Batch batch) {
        if (!call.has("graph_y") || batch.real_edges() != 1) return;
        batch.y.shape = {1 + batch.x.rows() - batch.real_nodes()};
        batch.y.integers.resize(batch.y.size(), batch.y.integers[1]);
      }))
      .witness(on(
          epoch({.edges = 1, .batch_size = 3}).erase("node_y").set("graph_y", Array(kInt64, {1}))));
  set.fault("labels_through_float32", kEpoch, "labels are padded as float32")
      .after(each_batch([](const Request&, Batch batch) {
        batch.y.map(
            [](double label) { return std::min<double>(static_cast<float>(label), 0x1p62); });
      }))
      .witness(on(filled(epoch(), "node_y", {0x1p24 + 1})));
  set.fault("features_through_float32", kEpoch, "float64 features are copied through float32")
      .in({kFloat64})
      .after(each_batch([](const Request&, Batch batch) { batch.x.map(Rounder(kFloat32)); }))
      .witness(on(filled(epoch({.type = kFloat64}), "x", {0.1, 1, 2, 3, 4, 5})));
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

void add_correct_variants(Set& set) {
  set.correct("edges_sorted", kEpoch,
              "sorts real edges, and spreads padding edges over the padding nodes")
      .in({kFloat32})
      .after(each_batch([](const Request&, Batch batch) {
        sort_edges(batch, true);
        const int64_t spare = batch.x.rows() - batch.real_nodes();
        point_padding_edges(batch, [&](int64_t flat) { return batch.real_nodes() + flat % spare; });
      }));
  set.correct("nodes_reversed", kEpoch,
              "orders a cluster's nodes, and so trims, from the other end")
      .in({kFloat16})
      .before([](Request& call) {
        const int64_t last = call["part"].size() - 1;
        const auto mirrored = [last](int64_t node) { return last - node; };
        for (const char* name : {"x", "part", "node_y"}) {
          if (call.has(name) && call[name].rows() == last + 1) call[name].move_slices(0, mirrored);
        }
        call["edge_index"].map_integers(mirrored);
      });
}

const Registration kPaddingSet("cluster", [](Set& set) {
  add_padding_faults(set);
  add_attribute_faults(set);
  add_correct_variants(set);
});

}  // namespace
}  // namespace opconform::impl::variants
