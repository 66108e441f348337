// A result does not say which node each row is, so the judge tells nodes by their features and
// label. Nodes of a batch that agree in both are twins, and are counted together. That rejects no
// right answer, but a wrong one may hide behind twins, so a case with any cannot pass.
#include <algorithm>
#include <numeric>
#include <unordered_map>
#include <utility>

#include "properties/cluster/ops.hpp"
#include "properties/cluster/rows.hpp"
#include "properties/explain/describe.hpp"
#include "properties/judge/judge.hpp"
#include "reference/cluster/epoch.hpp"
#include "reference/errors.hpp"

namespace opconform::cluster {
namespace {

using Results = std::span<const Tensor>;

Rows node_keys(const Rows& features, const Tensor* labels) {
  return labels != nullptr ? features.with_column(labels->integers()) : features;
}

// What all the batches of a call are judged against.
struct Input {
  Input(const Call& call, const Contract& contract)
      : call(call),
        contract(contract),
        size(call),
        edges(edges_of(call.tensor("edge_index"))),
        part(call.tensor("part").integers()),
        labels(std::get_if<Tensor>(&call.at("node_y"))),
        features(call.tensor("x"), contract),
        keys(node_keys(features, labels)),
        twin_of(part.size()) {}

  const Call& call;
  const Contract& contract;
  FixedSize size;
  std::vector<Edge> edges;
  std::vector<int64_t> part;
  const Tensor* labels;
  Rows features;
  Rows keys;
  std::vector<int64_t> twin_of;  // one position in its batch, which a node shares with its twins
};

int64_t count_true(const Tensor& mask) {
  return mask.size() - std::ranges::count(mask.bytes(), std::byte{0});
}

std::vector<int64_t> first_numbers(int64_t count) {
  std::vector<int64_t> numbers(count);
  std::iota(numbers.begin(), numbers.end(), 0);
  return numbers;
}

class BatchJudge {
 public:
  BatchJudge(Input& input, const Subgraph& batch, Results out)
      : in_(input), batch_(batch), out_(out) {}

  Verdict judge() {
    // Each step relies on those before it.
    for (const auto step :
         {&BatchJudge::judge_forms, &BatchJudge::judge_counts, &BatchJudge::judge_padding,
          &BatchJudge::judge_nodes, &BatchJudge::judge_edges}) {
      if (Verdict verdict = (this->*step)(); verdict.failed()) return verdict;
    }
    if (!has_twins_) return {};
    return {Outcome::kInconclusive, "twins", {"some nodes have the same features and label"}};
  }

 private:
  static const std::string& name(size_t result) {
    static const std::vector<std::string>& names = op_named("cluster_epoch").results;
    return names[result];
  }

  Verdict judge_forms() {
    const Tensor& x = in_.call.tensor("x");
    const DType index = in_.call.tensor("edge_index").dtype();
    const int64_t nodes = in_.size.nodes;
    const int64_t edges = in_.size.edges;
    const std::pair<DType, Shape> forms[] = {
        {x.dtype(), {nodes, x.extent(1)}},
        {index, {2, edges}},
        {x.dtype(), {edges, in_.call.tensor("edge_attr").extent(1)}},
        {index, {in_.labels != nullptr ? nodes : 2}},
        {index, {nodes}},
        {index, {3}},
        {DType::kBool, {nodes}},
        {DType::kBool, {edges}},
        {DType::kBool, {2}}};
    Verdict verdict;
    for (size_t i = 0; i < kResultsPerBatch; ++i) {
      verdict.merge(expect_form(name(i), out_[i], forms[i].first, forms[i].second));
    }
    return verdict.failed() ? verdict : expect_below("edge_index", out_[kEdgeIndex], nodes);
  }

  Verdict judge_counts() {
    real_nodes_ = count_true(out_[kNodesMask]);
    real_edges_ = count_true(out_[kEdgesMask]);
    const bool trims = in_.size.has_too_many_nodes(batch_);
    const int64_t expected = trims ? in_.size.nodes - 1 : std::ssize(batch_.nodes);
    const bool needs_no_padding = trims && real_edges_ == in_.size.edges;
    if (real_nodes_ == expected || (needs_no_padding && real_nodes_ == expected + 1)) return {};
    return Verdict::failure("node count", fmt::format("nodes_mask marks {} real nodes, expected {}",
                                                      real_nodes_, expected));
  }

