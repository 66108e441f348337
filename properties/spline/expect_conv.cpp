#include "properties/spline/basis_operands.hpp"
#include "properties/spline/expectations.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {
namespace {

// How often a term may be rounded to the storage type: as the basis, one partial product, the
// message and the messages' sum; as their mean; and as the root term and the sum of the two.
int stores_in(const Call& call) {
  return 4 + (call.get<bool>("norm") ? 1 : 0) + (call.has("root_weight") ? 2 : 0);
}

template <class S>
class ConvBounds {
 public:
  ConvBounds(const Call& call, const Placement& placement, const Contract& contract)
      : call_(call),
        placement_(placement),
        evaluation_{dtype_of(call), contract, stores_in(call)},
        graph_(call),
        x_(input("x")),
        weight_(input("weight")),
        shares_(BasisOperands<S>::shares(graph_, placement.arithmetic)),
        taps_(BasisOperands<S>::merged_basis(placement)),
        channel_pairs_(weight_.values.columns * weight_.values.depth),
        edge_terms_(std::ssize(taps_.weight_index.data) * channel_pairs_),
        node_terms_(graph_.nodes() * channel_pairs_) {}

  std::vector<Expectation> forward() const {
    const auto sent = [&](const auto&... in) {
      return messages(in..., taps_.weight_index, graph_);
    };
    const auto kept = [](const auto& x, const auto& root) { return matrix_product(x, root); };
    const auto added = [&](const auto& bias) { return bias_rows(bias, graph_.nodes()); };
    const Operand<S> root = input("root_weight");
    const Operand<S> bias = input("bias");
    std::vector<Product<S>> products{{edge_terms_, sent, x_, weight_, taps_.basis, shares_}};
    if (call_.has("root_weight")) products.emplace_back(node_terms_, kept, x_, root);
    if (call_.has("bias")) products.emplace_back(graph_.nodes() * bias.values.rows, added, bias);
    std::vector<Expectation> results;
    results.push_back({bound_sum(products, evaluation_)});
    if (call_.has("root_weight") && !call_.has("bias") && x_.values.columns == 1) {
      pin_isolated_nodes(products.back(), results[0].bounds.intervals);
    }
    return results;
  }

  std::vector<Expectation> backward() const {
    const Operand<S> grad_out = input("grad_out");
    const auto to_weight = [&](const auto&... in) {
      return messages_backward_weight(in..., taps_.weight_index, graph_, weight_.values.rows);
    };
    const auto to_root = [](const auto& x, const auto& g) {
      return matrix_product(transposed(x), g);
    };
    // This sum may be formed as a product with ones, whose operands the contract may narrow.
    const auto to_bias = [](const auto& g, const auto& ones) {
      return column_sums(scale_rows(g, ones));
    };
    Operand<S> ones{Array<S>(graph_.nodes(), 1)};
    std::ranges::fill(ones.values.data, S(1));
    std::vector<Expectation> results;
    const auto add = [&](const Product<S>& product, int stores) {
      results.push_back({bound_sum<S>({product}, with_stores(stores))});
    };
    results.push_back(grad_x(grad_out));
    results.push_back(grad_pseudo(grad_out));
    add({edge_terms_, to_weight, grad_out, x_, taps_.basis, shares_}, evaluation_.stores);
    if (call_.has("root_weight")) add({node_terms_, to_root, x_, grad_out}, 1);
    if (call_.has("bias")) add({std::ssize(grad_out.values.data), to_bias, grad_out, ones}, 0);
    return results;
  }

 private:
  Operand<S> input(const char* name) const {
    return call_.has(name) ? Operand<S>::of(call_.tensor(name)) : Operand<S>{};
  }

  Evaluation with_stores(int stores) const {
    return {evaluation_.dtype, evaluation_.contract, stores};
  }

  // Such a node's result is one product, and storing that early is storing the result.
  void pin_isolated_nodes(const Product<S>& root_term, std::vector<Interval>& intervals) const {
    const std::vector<Interval> alone = bound_sum<S>({root_term}, with_stores(0)).intervals;
    std::vector<bool> receives(graph_.nodes());
    for (const int64_t node : graph_.receivers) receives[node] = true;
    for (size_t i = 0; i < intervals.size(); ++i) {
      if (!receives[i / weight_.values.depth]) intervals[i] = alone[i];
    }
  }

  Expectation grad_x(const Operand<S>& grad_out) const {
    const auto sent = [&](const auto&... in) {
      return messages_backward_x(in..., taps_.weight_index, graph_);
    };
    const auto kept = [](const auto& g, const auto& root) {
      return matrix_product(g, transposed(root));
    };
    const Operand<S> root = input("root_weight");
    std::vector<Product<S>> products{{edge_terms_, sent, grad_out, weight_, taps_.basis, shares_}};
    if (call_.has("root_weight")) products.emplace_back(node_terms_, kept, grad_out, root);
    return {bound_sum(products, evaluation_)};
  }

  // A slope may jump at a knot, so each choice of cells is bounded as an edge of its own.
  Expectation grad_pseudo(const Operand<S>& grad_out) const {
    const Choices choices = placement_.choices();
    const Taps<S> slopes = BasisOperands<S>::slopes(placement_, choices);
    Graph repeated = graph_;
    repeated.receivers.clear();
    repeated.senders.clear();
    for (const int64_t edge : choices.edges) {
      repeated.receivers.push_back(graph_.receivers[edge]);
      repeated.senders.push_back(graph_.senders[edge]);
    }
    const auto formula = [&](const auto& slope, const auto& cells, const auto&... in) {
      return basis_backward(messages_backward_basis(in..., slopes.weight_index, repeated), slope,
                            cells);
    };
    const int64_t terms = std::ssize(slopes.basis.values.data) * channel_pairs_;
    return {bound_sum<S>({{terms, formula, slopes.basis, BasisOperands<S>::cell_counts(placement_),
                           grad_out, x_, weight_, shares_}},
                         evaluation_),
            choices.first_row};
  }

  const Call& call_;
  const Placement& placement_;
  Evaluation evaluation_;
  Graph graph_;
  Operand<S> x_;
  Operand<S> weight_;
  Operand<S> shares_;
  Taps<S> taps_;
  int64_t channel_pairs_;
  int64_t edge_terms_;
  int64_t node_terms_;
};

}  // namespace

std::vector<Expectation> expect_conv(const Call& call, const Placement& placement,
                                     const Contract& contract, Tier tier) {
  return in_scalar_of(tier, dtype_of(call), [&]<class S>(S) {
    const ConvBounds<S> bounds(call, placement, contract);
    return call.op == "spline_conv" ? bounds.forward() : bounds.backward();
  });
}

}  // namespace opconform::spline
