#include "reference/ops/ops.hpp"

#include <algorithm>

namespace opconform::ops {

Signatures signatures() {
  Signatures all;
  for (const auto family :
       {products, windowed, normalisations, elementwise, conversions, indexing, ordering}) {
    std::ranges::move(family(), std::back_inserter(all));
  }
  for (Signature& signature : all) {
    signature.opset = 2;
    if (signature.outputs.empty()) signature.outputs = {{"out"}};
  }
  return all;
}

std::vector<DType> operator+(std::vector<DType> some, const std::vector<DType>& others) {
  some.insert(some.end(), others.begin(), others.end());
  std::ranges::sort(some);
  return some;
}

Grouping along_dim(const Call& call, bool keepdim) {
  const auto& x = std::get<Tensor>(call.args[0].value);
  return {x.shape(),
          call.has("dim") ? named_axes({call.get<int64_t>("dim")}, x.rank())
                          : std::vector(x.rank(), true),
          keepdim};
}

int64_t axis_of(const Call& call) {
  const int64_t dim = call.get<int64_t>("dim");
  return dim < 0 ? dim + std::max<int64_t>(std::get<Tensor>(call.args[0].value).rank(), 1) : dim;
}

std::optional<Enclosure> optional_tensor(const Call& call, std::string_view name,
                                         const Shape& shape) {
  return call.has(name) ? std::optional(Enclosure(call.tensor(name)).reshaped(shape))
                        : std::nullopt;
}

Enclosure biased(Evaluator& in, const Shape& shape, const Product& product,
                 const std::vector<IndexMap>& maps, const std::string& bias_axes,
                 const std::optional<Enclosure>& bias) {
  if (!bias) return in.contract(shape, {product}, maps);
  const std::string result = product.subscripts.substr(product.subscripts.find("->"));
  const Product added{bias_axes + result, {*bias}};
  const Arithmetic arithmetic = in.arithmetic(bias->dtype());
  // A store that is no narrower than the sum is one more order of adding.
  if (arithmetic.store.precision >= arithmetic.add.precision || !in.takes_other_way())
    return in.contract(shape, {product, added}, maps);
  const Enclosure stored = in.may_store(in.contract(shape, {product}, maps), bias->dtype());
  return in.contract(shape, {{result.substr(2) + result, {stored}}, added});
}

}  // namespace opconform::ops
