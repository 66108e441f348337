// Matrix products and attention.
#include "reference/enclosure/softmax.hpp"
#include "reference/errors.hpp"
#include "reference/ops/ops.hpp"

namespace opconform::ops {
namespace {

using namespace input;
using enum DType;

Shape batch_of(const Tensor& x) {
  return {x.shape().begin(), x.shape().end() - std::min<int64_t>(x.rank(), 2)};
}

Shape matmul_shape(const Tensor& a, const Tensor& b) {
  Shape shape = broadcast_shape(batch_of(a), batch_of(b));
  if (a.rank() > 1) shape.push_back(a.extent(a.rank() - 2));
  if (b.rank() > 1) shape.push_back(b.shape().back());
  return shape;
}

Results matmul(Evaluator& in, const Call& call, DType) {
  const Tensor& a = call.tensor("a");
  const Tensor& b = call.tensor("b");
  const Shape batch = broadcast_shape(batch_of(a), batch_of(b));
  const int64_t count = element_count(batch);
  const int64_t m = a.rank() > 1 ? a.extent(a.rank() - 2) : 1;
  const int64_t k = a.shape().back();
  const int64_t n = b.rank() > 1 ? b.shape().back() : 1;
  const Product product{"Amk,Bkn->bmn",
                        {Enclosure(a).reshaped({element_count(batch_of(a)), m, k}),
                         Enclosure(b).reshaped({element_count(batch_of(b)), k, n})}};
  const std::vector<IndexMap> maps{
      {'A', "b", index_tensor({count}, broadcast_positions(batch_of(a), batch))},
      {'B', "b", index_tensor({count}, broadcast_positions(batch_of(b), batch))}};
  return {in.contract({count, m, n}, {product}, maps).reshaped(matmul_shape(a, b))};
}

Results linear(Evaluator& in, const Call& call, DType) {
  const Tensor& weight = call.tensor("weight");
  Shape shape = call.tensor("x").shape();
  const int64_t rows = element_count({shape.begin(), shape.end() - 1});
  const Product product{"mk,nk->mn",
                        {Enclosure(call.tensor("x")).reshaped({rows, weight.extent(1)}), weight}};
  shape.back() = weight.extent(0);
  return {biased(in, {rows, shape.back()}, product, {}, "n",
                 optional_tensor(call, "bias", {shape.back()}))
              .reshaped(shape)};
}

Results scaled_matmul(Evaluator& in, const Call& call, DType) {
  const Tensor& a = call.tensor("a");
  const Tensor& b = call.tensor("b");
  const Shape shape{a.extent(0), b.extent(1)};
  const Tensor by_row = broadcast_to(call.tensor("scale_a"), {shape[0], 1});
  const Tensor by_column = broadcast_to(call.tensor("scale_b"), {1, shape[1]});
  Product product{"mk,kn,mu,un->mn", {a, b, by_row, by_column}};
  if (a.dtype() == kInt8) {
    // float64 holds every sum that int32 does.
    const Enclosure sums = in.contract(shape, {{"mk,kn->mn", {a.as(kFloat64), b.as(kFloat64)}}});
    product = {"mu,un,mn->mn",
               {by_row, by_column, in.may_store(sums.with(kFloat64, {}), kFloat32)}};
  }
  const Enclosure scaled = in.contract(shape, {product});
  return {scaled.with(dtype_named(call.get<std::string>("dtype")), scaled.doubts())};
}

DType real_result(DType, std::optional<DType> asked, DType) {
  require_valid(asked && is_real(*asked) && !is_float8(*asked), "dtype must be a real type");
  return *asked;
}

void require_scales(const Call& call, const Extents& extents, DType index_type) {
  real_result(kInt8, dtype_named(call.get<std::string>("dtype")), index_type);
  const Shape& a = call.tensor("scale_a").shape();
  const Shape& b = call.tensor("scale_b").shape();
  require_specified((a == Shape{1, 1} && b == a) ||
                        (a == Shape{extents.at('M'), 1} && b == Shape{1, extents.at('N')}),
                    "the scales are neither both [1, 1], nor [M, 1] and [1, N]");
  require_specified(extents.at('K') < 1 << 17, "a sum may pass the range of int32");
  require_within_limits({extents.at('M'), extents.at('N')}, extents.at('K'));
}

// What the mask, or `causal`, adds to each score.
std::vector<double> bias_of(const Call& call, const Shape& scores) {
  std::vector<double> bias;
  if (call.has("mask")) {
    bias = broadcast_to(call.tensor("mask"), scores).reals();
    if (call.tensor("mask").dtype() != kBool) return bias;
    for (double& keeps : bias) keeps = keeps != 0 ? 0 : -HUGE_VAL;
  }
  for (int64_t flat = 0; call.get<bool>("causal") && flat < element_count(scores);
       flat += scores[3]) {
    bias.resize(flat + std::min(flat / scores[3] % scores[2] + 1, scores[3]), 0);
    bias.resize(flat + scores[3], -HUGE_VAL);
  }
  return bias;
}

Results attention(Evaluator& in, const Call& call, DType) {
  const Tensor& query = call.tensor("query");
  const Tensor& key = call.tensor("key");
  const Tensor& value = call.tensor("value");
  const Wide scale = call.has("scale") ? call.get<double>("scale")
                                       : 1 / std::sqrt(static_cast<Wide>(query.extent(3)));
  Positions groups = first_positions(query.extent(1));
  for (int64_t& group : groups) group /= query.extent(1) / key.extent(1);
  const std::vector<IndexMap> maps{{'G', "h", index_tensor({query.extent(1)}, groups)}};
  Shape shape = query.shape();
  shape[3] = key.extent(2);
  const Enclosure products = in.contract(
      shape, {{"bhle,bGse->bhls", {prescaled(in, query, scale), prescaled(in, key, scale)}}}, maps);
  const Enclosure weights = attention_weights(in, products, scale, bias_of(call, shape));
  shape[3] = value.extent(3);
  return {in.contract(shape, {{"bhls,bGsv->bhlv", {weights, value}}}, maps)};
}

void require_attention(const Call& call, const Extents& extents, DType) {
  require_specified(extents.at('S') > 0 && extents.at('E') > 0, "there is no key, or it is empty");
  require_specified(
      !call.has("scale") || (call.get<double>("scale") > 0 && call.get<double>("scale") < HUGE_VAL),
      "the scale is not a positive number");
  require_within_limits({extents.at('B'), extents.at('H'), extents.at('L'),
                         std::max(extents.at('S'), extents.at('V'))},
                        extents.at('E') + std::min(extents.at('S'), extents.at('V')));
  if (!call.has("mask")) return;
  const Tensor& mask = call.tensor("mask");
  require_valid(mask.dtype() == kBool || mask.dtype() == call.tensor("query").dtype(),
                "mask must be bool, or of the query's type");
  require_specified(mask.rank() >= 2 && !call.get<bool>("causal"),
                    "the mask has a rank below 2, or comes with `causal`");
  const std::vector<double> entries = mask.reals();
  const double removed = mask.dtype() == kBool ? 0 : -HUGE_VAL;
  for (auto row = entries.begin(); row != entries.end(); row += mask.shape().back()) {
    require_specified(std::count(row, row + mask.shape().back(), removed) < mask.shape().back(),
                      "a row keeps no key");
  }
}

}  // namespace

Signatures products() {
  const auto scale = [](const char* name, const char* axes) {
    return side(name, axes, {kFloat32}).holding(Holds::kScales).with(&Input::broadcasts, true);
  };
  const Input mask = side("mask", "BHLS", real_dtypes() + std::vector{kBool})
                         .holding(Holds::kKeys)
                         .with(&Input::broadcasts, true)
                         .or_none();
  return {{.name = "matmul",
           .inputs = {data("a", "~MK").with(&Input::vector_axis, 'K'),
                      data("b", "~KN").with(&Input::vector_axis, 'K')},
           .outputs = {{"out", "~MN"}},
           .dtypes = real_dtypes(),
           .fold = Fold::kProducts,
           .summed = "K",
           .minor = "*~",
           .require =
               [](const Call& call, const Extents& extents, DType) {
                 require_within_limits(matmul_shape(call.tensor("a"), call.tensor("b")),
                                       extents.at('K'));
               },
           .formula = matmul,
           .rows = "M"},
          {.name = "linear",
           .inputs = {data("x", "*K"), data("weight", "NK"), data("bias", "N").or_none()},
           .outputs = {{"out", "*N"}},
           .dtypes = real_dtypes(),
           .fold = Fold::kProducts,
           .summed = "K",
           .require =
               [](const Call&, const Extents& extents, DType) {
                 require_within_limits({extents.at('*'), extents.at('N')}, extents.at('K'));
               },
           .formula = linear,
           .rows = "*"},
          {.name = "scaled_matmul",
           .inputs = {data("a", "MK"), data("b", "KN"), scale("scale_a", "M1"),
                      scale("scale_b", "1N"), type("dtype")},
           .outputs = {{"out", "MN"}},
           .dtypes = {kInt8, kFloat8E4M3, kFloat8E5M2},
           .fold = Fold::kElements,
           .summed = "K",
           .require = require_scales,
           .result_type = real_result,
           .formula = scaled_matmul,
           .rows = "M"},
          {.name = "attention",
           .inputs = {data("query", "BHLE"), data("key", "BGSE"), data("value", "BGSV"), mask,
                      flag("causal").with(&Input::excludes, "mask"),
                      number("scale", {0.25, 0.3, 1}).or_none()},
           .outputs = {{"out", "BHLV"}},
           .dtypes = real_dtypes(),
           .fold = Fold::kAttention,
           .summed = "ES",
           .minor = "BHG",
           .require = require_attention,
           .formula = attention,
           .multiple = "HG",
           .rows = "BL",
           .alike = "EVLS"}};
}

}  // namespace opconform::ops
