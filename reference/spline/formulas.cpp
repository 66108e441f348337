#include "reference/spline/formulas.hpp"

#include <algorithm>
#include <map>

#include "reference/spline/calls.hpp"
#include "reference/spline/taps.hpp"

namespace opconform::spline {
namespace {

// Where the arithmetic cannot tell the cells apart, only the results' forms are known.
std::vector<Enclosure> unknown_results(const Call& call, DType index_type) {
  std::vector<Enclosure> results;
  for (const auto& [name, shape] : results_of(call)) {
    results.push_back(
        Enclosure::unknown(name == "weight_index" ? index_type : dtype_of(call), shape));
  }
  return results;
}

Tensor indices(const std::vector<int64_t>& positions) {
  return Tensor::of_integers(DType::kInt64, {std::ssize(positions)}, positions);
}

// out[n] = share[n] * (sum over edges e into n of weighting(x[sender e], W, basis(pseudo e)))
//          + x[n] * root + bias
//
// where share[n] is 1 / max(1, degree of n) under `norm`, and 1 otherwise.
struct Convolution {
  Convolution(const Evaluator& in, const Call& call, const Placement& placement)
      : x(call.tensor("x")),
        weight(call.tensor("weight")),
        receivers(call.tensor("edge_index").take(0, {0}).reshaped({placement.edges})),
        senders(call.tensor("edge_index").take(0, {1}).reshaped({placement.edges})),
        shares(shares_of(in, x.dtype(), divisors(call))),
        taps(merged_basis_of(in, placement)),
        maps{{'R', "e", receivers}, {'S', "e", senders}, {'K', "es", taps.weight_index}},
        stores(4 + (call.get<bool>("norm") ? 1 : 0) + (call.has("root_weight") ? 2 : 0)) {}

  std::vector<int64_t> divisors(const Call& call) const {
    std::vector<int64_t> degrees(x.extent(0));
    if (call.get<bool>("norm")) {
      for (const int64_t node : receivers.integers()) ++degrees[node];
    }
    for (int64_t& degree : degrees) degree = std::max<int64_t>(degree, 1);
    return degrees;
  }

