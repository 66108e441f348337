// The signatures and the formulas of the eight spline ops.
#include <algorithm>

#include "reference/errors.hpp"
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

std::vector<Enclosure> basis_formula(Evaluator& in, const Call& call, DType index_type) {
  const Placement placement(in, call);
  if (!placement.is_resolved()) return unknown_results(call, index_type);
  const Choices choices = placement.choices();
  const Taps taps = basis_of(in, placement, choices);
  in.count_terms(1, placement.edges * placement.grid.slots());
  return {taps.values.among(choices.first_row),
          Enclosure(taps.weight_index.as(index_type)).among(choices.first_row)};
}

std::vector<Enclosure> basis_backward_formula(Evaluator& in, const Call& call, DType index_type) {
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

// A product of the call's first three tensors, in which K is weight_index[e, s].
Formula weighting(std::string subscripts) {
  return [subscripts = std::move(subscripts)](Evaluator& in, const Call& call, DType) {
    const auto factor = [&](int i) { return Enclosure(std::get<Tensor>(call.args[i].value)); };
    return std::vector{in.contract(results_of(call)[0].shape,
                                   {{subscripts, {factor(0), factor(1), factor(2)}}},
                                   {{'K', "es", call.tensor("weight_index")}})};
  };
}

std::vector<Enclosure> conv_formula(Evaluator& in, const Call& call, DType index_type) {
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

std::vector<Enclosure> conv_backward_formula(Evaluator& in, const Call& call, DType index_type) {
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

int64_t slots_of(const Call& call, const Extents& extents) {
  require_valid(extents.at('D') >= 1, "pseudo has no dimensions");
  if (extents.at('D') > kMaxDimensions) {
    throw UserError(fmt::format("pseudo is past the limit of {} dimensions", kMaxDimensions));
  }
  return element_count(Shape(extents.at('D'), call.get<int64_t>("degree") + 1));
}

void require_rest(const Call& call, const Extents& extents, DType) {
  const auto extent = [&](char letter) {
    return extents.contains(letter) ? std::max(1.0, static_cast<double>(extents.at(letter))) : 1;
  };
  for (int64_t d = 0; extents.contains('D') && d < extents.at('D'); ++d) {
    const int64_t size = call.tensor("kernel_size").integer(d);
    require_valid(size >= call.get<int64_t>("degree") * call.tensor("is_open_spline").integer(d),
                  "kernel_size {} is below the degree on an open axis", size);
    if (size > kMaxKernelSize) {
      throw UserError(fmt::format("kernel_size is past the limit of {}", kMaxKernelSize));
    }
  }
  if ((extent('E') * extent('S') + extent('N')) * extent('I') * extent('O') > kMaxTerms) {
    throw UserError(fmt::format("the call is past the limit of {} terms", kMaxTerms));
  }
}

Signature spline(std::string name, std::vector<Input> inputs, std::vector<Output> outputs,
                 std::string summed, Formula formula) {
  Signature signature{std::move(name),
                      std::move(inputs),
                      std::move(outputs),
                      real_dtypes(),
                      Fold::kProducts,
                      std::move(summed),
                      "SK"};
  if (signature.in_role(Input::Role::kFactors) != nullptr) {
    signature.derived = {{'S', "(degree + 1)^D", slots_of}};
  }
  signature.require = require_rest;
  signature.formula = std::move(formula);
  return signature;
}

std::vector<Signature> all_signatures() {
  using namespace input;
  const Input pseudo = data("pseudo", "ED").within(0, 1);
  const Input sizes = factors("kernel_size", "D", 'K');
  const Input open = switches("is_open_spline", "D");
  const Input degree = integer("degree", 1, 3);
  const Input x = data("x", "EI");
  const Input weight = data("weight", "KIO");
  const Input basis = data("basis", "ES");
  const Input weight_index = index("weight_index", "ES", 'K');
  const Input grad_out = data("grad_out", "EO");
  const std::vector<Input> conv{data("x", "NI"),
                                index("edge_index", "2E", 'N'),
                                pseudo,
                                weight,
                                sizes,
                                open,
                                degree,
                                flag("norm"),
                                data("root_weight", "IO").or_none(),
                                data("bias", "O").or_none()};
  std::vector<Input> conv_backward{data("grad_out", "NO")};
  conv_backward.insert(conv_backward.end(), conv.begin(), conv.end());
  return {spline("spline_basis", {pseudo, sizes, open, degree},
                 {{"basis", "ES"}, {"weight_index", "ES"}}, "", basis_formula),
          spline("spline_basis_backward", {data("grad_basis", "ES"), pseudo, sizes, open, degree},
                 {{"grad_pseudo", "ED"}}, "S", basis_backward_formula),
          spline("spline_weighting", {x, weight, basis, weight_index}, {{"out", "EO"}}, "IS",
                 weighting("ei,Kio,es->eo")),
          spline("spline_weighting_backward_x", {grad_out, weight, basis, weight_index},
                 {{"grad_x", "EI"}}, "OS", weighting("eo,Kio,es->ei")),
          spline("spline_weighting_backward_weight",
                 {grad_out, x, basis, weight_index, extent("num_weights", 'K')},
                 {{"grad_weight", "KIO"}}, "ES", weighting("eo,ei,es->Kio")),
          spline("spline_weighting_backward_basis", {grad_out, x, weight, weight_index},
                 {{"grad_basis", "ES"}}, "IO", weighting("eo,ei,Kio->es")),
          spline("spline_conv", conv, {{"out", "NO"}}, "IE", conv_formula),
          spline("spline_conv_backward", conv_backward,
                 {{"grad_x", "NI"},
                  {"grad_pseudo", "ED"},
                  {"grad_weight", "KIO"},
                  {"grad_root_weight", "IO"},
                  {"grad_bias", "O"}},
                 "IOE", conv_backward_formula)};
}

}  // namespace

const std::vector<Signature>& signatures() {
  static const std::vector<Signature> table = all_signatures();
  return table;
}

}  // namespace opconform::spline
