#include "properties/tensor/probing.hpp"

#include "properties/table/op.hpp"
#include "reference/enclosure/positions.hpp"

namespace opconform::tensor {

namespace {

// The terms times one column of ones.
Call with_ones(const std::string& op, const Tensor& terms) {
  const Signature& signature = *op_named(op).signature;
  Call call{op};
  for (const Input& input : signature.inputs) call.args.push_back({input.name});
  const bool is_summed_last = signature.inputs[1].axes.ends_with(signature.summed);
  call.args[0].value = terms;
  call.args[1].value =
      broadcast_to(Tensor::of_reals(terms.dtype(), {}, {1}),
                   is_summed_last ? Shape{1, terms.extent(1)} : Shape{terms.extent(1), 1});
  return call;
}

}  // namespace

std::shared_ptr<const Probing> probing_of(const Signature& signature) {
  if (signature.fold != Fold::kProducts || signature.summed.size() != 1) return nullptr;
  return std::make_shared<Probing>(
      Probing{.adders = {{"the inner axis", with_ones}}, .multiplies = true});
}

}  // namespace opconform::tensor