  const Tensor& x;
  const Tensor& weight;
  Tensor receivers;
  Tensor senders;
  Enclosure shares;
  Taps taps;
  std::vector<IndexMap> maps;
  // How often a term may be rounded to the storage type: as the basis, one partial product, the
  // message and the messages' sum; as their mean; and as the root term and the sum of the two.
  int stores;
};

// A slope may jump at a knot, so each choice of cells is an edge of its own.
Enclosure grad_pseudo(Evaluator& in, const Convolution& conv, const Placement& placement,
                      const Tensor& grad_out) {
  const Choices choices = placement.choices();
  const Taps slopes = slopes_of(in, placement, choices);
  const Product product{
      "Ro,Si,Kio,R,esd,d->ed",
      {grad_out, conv.x, conv.weight, conv.shares, slopes.values, cell_counts_of(in, placement)}};
  const std::vector<IndexMap> maps{{'R', "e", conv.receivers.take(0, choices.edges)},
                                   {'S', "e", conv.senders.take(0, choices.edges)},
                                   {'K', "es", slopes.weight_index}};
  const Shape shape{std::ssize(choices.edges), placement.grid.dimensions()};
  return in.contract(shape, {product}, maps, conv.stores).among(choices.first_row);
}

}  // namespace

std::vector<Enclosure> basis(Evaluator& in, const Call& call, DType index_type) {
  const Placement placement(in, call);
  if (!placement.is_resolved()) return unknown_results(call, index_type);
  const Choices choices = placement.choices();
  const Taps taps = basis_of(in, placement, choices);
  in.count_terms(1, placement.edges * placement.grid.slots());
  return {taps.values.among(choices.first_row),
          Enclosure(taps.weight_index.as(index_type)).among(choices.first_row)};
}

std::vector<Enclosure> basis_backward(Evaluator& in, const Call& call, DType index_type) {
  const Placement placement(in, call);
  if (!placement.is_resolved()) return unknown_results(call, index_type);
  const Choices choices = placement.choices();
  const Product product{"d,Es,esd->ed",
                        {cell_counts_of(in, placement), call.tensor("grad_basis"),
                         slopes_of(in, placement, choices).values}};
  const Shape shape{std::ssize(choices.edges), placement.grid.dimensions()};
  return {
      in.contract(shape, {product}, {{'E', "e", indices(choices.edges)}}).among(choices.first_row)};
}

Formula weighting(std::string subscripts) {
  return [subscripts = std::move(subscripts)](Evaluator& in, const Call& call, DType) {
    const auto factor = [&](int i) { return Enclosure(std::get<Tensor>(call.args[i].value)); };
    return std::vector{in.contract(results_of(call)[0].shape,
                                   {{subscripts, {factor(0), factor(1), factor(2)}}},
                                   {{'K', "es", call.tensor("weight_index")}})};
  };
}

std::vector<Enclosure> conv(Evaluator& in, const Call& call, DType index_type) {
  const Placement placement(in, call);
  if (!placement.is_resolved()) return unknown_results(call, index_type);
  const Convolution conv(in, call, placement);
  std::vector<Product> products{
      {"es,Si,Kio,R->Ro", {conv.taps.values, conv.x, conv.weight, conv.shares}}};
  if (call.has("root_weight")) {
    products.push_back({"ni,io->no", {conv.x, call.tensor("root_weight")}});
  }
  if (call.has("bias")) products.push_back({"o->no", {call.tensor("bias")}});
  return {in.contract(results_of(call)[0].shape, products, conv.maps, conv.stores)};
}

std::vector<Enclosure> conv_backward(Evaluator& in, const Call& call, DType index_type) {
  const Placement placement(in, call);
  if (!placement.is_resolved()) return unknown_results(call, index_type);
  const Convolution conv(in, call, placement);
  const Tensor& grad = call.tensor("grad_out");
  std::vector<Product> to_x{
      {"es,Ro,R,Kio->Si", {conv.taps.values, grad, conv.shares, conv.weight}}};
  if (call.has("root_weight")) to_x.push_back({"no,io->ni", {grad, call.tensor("root_weight")}});
  const Product to_weight{"es,Si,Ro,R->Kio", {conv.taps.values, conv.x, grad, conv.shares}};
  std::vector results{in.contract(conv.x.shape(), to_x, conv.maps, conv.stores),
                      grad_pseudo(in, conv, placement, grad),
                      in.contract(conv.weight.shape(), {to_weight}, conv.maps, conv.stores)};
  if (call.has("root_weight")) {
    const Shape& shape = call.tensor("root_weight").shape();
    results.push_back(in.contract(shape, {{"ni,no->io", {conv.x, grad}}}, {}, 1));
  }
  if (call.has("bias")) {
    // This sum may be formed as a product with ones.
    const Tensor one = Tensor::of_reals(grad.dtype(), {1}, {1});
    results.push_back(in.contract({grad.extent(1)}, {{"no,u->o", {grad, one}}}));
  }
  return results;
}

const Formula& formula_of(const std::string& op) {
  static const std::map<std::string, Formula> formulas{
      {"spline_basis", basis},
      {"spline_basis_backward", basis_backward},
      {"spline_weighting", weighting("ei,Kio,es->eo")},
      {"spline_weighting_backward_x", weighting("eo,Kio,es->ei")},
      {"spline_weighting_backward_weight", weighting("eo,ei,es->Kio")},
      {"spline_weighting_backward_basis", weighting("eo,ei,Kio->es")},
      {"spline_conv", conv},
      {"spline_conv_backward", conv_backward}};
  return formulas.at(op);
}

}  // namespace opconform::spline
