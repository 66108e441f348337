#include <algorithm>

#include "properties/judge/stochastic_rounding.hpp"
#include "properties/spline/generate.hpp"
#include "properties/spline/laws.hpp"

namespace opconform::spline {
namespace {

constexpr int kLawCases = 6;

Sizes unbiased_sizes(Draw& draw) {
  Sizes sizes = small_sizes(draw);
  sizes.bias = false;
  return sizes;
}

Case unity_case(Draw& draw) {
  const Sizes sizes = small_sizes(draw);
  return {{generate_call(draw, sizes, draw.index % 2 == 0 ? Values::kFull : Values::kKnots)},
          "partition_of_unity"};
}

Case linearity_case(Draw& draw) {
  // Small integers add exactly in every type.
  const Call first = generate_call(draw, unbiased_sizes(draw), Values::kExact);
  Case test{{first, first, first}, "linearity"};
  for (int64_t i = 0; i < first.tensor("x").size(); ++i) {
    const auto other = static_cast<double>(draw.data.integer(-3, 3));
    test.calls[1].tensor("x").set_real(i, other);
    test.calls[2].tensor("x").set_real(i, first.tensor("x").real(i) + other);
  }
  return test;
}

Case edge_order_case(Draw& draw) {
  const Call first = generate_call(draw, small_sizes(draw), Values::kFull);
  const std::vector<int64_t> order = draw.data.permutation(first.tensor("pseudo").extent(0));
  Call second = first;
  second.tensor("pseudo") = first.tensor("pseudo").take(0, order);
  second.tensor("edge_index") = first.tensor("edge_index").take(1, order);
  return {{first, second}, "edge_order"};
}

Case adjoint_case(Draw& draw) {
  const Sizes sizes = unbiased_sizes(draw);
  const Values values = draw.index % 2 == 0 ? Values::kFull : Values::kExact;
  const Call backward = generate_call(draw, sizes, values);
  Setting setting = draw.setting;
  setting.op = &op_named(forward_of(backward.op));
  Draw forward_draw(setting, draw.index, draw.count, draw.bits(), draw.data.bits());
  Call forward = generate_call(forward_draw, sizes, values);
  for (Argument& argument : forward.args) {
    if (std::ranges::count(backward.args, argument.name, &Argument::name) > 0) {
      argument.value = backward.at(argument.name);
    }
  }
  return {{backward, forward}, "adjoint"};
}

// Each element of the first result is one term, with the factors `first`, `last` and ones.
Call one_product(Draw& draw, double first, double last) {
  const std::string& op = draw.setting.op->name;
  Sizes sizes;
  for (const char letter : std::string_view("ENDSKIO")) sizes.extents[letter] = 1;
  const bool gives_grad_x = op.ends_with("_x") || op == "spline_conv_backward";
  sizes.extents[gives_grad_x ? 'I' : op.ends_with("_basis") ? 'E' : 'O'] = kRoundedElements;
  if (op.starts_with("spline_conv")) {
    sizes.kernel_size = {2};
    sizes.is_open = {1};
    sizes.extents['K'] = 2;
  }
  Call call = generate_call(draw, sizes, Values::kPositive);
  const auto fill = [](Tensor& tensor, double value) {
    tensor = Tensor::of_reals(tensor.dtype(), tensor.shape(), std::vector(tensor.size(), value));
  };
  const std::vector<Tensor*> factors = factors_of(call);
  for (Tensor* factor : factors) fill(*factor, 1);
  fill(*factors.front(), first);
  fill(*factors.back(), last);
  if (op.starts_with("spline_conv")) fill(call.tensor("pseudo"), 0);
  return call;
}

}  // namespace

std::vector<CheckKind> law_checks(const std::string& op) {
  const std::string forward = forward_of(op);
  if (op == "spline_basis") {
    return {{"partition_of_unity", "Each row of the basis sums to 1.", kLawCases, unity_case}};
  }
  if (forward == "spline_basis") return {};
  std::vector<CheckKind> checks{stochastic_check(one_product)};
  if (op == forward) {
    checks.push_back({"linearity", "The result is linear in x.", kLawCases, linearity_case});
  } else {
    checks.push_back({"adjoint", "The gradient is the adjoint of the backend's own forward op.",
                      kLawCases, adjoint_case, [=](const Setting& setting) {
                        return std::ranges::count(setting.backend_ops, forward) > 0;
                      }});
  }
  if (forward == "spline_conv") {
    checks.push_back(
        {"edge_order", "The order of the edges does not matter.", kLawCases, edge_order_case});
  }
  return checks;
}

}  // namespace opconform::spline
