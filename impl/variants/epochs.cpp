#include "impl/variants/epochs.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace opconform::impl::variants {
namespace {

constexpr size_t kResultsPerBatch = 9;

Batch batch_at(Results& results, size_t index) {
  Array* r = &results.at(index * kResultsPerBatch);
  return {r[0], r[1], r[2], r[3], r[4], r[5], r[6], r[7], r[8]};
}

Array counting(Type type, const Shape& shape, int64_t first, int64_t step, int64_t limit) {
  Array array(type, shape);
  int64_t i = 0;
  array.map([&](double) { return static_cast<double>((first + step * i++) % limit); });
  return array;
}

bool has_fixed_form(const Request& call, const Batch& batch) {
  const int64_t nodes = call.integer("num_nodes");
  return batch.x.shape == Shape{nodes, 1} && batch.edge_index.type == kInt64 &&
         batch.edge_index.shape == Shape{2, call.integer("num_edges")} &&
         batch.y.shape == Shape{call.has("node_y") ? nodes : 2} && batch.ptr.shape == Shape{3} &&
         batch.graphs_mask.integers == Shape{1, 0};
}

bool has_right_nodes(const Request& call, const Batch& batch, std::span<const int64_t> clusters) {
  const Shape& part = call["part"].integers;
  Shape expected;  // each real node's cluster
  for (const int64_t cluster : clusters) {
    expected.insert(expected.end(), std::ranges::count(part, cluster), cluster);
  }
  const double pad = call.real("node_pad_value");
  for (int64_t i = 0; i < batch.x.rows(); ++i) {
    const bool is_real_node = i < std::ssize(expected);
    const double x = batch.x.reals[i];
    const auto node = std::ranges::find(call["x"].reals, x) - call["x"].reals.begin();
    if (is_real_node ? node == std::ssize(part) || part[node] != expected[i] : x != pad)
      return false;
    if (batch.nodes_mask.value(i) != is_real_node) return false;
    if (!call.has("node_y")) continue;
    if (batch.y.value(i) != (is_real_node ? call["node_y"].value(node) : std::trunc(pad)))
      return false;
  }
  return batch.real_nodes() == std::ssize(expected);
}

bool has_right_edges(const Request& call, const Batch& batch, std::span<const int64_t> clusters) {
  const Array& given = call["edge_index"];
  const auto is_inside = [&](int64_t flat) {
    return std::ranges::count(clusters, call["part"].integers[given.integers[flat]]) > 0;
  };
  int64_t induced = 0;
  for (int64_t e = 0; e < given.columns(); ++e)
    induced += is_inside(e) && is_inside(given.columns() + e);
  for (int64_t flat = 0; flat < batch.edge_index.size(); ++flat) {
    const int64_t slot = flat % batch.edge_index.columns();
    const int64_t row = flat / batch.edge_index.columns();
    const int64_t node = batch.edge_index.integers[flat];
    const double attribute = batch.edge_attr.reals[slot];
    if (node >= batch.x.rows() || (slot < induced) != (node < batch.real_nodes())) return false;
    if (slot >= induced) {
      if (attribute != call.real("edge_pad_value")) return false;
      continue;
    }
    const int64_t end = given.integers.at(row * given.columns() + static_cast<int64_t>(attribute));
    if (batch.x.reals[node] != call["x"].reals[end]) return false;
  }
  return batch.real_edges() == induced;
}

bool is_right_epoch(const Request& call, Results results) {
  Shape order(call.integer("num_parts"));
  std::iota(order.begin(), order.end(), 0);
  if (call.has("order")) order = call.list("order");
  const auto size = static_cast<size_t>(call.integer("batch_size"));
  const size_t batches = (order.size() + (call.flag("drop_last") ? 0 : size - 1)) / size;
  if (results.size() != batches * kResultsPerBatch) return false;
  for (size_t i = 0; i < batches; ++i) {
    const Batch batch = batch_at(results, i);
    const auto clusters =
        std::span(order).subspan(i * size, std::min(size, order.size() - i * size));
    if (!has_fixed_form(call, batch) || !has_right_nodes(call, batch, clusters) ||
        !has_right_edges(call, batch, clusters)) {
      return false;
    }
  }
  return true;
}

}  // namespace

int64_t Batch::real_edges() const { return std::ranges::count(edges_mask.integers, 1); }

std::function<void(const Request&, Results&)> each_batch(
    std::function<void(const Request&, Batch)> change) {
  return [change](const Request& call, Results& results) {
    for (size_t i = 0; i < results.size() / kResultsPerBatch; ++i)
      change(call, batch_at(results, i));
  };
}

void filter_edges(Request& call, const std::function<bool(int64_t, int64_t)>& keeps) {
  Array& ends = call["edge_index"];
  Array& attributes = call["edge_attr"];
  const int64_t width = attributes.columns();
  Shape from;
  Shape to;
  for (int64_t e = 0; e < ends.columns(); ++e) {
    if (!keeps(ends.integers[e], ends.integers[ends.columns() + e])) continue;
    std::copy_n(&attributes.reals[e * width], width, &attributes.reals[from.size() * width]);
    from.push_back(ends.integers[e]);
    to.push_back(ends.integers[ends.columns() + e]);
  }
  ends.shape[1] = attributes.shape[0] = std::ssize(from);
  attributes.reals.resize(attributes.size());
  from.insert(from.end(), to.begin(), to.end());
  ends.integers = from;
}

Request epoch(const EpochSizes& sizes) {
  Array ends = counting(kInt64, {2, sizes.edges}, 0, 1, sizes.nodes);
  std::ranges::copy(counting(kInt64, {sizes.edges}, 2, 5, sizes.nodes).integers,
                    ends.integers.begin() + sizes.edges);
  Request call("cluster_epoch");
  call.set("x", counting(sizes.type, {sizes.nodes, 1}, 0, 1, sizes.nodes));
  call.set("edge_index", ends);
  call.set("edge_attr", counting(sizes.type, {sizes.edges, 1}, 0, 1, sizes.edges));
  call.set("node_y", counting(kInt64, {sizes.nodes}, 0, 1, sizes.nodes));
  call.set("part", counting(kInt64, {sizes.nodes}, 0, 1, sizes.parts));
  call.set("num_parts", sizes.parts).set("batch_size", sizes.batch_size).set("drop_last", false);
  call.set("num_nodes", sizes.node_slots).set("num_edges", sizes.edge_slots);
  call.set("node_pad_value", -1.75).set("edge_pad_value", -3.0).set("graph_pad_value", -4.0);
  return call.set("oversize", std::string("error"));
}

Witness epoch_witness(const Request& call) {
  return {{call},
          [call](const std::vector<Results>& calls) { return is_right_epoch(call, calls[0]); }};
}

std::function<Witness(Name)> on(const Request& call) {
  return [call](Name) { return epoch_witness(call); };
}

std::function<Witness(Name)> on(const EpochSizes& sizes) {
  return [sizes](Name) { return epoch_witness(epoch(sizes)); };
}

Shape batch_of_each_node(const Request& call) {
  Shape batches = call["part"].integers;
  Shape position(call.has("order") ? call.list("order").size() : 0);
  for (int64_t i = 0; i < std::ssize(position); ++i) position[call.list("order")[i]] = i;
  const int64_t size = call.integer("batch_size");
  for (int64_t& entry : batches) entry = (position.empty() ? entry : position[entry]) / size;
  return batches;
}

}  // namespace opconform::impl::variants
