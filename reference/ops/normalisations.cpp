// Softmax and its logarithms, and the norms.
#include "reference/enclosure/moments.hpp"
#include "reference/enclosure/softmax.hpp"
#include "reference/errors.hpp"
#include "reference/ops/ops.hpp"

namespace opconform::ops {
namespace {

using namespace input;

Signature exponential(std::string name,
                      Enclosure (*primitive)(Evaluator&, const Tensor&, const Grouping&),
                      bool reduces) {
  Signature signature{.name = std::move(name),
                      .inputs = {data("x", "*"), axis("dim")},
                      .dtypes = real_dtypes(),
                      .fold = Fold::kExponentials,
                      .formula = [=](Evaluator& in, const Call& call, DType) -> Results {
                        return {primitive(in, call.tensor("x"),
                                          along_dim(call, reduces && call.get<bool>("keepdim")))};
                      },
                      .rows = "*"};
  if (reduces) signature.inputs.push_back(flag("keepdim"));
  return signature;
}

template <bool kIsCentred>
Results over_last_axes(Evaluator& in, const Call& call, DType) {
  const Shape& shape = call.tensor("x").shape();
  const auto first = shape.end() - call.get<int64_t>("axes");
  const int64_t length = element_count({first, shape.end()});
  const Enclosure x =
      Enclosure(call.tensor("x")).reshaped({element_count({shape.begin(), first}), length});
  return {normalised(in, x, moments_of(in, x, kIsCentred), call.get<double>("eps"),
                     optional_tensor(call, "weight", {length}),
                     kIsCentred ? optional_tensor(call, "bias", {length}) : std::nullopt)
              .reshaped(shape)};
}

int64_t positions_in(const Tensor& x) {
  return element_count({x.shape().begin() + 2, x.shape().end()});
}

Results group_norm(Evaluator& in, const Call& call, DType) {
  const Tensor& x = call.tensor("x");
  const int64_t n = x.extent(0);
  const int64_t g = call.get<int64_t>("groups");
  const int64_t c = x.extent(1) / g;
  const auto [mean, variance] =
      moments_of(in, Enclosure(x).reshaped({n * g, c * positions_in(x)}), true);
  return {normalised(in, Enclosure(x).reshaped({n, g, c, positions_in(x)}),
                     {mean.reshaped({n, g, 1, 1}), variance.reshaped({n, g, 1, 1})},
                     call.get<double>("eps"), optional_tensor(call, "weight", {g, c, 1}),
                     optional_tensor(call, "bias", {g, c, 1}))
              .reshaped(x.shape())};
}

Results batch_norm(Evaluator& in, const Call& call, DType) {
  const Tensor& x = call.tensor("x");
  const auto by_channel = [&](const char* name) {
    return optional_tensor(call, name, {x.extent(1), 1});
  };
  return {normalised(in, Enclosure(x).reshaped({x.extent(0), x.extent(1), positions_in(x)}),
                     {in.read(*by_channel("mean")), in.read(*by_channel("variance"))},
                     call.get<double>("eps"), by_channel("weight"), by_channel("bias"))
              .reshaped(x.shape())};
}

void require_channels(const Call& call, const Extents& extents, DType) {
  require_specified(extents.at('C') > 0, "there are no channels");
  require_within_limits(call.tensor("x").shape());
}

void require_groups(const Call& call, const Extents& extents, DType index_type) {
  require_channels(call, extents, index_type);
  require_valid(extents.at('C') % call.get<int64_t>("groups") == 0,
                "groups does not divide the channels");
}

}  // namespace

Signatures normalisations() {
  const auto parameter = [](const char* name, const char* axes) {
    return data(name, axes).holding(Holds::kParameters);
  };
  const Input axes = shaping("axes", Role::kTrailing);
  const Input weight = parameter("weight", "?").as(Role::kNamedShape).or_none();
  const Input bias = parameter("bias", "?").as(Role::kNamedShape).or_none();
  const Input gain = parameter("weight", "C").or_none();
  const Input shift = parameter("bias", "C").or_none();
  const Input eps = number("eps", {1e-5, 1e-12, 0.25}).within(0, HUGE_VAL);
  return {exponential("softmax", softmax, false),
          exponential("log_softmax", log_softmax, false),
          exponential("logsumexp", logsumexp, true),
          {.name = "layer_norm",
           .inputs = {data("x", "*"), axes, weight, bias, eps},
           .dtypes = real_dtypes(),
           .fold = Fold::kMoments,
           .formula = over_last_axes<true>,
           .rows = "*",
           .needs_axis = true},
          {.name = "rms_norm",
           .inputs = {data("x", "*"), axes, weight, eps},
           .dtypes = real_dtypes(),
           .fold = Fold::kMoments,
           .formula = over_last_axes<false>,
           .rows = "*",
           .needs_axis = true},
          {.name = "group_norm",
           .inputs = {data("x", "NC*"), shaping("groups", Role::kGroups).within(1, kMaxElements),
                      gain, shift, eps},
           .dtypes = real_dtypes(),
           .fold = Fold::kMoments,
           .minor = "N",
           .require = require_groups,
           .formula = group_norm,
           .rows = "N"},
          {.name = "batch_norm",
           .inputs = {data("x", "NC*"), parameter("mean", "C"),
                      data("variance", "C").holding(Holds::kVariances), gain, shift, eps},
           .dtypes = real_dtypes(),
           .fold = Fold::kElements,
           .minor = "N",
           .require = require_channels,
           .formula = batch_norm,
           .rows = "N"}};
}

}  // namespace opconform::ops