  // Pads the backend's own real part, and compares.
  Verdict judge_padding() {
    const std::vector<int64_t> nodes = first_numbers(real_nodes_);
    const std::vector<Tensor> expected =
        padded_batch(in_.call, out_[kX].take(0, nodes), std::vector<Edge>(real_edges_),
                     out_[kEdgeAttr].take(0, first_numbers(real_edges_)),
                     in_.labels != nullptr ? out_[kY].take(0, nodes) : in_.call.tensor("graph_y"));
    Verdict verdict;
    for (const size_t i : {kNodesMask, kEdgesMask, kGraphsMask, kBatch, kPtr, kY, kX, kEdgeAttr}) {
      verdict.merge(expect_equal(name(i), out_[i], expected[i]));
    }
    out_edges_ = edges_of(out_[kEdgeIndex]);
    for (int64_t edge = 0; edge < in_.size.edges && !verdict.failed(); ++edge) {
      const auto [from, to] = out_edges_[edge];
      const bool is_real = edge < real_edges_;
      if ((from < real_nodes_) == is_real && (to < real_nodes_) == is_real) continue;
      verdict = Verdict::failure(
          "padding", fmt::format("{} edge {} joins rows {} and {}, but the real nodes are 0 to {}",
                                 is_real ? "real" : "padding", edge, from, to, real_nodes_ - 1));
    }
    return verdict;
  }

  // Each row takes the first of its twins that is unused and not in an earlier cluster, which
  // leaves the most for the rows to come.
  Verdict judge_nodes() {
    const int64_t count = std::ssize(batch_.nodes);
    std::unordered_map<std::string_view, int64_t> first_unused(count);
    std::vector<int64_t> next_twin(count);
    std::vector<int64_t> cluster_start(count);
    for (int64_t i = count - 1; i >= 0; --i) {
      int64_t& first = first_unused.try_emplace(in_.keys[batch_.nodes[i]], count).first->second;
      next_twin[i] = std::exchange(first, i);
      const bool is_twin = next_twin[i] < count;
      in_.twin_of[batch_.nodes[i]] = is_twin ? in_.twin_of[batch_.nodes[next_twin[i]]] : i;
      has_twins_ = has_twins_ || is_twin;
    }
    for (int64_t i = 1; i < count; ++i) {
      const bool continues = in_.part[batch_.nodes[i]] == in_.part[batch_.nodes[i - 1]];
      cluster_start[i] = continues ? cluster_start[i - 1] : i;
    }

    const Rows features(out_[kX], in_.contract);
    const Rows keys = node_keys(features, in_.labels != nullptr ? &out_[kY] : nullptr);
    int64_t earliest = 0;
    for (int64_t row = 0; row < real_nodes_; ++row) {
      const auto found = first_unused.find(keys[row]);
      if (found == first_unused.end()) return stranger(row, features[row]);
      int64_t& unused = found->second;
      if (unused == count) return repeated(row, keys[row]);
      const int64_t first_choice = batch_.nodes[unused];
      while (unused < earliest) unused = next_twin[unused];
      if (unused == count) return misplaced(row, first_choice);
      node_at_.push_back(batch_.nodes[unused]);
      earliest = cluster_start[unused];
      unused = next_twin[unused];
    }
    return {};
  }

  Verdict stranger(int64_t row, std::string_view features) const {
    const auto has_them = [&](int64_t node) { return in_.features[node] == features; };
    if (const auto own = std::ranges::find_if(batch_.nodes, has_them); own != batch_.nodes.end()) {
      return Verdict::failure("label",
                              fmt::format("y[{}] = {}, expected {}, the label of node {}", row,
                                          out_[kY].integer(row), in_.labels->integer(*own), *own));
    }
    const std::vector<int64_t> all = first_numbers(in_.features.size());
    const auto other = std::ranges::find_if(all, has_them);
    const std::string owner = other == all.end()
                                  ? "no node"
                                  : fmt::format("node {}, whose cluster {} is not in this batch",
                                                *other, in_.part[*other]);
    return Verdict::failure(
        "node", fmt::format("x[{}] = {}, the features of {}", row, row_text(out_[kX], row), owner));
  }

  Verdict repeated(int64_t row, std::string_view key) const {
    const int64_t node =
        *std::ranges::find(batch_.nodes, key, [&](int64_t other) { return in_.keys[other]; });
    return Verdict::failure("node", fmt::format("x[{}] is node {} once too often", row, node));
  }

  Verdict misplaced(int64_t row, int64_t node) const {
    return Verdict::failure(
        "cluster order",
        fmt::format("x[{}] is node {} of cluster {}, which must come before cluster {}", row, node,
                    in_.part[node], in_.part[node_at_.back()]));
  }

