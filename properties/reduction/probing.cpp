#include "properties/probe/probing.hpp"

namespace opconform {
namespace {

template <int64_t kDim>
Call along(const std::string& op, const Tensor& x) {
  return {op, {{"x", x}, {"dims", IntList{kDim}}, {"keepdim", false}, {"dtype"}}};
}

Call along_outer(const std::string& op, const Tensor& terms) {
  return along<0>(op, transposed(terms));
}

}  // namespace

std::shared_ptr<const Probing> reduction_probing(const std::string& op) {
  Probing probing{.averages = op == "reduce_mean", .folds = along<0>};
  if (probing.averages || op == "reduce_sum" || op == "reduce_nansum") {
    probing.adders = {{"the inner axis", along<1>}, {"the outer axis", along_outer}};
  }
  return std::make_shared<Probing>(probing);
}

}  // namespace opconform
