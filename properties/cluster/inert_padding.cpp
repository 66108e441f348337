// The reason that padding exists: a layer computes the same on the real nodes with it as without.
#include <algorithm>
#include <cmath>
#include <map>

#include "properties/cluster/ops.hpp"
#include "properties/cluster/rows.hpp"
#include "reference/cluster/epoch.hpp"
#include "reference/errors.hpp"

namespace opconform::cluster {
namespace {

// The first column, folded onto multiples of 1/256 in [0, 1). Any attribute is then a valid
// pseudo-coordinate, and the reference's sums are exact in whatever order the edges come.
Tensor folded(const Tensor& matrix) {
  std::vector<double> values = matrix.take(1, {0}).reals();
  for (double& value : values) {
    int exponent = 0;
    const double mantissa = std::abs(std::frexp(value, &exponent));
    value =
        std::isfinite(value) && std::abs(value) >= 0x1p-14 ? std::floor(mantissa * 256) / 256 : 0;
  }
  return Tensor::of_reals(DType::kFloat64, {matrix.extent(0), 1}, values);
}

// Averages its messages, so that a stray edge shows even if it carries zeros.
std::vector<double> convolved(const Tensor& x, const Tensor& edge_index, const Tensor& edge_attr) {
  const Call layer{"spline_conv",
                   {{"x", folded(x)},
                    {"edge_index", edge_index.as(DType::kInt64)},
                    {"pseudo", folded(edge_attr)},
                    {"weight", Tensor::of_reals(DType::kFloat64, {3, 1, 1}, {1, 2, 5})},
                    {"kernel_size", Tensor::of_integers(DType::kInt64, {1}, {3})},
                    {"is_open_spline", Tensor::of_integers(DType::kUInt8, {1}, {1})},
                    {"degree", int64_t{1}},
                    {"norm", true},
                    {"root_weight", Tensor::of_reals(DType::kFloat64, {1, 1}, {3})},
                    {"bias", None{}}}};
  return op_named(layer.op).evaluate(layer, {}).at(0).reals();
}

Verdict judge_batch(const Call& call, const std::vector<Edge>& edges, const Subgraph& batch,
                    std::span<const Tensor> out, const Contract& contract) {
  const Tensor x = call.tensor("x").take(0, batch.nodes);
  const std::vector<double> unpadded = convolved(x, edge_index_of(renumbered_edges(batch, edges)),
                                                 call.tensor("edge_attr").take(0, batch.edges));
  const std::vector<double> padded = convolved(out[kX], out[kEdgeIndex], out[kEdgeAttr]);

  // Nodes may come in another order, so each result goes with its node's features.
  const Rows features(x, contract);
  std::map<std::pair<std::string_view, double>, int64_t> unused;
  for (int64_t row = 0; row < features.size(); ++row) ++unused[{features[row], unpadded[row]}];
  const Rows given(out[kX], contract);
  for (int64_t row = 0; row < features.size(); ++row) {
    if (unused[{given[row], padded[row]}]-- > 0) continue;
    return Verdict::failure(
        "padding",
        fmt::format("spline_conv gives {} at row {} of the padded batch, but not at that "
                    "node of the unpadded subgraph",
                    padded[row], row));
  }
  return {};
}

Verdict judge_inert_padding(const Case& test, const std::vector<Reply>& replies,
                            const Contract& contract) {
  if (test.calls.size() != 1 || test.calls[0].op != "cluster_epoch") {
    throw UserError("the law inert_padding takes one call of cluster_epoch");
  }
  const Call& call = test.calls[0];
  const FixedSize size(call);
  const std::vector<Edge> edges = edges_of(call.tensor("edge_index"));
  const std::vector<Subgraph> batches = induced_batches(call);
  Verdict overall{Outcome::kInconclusive};
  for (size_t i = 0; i < batches.size(); ++i) {
    if (size.has_too_many_nodes(batches[i]) || size.has_too_many_edges(batches[i])) continue;
    const auto out = std::span(replies[0].outputs).subspan(i * kResultsPerBatch, kResultsPerBatch);
    Verdict verdict = judge_batch(call, edges, batches[i], out, contract);
    if (verdict.failed()) verdict.lines[0].insert(0, fmt::format("batch {}: ", i));
    overall.merge(verdict);
  }
  return overall;
}

}  // namespace

Law inert_padding_law() { return {"inert_padding", judge_inert_padding}; }

}  // namespace opconform::cluster
