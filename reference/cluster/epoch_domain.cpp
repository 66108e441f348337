// Which calls of cluster_epoch are valid, and which must be refused.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "reference/cluster/epoch.hpp"
#include "reference/errors.hpp"

namespace opconform::cluster {
namespace {

constexpr int64_t kMaxParts = 1 << 24;
// Nine results each, of the 65,536 that one call may have.
constexpr int64_t kMaxBatches = 7000;

struct Oversize : InvalidInput {
  using InvalidInput::InvalidInput;
};

void require_below(std::string_view name, const Tensor& indices, int64_t limit) {
  for (const int64_t index : indices.integers()) {
    require_valid(index >= 0 && index < limit, "{} holds {}, outside [0, {})", name, index, limit);
  }
}

void require_form(const Call& call, std::string_view name, DType dtype, const Shape& shape) {
  const Tensor& tensor = call.tensor(name);
  require_valid(tensor.dtype() == dtype && tensor.shape() == shape, "{} is {} {}, not {} {}", name,
                name_of(tensor.dtype()), to_string(tensor.shape()), name_of(dtype),
                to_string(shape));
}

void validate_graph(const Call& call) {
  const Tensor& x = call.tensor("x");
  const Tensor& edge_index = call.tensor("edge_index");
  const Tensor& edge_attr = call.tensor("edge_attr");
  require_valid(is_real(x.dtype()) && x.rank() == 2 && x.size() > 0,
                "x must be a real matrix that is not empty");
  validate_edge_index(edge_index, x.extent(0));
  require_valid(edge_attr.rank() == 2 && edge_attr.extent(1) > 0,
                "edge_attr must be a matrix with at least one column");
  require_form(call, "edge_attr", x.dtype(), {edge_index.extent(1), edge_attr.extent(1)});
  require_form(call, "part", edge_index.dtype(), {x.extent(0)});

  const bool by_node = call.has("node_y");
  require_valid(by_node != call.has("graph_y"), "exactly one of node_y and graph_y must be given");
  require_form(call, by_node ? "node_y" : "graph_y", edge_index.dtype(),
               {by_node ? x.extent(0) : 1});
  const double pad = std::trunc(call.get<double>(by_node ? "node_pad_value" : "graph_pad_value"));
  require_valid(pad >= -0x1p31 && pad < 0x1p31, "the labels' pad value {} is outside int32", pad);
}

void validate_options(const Call& call) {
  const int64_t parts = call.get<int64_t>("num_parts");
  require_valid(parts >= 1 && parts <= kMaxParts, "num_parts must be from 1 to 2^24");
  require_below("part", call.tensor("part"), parts);
  if (call.has("order")) {
    IntList sorted = call.get<IntList>("order");
    std::ranges::sort(sorted);
    IntList each_once(sorted.size());
    std::iota(each_once.begin(), each_once.end(), 0);
    require_valid(std::ssize(sorted) == parts && sorted == each_once,
                  "order must list each cluster once");
  }
  require_valid(call.get<int64_t>("batch_size") >= 1, "batch_size must be at least 1");
  const FixedSize size(call);
  require_valid(
      size.trims_nodes || size.trims_edges || call.get<std::string>("oversize") == "error",
      "oversize must be error, trim_nodes, trim_edges or trim_nodes_and_edges");
  require_valid(size.nodes >= (size.trims_nodes ? 2 : 1),
                "num_nodes must be at least 1, or 2 if nodes may be trimmed");
  require_valid(size.edges >= 1, "num_edges must be at least 1");
}

void check_limits(const Call& call) {
  const FixedSize size(call);
  const int64_t batches =
      (call.get<int64_t>("num_parts") - 1) / call.get<int64_t>("batch_size") + 1;
  if (batches > kMaxBatches) {
    throw UserError(fmt::format("{} batches are past the limit of {}", batches, kMaxBatches));
  }
  element_count({batches, size.nodes, call.tensor("x").extent(1)});
  element_count({batches, size.edges, std::max<int64_t>(call.tensor("edge_attr").extent(1), 2)});
}

std::string misfit_text(size_t number, const Subgraph& batch, const FixedSize& size) {
  const bool lacks_padding_node =
      std::ssize(batch.nodes) == size.nodes && std::ssize(batch.edges) < size.edges;
  return fmt::format("batch {} has {} nodes and {} edges, and room for {} and {}{}", number,
                     batch.nodes.size(), batch.edges.size(), size.nodes, size.edges,
                     lacks_padding_node ? ": no node is left for its padding edges" : "");
}

void validate_batches(const Call& call) {
  const FixedSize size(call);
  const std::vector<Subgraph> batches = induced_batches(call);
  for (size_t i = 0; i < batches.size(); ++i) {
    require_valid(!batches[i].nodes.empty(), "batch {} has no node", i);
  }
  for (size_t i = 0; i < batches.size(); ++i) {
    const bool excess_nodes = size.has_too_many_nodes(batches[i]);
    const bool excess_edges = size.has_too_many_edges(batches[i]) && !size.trims_edges;
    if (excess_nodes ? !size.trims_nodes : excess_edges) {
      throw Oversize(misfit_text(i, batches[i], size));
    }
    require_valid(!excess_edges, "whether batch {} fits depends on the nodes that are trimmed", i);
  }
}

}  // namespace

void validate_edge_index(const Tensor& edge_index, int64_t nodes) {
  require_valid(is_index_type(edge_index.dtype()), "edge_index must be int32 or int64");
  require_valid(edge_index.rank() == 2 && edge_index.extent(0) == 2,
                "edge_index must have shape [2, edges]");
  require_below("edge_index", edge_index, nodes);
}

void validate_epoch(const Call& call) {
  validate_graph(call);
  validate_options(call);
  check_limits(call);
  validate_batches(call);
}

bool is_oversize(const Call& call) {
  try {
    validate_epoch(call);
    return false;
  } catch (const Oversize&) {
    return true;
  } catch (const InvalidInput&) {
    return false;
  }
}

}  // namespace opconform::cluster