  // An edge is told by its ends, as far as twins allow, and its attributes.
  int64_t ends_key(Edge edge) const {
    return in_.twin_of[edge.from] * std::ssize(batch_.nodes) + in_.twin_of[edge.to];
  }

  Verdict judge_edges() {
    std::vector<int64_t> ends;
    for (const int64_t edge : batch_.edges) ends.push_back(ends_key(in_.edges[edge]));
    const Tensor attributes = in_.call.tensor("edge_attr").take(0, batch_.edges);
    const Rows expected = Rows(attributes, in_.contract).with_column(ends);
    std::unordered_map<std::string_view, int64_t> unused(ends.size());
    for (int64_t i = 0; i < expected.size(); ++i) ++unused[expected[i]];

    ends.clear();
    for (int64_t slot = 0; slot < real_edges_; ++slot) ends.push_back(ends_key(edge_at(slot)));
    const Rows given = Rows(out_[kEdgeAttr], in_.contract).with_column(ends);
    for (int64_t slot = 0; slot < real_edges_; ++slot) {
      const auto found = unused.find(given[slot]);
      if (found == unused.end()) return unknown_edge(slot);
      if (found->second-- == 0) return edge_failure(slot, "once too often");
    }
    if (real_edges_ == in_.size.edges || real_edges_ == expected.size()) return {};

    // A node's edges are owed only if it and all its twins were kept.
    std::vector<int64_t> trimmed(batch_.nodes.size());
    for (const int64_t node : batch_.nodes) ++trimmed[in_.twin_of[node]];
    for (const int64_t node : node_at_) --trimmed[in_.twin_of[node]];
    for (int64_t i = 0; i < expected.size(); ++i) {
      const auto [from, to] = in_.edges[batch_.edges[i]];
      if (trimmed[in_.twin_of[from]] + trimmed[in_.twin_of[to]] > 0) continue;
      if (unused[expected[i]] == 0) continue;
      return Verdict::failure(
          "missing edge", fmt::format("the graph's edge {}, from node {} to node {}, is missing",
                                      batch_.edges[i], from, to));
    }
    return {};
  }

  // Between nodes of the whole graph.
  Edge edge_at(int64_t slot) const {
    return {node_at_[out_edges_[slot].from], node_at_[out_edges_[slot].to]};
  }

  Verdict edge_failure(int64_t slot, std::string_view complaint) const {
    return Verdict::failure("edge", fmt::format("edge {} goes from node {} to node {} {}", slot,
                                                edge_at(slot).from, edge_at(slot).to, complaint));
  }

  Verdict unknown_edge(int64_t slot) const {
    const auto namesake =
        std::ranges::find(batch_.edges, ends_key(edge_at(slot)),
                          [&](int64_t edge) { return ends_key(in_.edges[edge]); });
    if (namesake == batch_.edges.end()) return edge_failure(slot, "but the graph has no such edge");
    return edge_failure(
        slot, fmt::format("with edge_attr {}, expected {}", row_text(out_[kEdgeAttr], slot),
                          row_text(in_.call.tensor("edge_attr"), *namesake)));
  }

  Input& in_;
  const Subgraph& batch_;
  Results out_;
  int64_t real_nodes_ = 0;
  int64_t real_edges_ = 0;
  bool has_twins_ = false;
  std::vector<Edge> out_edges_;
  std::vector<int64_t> node_at_;  // by row
};

}  // namespace

Verdict judge_epoch(const Call& call, const std::vector<Tensor>& outputs,
                    const Contract& contract) {
  const std::vector<Subgraph> batches = induced_batches(call);
  if (outputs.size() != batches.size() * kResultsPerBatch) {
    return Verdict::failure("output count",
                            fmt::format("gave {} outputs, expected nine for each of {} batches",
                                        outputs.size(), batches.size()));
  }
  Input input(call, contract);
  Verdict overall;
  for (size_t i = 0; i < batches.size() && !overall.failed(); ++i) {
    const Results results = Results(outputs).subspan(i * kResultsPerBatch, kResultsPerBatch);
    Verdict verdict = BatchJudge(input, batches[i], results).judge();
    if (verdict.outcome == Outcome::kPass) continue;
    verdict.lines[0].insert(0, fmt::format("batch {}: ", i));
    overall = std::move(verdict);
  }
  return overall;
}

}  // namespace opconform::cluster
