// No partition is the right one, so the judge asks only what the graph shows to be easy.
// Partitioners aim for a few percent of imbalance, and with 16 nodes a part and no hub, whole nodes
// force little more. The cut may be four times that of greedy growing, while a partitioner that
// ignores the edges cuts twice the limit. docs/reference/ops.md states the demands.
#include <algorithm>

#include "properties/cluster/ops.hpp"
#include "properties/judge/judge.hpp"
#include "reference/cluster/graph.hpp"
#include "reference/errors.hpp"

namespace opconform::cluster {
namespace {

constexpr int64_t kFewestNodesPerPart = 16;

struct Demands {
  explicit Demands(const Call& call)
      : graph(call.get<int64_t>("num_nodes"), edges_of(call.tensor("edge_index"))),
        parts(call.get<int64_t>("num_parts")),
        blind_cut(graph.edges() * (parts - 1) / parts) {
    const int64_t mean_size = graph.nodes() / parts;
    balance = parts > 1 && mean_size >= kFewestNodesPerPart &&
              graph.largest_degree() <= mean_size + 1 && graph.is_connected();
    if (!balance) return;
    greedy_cut = graph.cut(graph.greedy_partition(parts));
    small_cut = 8 * greedy_cut <= blind_cut;
  }

  UndirectedGraph graph;
  int64_t parts;
  int64_t blind_cut;  // what a random partition cuts, on average
  int64_t greedy_cut = 0;
  bool balance = false;
  bool small_cut = false;
};

Verdict judge_balance(const std::vector<int64_t>& part, int64_t parts) {
  std::vector<int64_t> sizes(parts);
  for (const int64_t cluster : part) ++sizes[cluster];
  const int64_t most = 3 * std::ssize(part) / (2 * parts);
  const auto wrong =
      std::ranges::find_if(sizes, [&](auto size) { return size < 1 || size > most; });
  if (wrong == sizes.end()) return {};
  return Verdict::failure("balance", fmt::format("part {} has {} of the {} nodes, expected 1 to {}",
                                                 wrong - sizes.begin(), *wrong, part.size(), most));
}

Verdict judge_cut(const std::vector<int64_t>& part, const Demands& demands) {
  const int64_t cut = demands.graph.cut(part);
  if (cut <= demands.blind_cut / 2) return {};
  return Verdict::failure(
      "cut", fmt::format("cuts {} of {} edges, expected at most {}; a random partition cuts about "
                         "{}, and a greedy one {}",
                         cut, demands.graph.edges(), demands.blind_cut / 2, demands.blind_cut,
                         demands.greedy_cut));
}

}  // namespace

Verdict judge_partition(const Call& call, const std::vector<Tensor>& outputs) {
  Verdict verdict = expect_output_count(outputs, 1);
  if (verdict.failed()) return verdict;
  verdict = expect_form("part", outputs[0], call.tensor("edge_index").dtype(),
                        {call.get<int64_t>("num_nodes")});
  if (verdict.failed()) return verdict;
  verdict = expect_below("part", outputs[0], call.get<int64_t>("num_parts"));
  if (verdict.failed()) return verdict;

  const Demands demands(call);
  const std::vector<int64_t> part = outputs[0].integers();
  if (demands.balance) verdict.merge(judge_balance(part, demands.parts));
  if (demands.small_cut) verdict.merge(judge_cut(part, demands));
  return verdict;
}

std::vector<std::string> partition_features(const Call& call) {
  const Demands demands(call);
  std::vector<std::string> features;
  if (demands.balance) features.emplace_back("balance asked");
  if (demands.small_cut) features.emplace_back("small cut asked");
  return features;
}

}  // namespace opconform::cluster
