#include "impl/variants/sums.hpp"

#include <algorithm>

namespace opconform::impl::variants {

Request summing(Name op, Type type, const std::vector<double>& terms, int64_t count) {
  count = std::max<int64_t>(count, std::ssize(terms));
  if (op.starts_with("reduce_")) return reduction(op, Array(type, {count}, terms));
  const bool over_edges = op.ends_with("_weight");
  const bool over_outputs = op.ends_with("_x") || op.ends_with("backward");
  const bool has_pseudo = !op.starts_with("spline_weighting");
  Request call = spline(op, {.type = type,
                             .edges = over_edges ? count : 1,
                             .nodes = 1,
                             .inputs = over_edges || over_outputs ? 1 : count,
                             .outputs = over_outputs ? count : 1,
                             .splines = 1,
                             .kernel = has_pseudo ? 2 : 1});
  call.erase("root_weight").erase("bias");
  for (auto& [name, tensor] : call.tensors)
    std::ranges::fill(tensor.reals, name == "pseudo" ? 0 : 1);
  if (op == "spline_basis_backward") return filled(call, "grad_basis", {0, terms[0]});
  return filled(call, over_outputs ? "grad_out" : "x", terms);
}

std::function<Witness(Name)> sum_of(Type type, const std::vector<double>& terms, int64_t count) {
  return [=](Name op) { return summing(op, type, terms, count); };
}

}  // namespace opconform::impl::variants
