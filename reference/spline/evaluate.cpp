#include "reference/spline/calls.hpp"
#include "reference/spline/conv.hpp"

namespace opconform::spline {
namespace {

using Exact = Array<Precise>;

std::vector<Exact> real_results(const Call& call) {
  const auto in = [&](const char* name) { return Exact::of(call.tensor(name)); };
  if (call.op == "spline_basis_backward") {
    const Grid grid(call);
    return {basis_backward(in("grad_basis"), basis_slopes(in("pseudo"), grid),
                           cell_counts<Precise>(grid))};
  }
  if (call.op == "spline_conv")
    return {conv(ConvInputs<Precise>::of(call), Graph(call), Grid(call))};
  if (call.op == "spline_conv_backward") {
    const auto grad =
        conv_backward(in("grad_out"), ConvInputs<Precise>::of(call), Graph(call), Grid(call));
    std::vector results{grad.x, grad.pseudo, grad.weight};
    if (grad.root) results.push_back(*grad.root);
    if (grad.bias) results.push_back(*grad.bias);
    return results;
  }
  const Indices index = Indices::of(call.tensor("weight_index"));
  if (call.op == "spline_weighting") return {weighting(in("x"), in("weight"), in("basis"), index)};
  if (call.op == "spline_weighting_backward_x") {
    return {weighting_backward_x(in("grad_out"), in("weight"), in("basis"), index)};
  }
  if (call.op == "spline_weighting_backward_basis") {
    return {weighting_backward_basis(in("grad_out"), in("x"), in("weight"), index)};
  }
  return {weighting_backward_weight(in("grad_out"), in("x"), in("basis"), index,
                                    call.get<int64_t>("num_weights"))};
}

}  // namespace

std::vector<Tensor> evaluate(const Call& call, DType index_type) {
  const std::vector<Result> forms = results_of(call);
  if (call.op == "spline_basis") {
    const auto [values, index] = basis(Exact::of(call.tensor("pseudo")), Grid(call));
    return {rounded_tensor(dtype_of(call), forms[0].shape, values.data),
            Tensor::of_integers(index_type, forms[1].shape, index.data)};
  }
  std::vector<Tensor> results;
  for (const Exact& values : real_results(call)) {
    results.push_back(rounded_tensor(dtype_of(call), forms[results.size()].shape, values.data));
  }
  return results;
}

}  // namespace opconform::spline
