#include <algorithm>

#include "properties/cluster/epoch_draw.hpp"
#include "properties/cluster/ops.hpp"
#include "properties/explain/describe.hpp"
#include "properties/table/families.hpp"
#include "reference/cluster/graph.hpp"
#include "reference/errors.hpp"

namespace opconform {
namespace cluster {
namespace {

using enum Parameter::Kind;

// The wording is the backend's own.
constexpr const char* kAnyReason = "*";

// The shrinker lowers sizes and tensors by itself. These are the other arguments.
std::vector<Call> with_plainer_options(const Call& call) {
  const std::vector<Argument> plainest{
      {"order", None{}},       {"drop_last", false},     {"node_pad_value", 0.0},
      {"edge_pad_value", 0.0}, {"graph_pad_value", 0.0}, {"oversize", std::string("error")}};
  std::vector<Call> simpler;
  for (const auto& [name, value] : plainest) {
    if (call.at(name) != value) simpler.emplace_back(call).at(name) = value;
  }
  return simpler;
}

Op epoch_op() {
  return {
      .name = "cluster_epoch",
      .parameters = {{"x", kData, "nc"},
                     {"edge_index", kIndex, ".e", 'n'},
                     {"edge_attr", kData, "ea"},
                     {"node_y", kIndex, "n", 0, true},
                     {"graph_y", kIndex, ".", 0, true},
                     {"part", kIndex, "n", 'p'},
                     {"num_parts", kInt, "p"},
                     {"order", kList, "", 0, true},
                     {"batch_size", kInt, "b"},
                     {"drop_last", kBool},
                     {"num_nodes", kInt, "N"},
                     {"num_edges", kInt, "E"},
                     {"node_pad_value", kFloat},
                     {"edge_pad_value", kFloat},
                     {"graph_pad_value", kFloat},
                     {"oversize", kString}},
      .results = {"x", "edge_index", "edge_attr", "y", "batch", "ptr", "nodes_mask", "edges_mask",
                  "graphs_mask"},
      .dtypes = real_dtypes(),
      .validate = [](const Call& call, const Contract&) { validate_epoch(call); },
      .evaluate = [](const Call& call, const Contract&) { return padded_epoch(call); },
      .judge = [](const Call& call, const std::vector<Tensor>& outputs, const Contract& contract,
                  Tier) { return judge_epoch(call, outputs, contract); },
      .checks = epoch_checks(),
      .simplify = with_plainer_options,
      .features = [](const Call& call) { return names_of(traits_of(call)); },
      .required_refusal = [](const Call& call,
                             const Contract&) { return is_oversize(call) ? kAnyReason : ""; }};
}

Op partition_op() {
  return {.name = "partition_graph",
          .parameters = {{"edge_index", kIndex, ".e", 'n'},
                         {"num_nodes", kInt, "n"},
                         {"num_parts", kInt, "p"}},
          .results = {"part"},
          .validate = [](const Call& call, const Contract&) { validate_partition(call); },
          .judge = [](const Call& call, const std::vector<Tensor>& outputs, const Contract&,
                      Tier) { return judge_partition(call, outputs); },
          .checks = partition_checks(),
          .features = partition_features};
}

}  // namespace

Verdict expect_below(std::string_view name, const Tensor& indices, int64_t limit) {
  const std::vector<int64_t> values = indices.integers();
  const auto is_outside = [&](int64_t value) { return value < 0 || value >= limit; };
  const auto first = std::ranges::find_if(values, is_outside);
  if (first == values.end()) return {};
  Verdict verdict =
      wrong_element(name, indices, first - values.begin(), fmt::format("0 to {}", limit - 1),
                    std::ranges::count_if(values, is_outside));
  verdict.cause = "index out of range";
  return verdict;
}

}  // namespace cluster

Family cluster_family() {
  return {{cluster::partition_op(), cluster::epoch_op()}, {cluster::inert_padding_law()}};
}

}  // namespace opconform
