#include "reference/spline/calls.hpp"

#include <algorithm>

#include "reference/errors.hpp"

namespace opconform::spline {

const Signature& signature_of(std::string_view op) {
  const auto found = std::ranges::find(signatures(), op, &Signature::name);
  if (found == signatures().end()) throw UserError(fmt::format("{} is not a spline op", op));
  return *found;
}

Extents extents_of(const Call& call) { return opconform::extents_of(signature_of(call.op), call); }

DType dtype_of(const Call& call) { return std::get<Tensor>(call.args.at(0).value).dtype(); }

void validate(const Call& call, DType index_type) {
  opconform::validate(signature_of(call.op), call, index_type);
}

std::vector<std::string> result_names(std::string_view op) {
  std::vector<std::string> names;
  for (const Output& output : signature_of(op).outputs) names.push_back(output.name);
  return names;
}

std::vector<Result> results_of(const Call& call) {
  const Extents extents = extents_of(call);
  std::vector<Result> results;
  for (const auto& [name, axes] : signature_of(call.op).outputs) {
    if (name == "grad_root_weight" && !call.has("root_weight")) continue;
    if (name == "grad_bias" && !call.has("bias")) continue;
    Result& result = results.emplace_back(Result{name});
    for (const char letter : axes) result.shape.push_back(extents.at(letter));
  }
  return results;
}

}  // namespace opconform::spline
