#include "impl/cluster/request.hpp"

#include <cmath>
#include <numeric>

#include "impl/cluster/kernels.hpp"

namespace opconform::impl::cluster {
namespace {

constexpr int64_t kMaxParts = 1 << 24;

std::vector<int32_t> positions_of_parts(const Call& call) {
  const int64_t parts = call.integer("num_parts");
  require(parts >= 1 && parts <= kMaxParts, "num_parts must be from 1 to 2^24");
  std::vector<int32_t> positions(parts, -1);
  if (!call.has("order")) {
    std::iota(positions.begin(), positions.end(), 0);
    return positions;
  }
  const std::vector<int64_t> order = call.list("order");
  constexpr const char* kMessage = "order must list each cluster once";
  require(std::ssize(order) == parts, kMessage);
  int32_t position = 0;
  for (const int64_t part : order) {
    require(part >= 0 && part < parts && positions[part] < 0, kMessage);
    positions[part] = position++;
  }
  return positions;
}

View labels_of(const Call& call) {
  require(call.has("node_y") != call.has("graph_y"), "give exactly one of node_y and graph_y");
  return call.tensor(call.has("node_y") ? "node_y" : "graph_y");
}

void check_tensors(const Request& request) {
  const View& x = request.x;
  const View& attr = request.edge_attr;
  require(is_real(x.type) && attr.type == x.type, "x and edge_attr must have one real type");
  require(x.rank() == 2 && x.size() > 0, "x must have shape [nodes, channels] and not be empty");
  require(x.shape[0] <= kMaxItems, "x has 2^31 nodes or more");
  require(attr.rank() == 2 && attr.shape[0] == request.edge_index.shape[1] && attr.shape[1] > 0,
          "edge_attr must have a row for each edge, and at least one column");
  require(request.part.shape == Shape{x.shape[0]}, "part must have an entry for each node");
  require(request.y.shape == Shape{request.labels_nodes ? x.shape[0] : 1},
          "node_y must have an entry for each node, and graph_y one entry");
  require(request.part.type == request.edge_index.type && request.y.type == request.part.type,
          "part and the labels must have the type of edge_index");
}

}  // namespace

Request::Request(const Call& call)
    : x(call.tensor("x")),
      edge_index(edge_index_of(call)),
      edge_attr(call.tensor("edge_attr")),
      labels_nodes(call.has("node_y")),
      y(labels_of(call)),
      part(call.tensor("part")),
      position_of_part(positions_of_parts(call)),
      batch_size(call.integer("batch_size")),
      num_nodes(call.integer("num_nodes")),
      num_edges(call.integer("num_edges")),
      node_pad(call.real("node_pad_value")),
      edge_pad(call.real("edge_pad_value")),
      label_pad(std::trunc(labels_nodes ? node_pad : call.real("graph_pad_value"))) {
  check_tensors(*this);
  require(batch_size >= 1, "batch_size must be at least 1");
  const int64_t parts = std::ssize(position_of_part);
  batches = parts / batch_size + (parts % batch_size != 0 && !call.flag("drop_last") ? 1 : 0);

  const std::string oversize = call.string("oversize");
  trims_nodes = oversize == "trim_nodes" || oversize == "trim_nodes_and_edges";
  trims_edges = oversize == "trim_edges" || oversize == "trim_nodes_and_edges";
  require(trims_nodes || trims_edges || oversize == "error",
          "oversize must be error, trim_nodes, trim_edges or trim_nodes_and_edges");
  require(num_nodes >= (trims_nodes ? 2 : 1),
          "num_nodes must be at least 1, or 2 if nodes may be trimmed");
  require(num_edges >= 1, "num_edges must be at least 1");
  require(label_pad >= -0x1p31 && label_pad < 0x1p31,
          "the labels' pad value must lie within int32");
}

}  // namespace opconform::impl::cluster
