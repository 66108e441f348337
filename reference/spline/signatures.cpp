#include <algorithm>

#include "reference/errors.hpp"
#include "reference/spline/calls.hpp"

namespace opconform::spline {
namespace {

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
                 std::string summed) {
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
                 {{"basis", "ES"}, {"weight_index", "ES"}}, ""),
          spline("spline_basis_backward", {data("grad_basis", "ES"), pseudo, sizes, open, degree},
                 {{"grad_pseudo", "ED"}}, "S"),
          spline("spline_weighting", {x, weight, basis, weight_index}, {{"out", "EO"}}, "IS"),
          spline("spline_weighting_backward_x", {grad_out, weight, basis, weight_index},
                 {{"grad_x", "EI"}}, "OS"),
          spline("spline_weighting_backward_weight",
                 {grad_out, x, basis, weight_index, extent("num_weights", 'K')},
                 {{"grad_weight", "KIO"}}, "ES"),
          spline("spline_weighting_backward_basis", {grad_out, x, weight, weight_index},
                 {{"grad_basis", "ES"}}, "IO"),
          spline("spline_conv", conv, {{"out", "NO"}}, "IE"),
          spline("spline_conv_backward", conv_backward,
                 {{"grad_x", "NI"},
                  {"grad_pseudo", "ED"},
                  {"grad_weight", "KIO"},
                  {"grad_root_weight", "IO"},
                  {"grad_bias", "O"}},
                 "IOE")};
}

}  // namespace

const std::vector<Signature>& signatures() {
  static const std::vector<Signature> table = all_signatures();
  return table;
}

}  // namespace opconform::spline
