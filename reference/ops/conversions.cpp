// cast, quantize and dequantize.
#include <algorithm>

#include "reference/enclosure/map.hpp"
#include "reference/errors.hpp"
#include "reference/ops/ops.hpp"

namespace opconform::ops {
namespace {

using namespace input;
using enum DType;

DType asked_type(const Call& call) { return dtype_named(call.get<std::string>("dtype")); }

void require_fitting(const Call& call, const Extents&, DType) {
  const Tensor& x = call.tensor("x");
  const DType to = asked_type(call);
  if (!is_real(x.dtype()) || is_real(to) || to == kBool) return;
  require_specified(
      std::ranges::all_of(x.reals(), [=](double value) { return converts_to(to, value); }),
      "a value does not fit the integer type");
}

// The comparison supplies the rounding to the result's type.
Results cast(Evaluator& in, const Call& call, DType) {
  const Tensor& x = call.tensor("x");
  const DType to = asked_type(call);
  if (!is_real(x.dtype()) && !is_real(to)) return {x.as(to)};
  const bool has_detour = is_real(to) && size_of(to) < 4;
  return {map(in, {&x}, {.result = to, .working = kFloat64, .computes = false},
              [=](const Range* from) -> Range {
                const Wide value = from->value();
                if (to == kBool) return value != 0;
                if (has_detour) return either(*from, static_cast<float>(value));
                if (is_real(to)) return *from;
                Range truncated = converts_to(to, value) ? std::trunc(value) : 0;
                truncated.also = converts_to(to, value) ? 0U : Doubt::kAnyFinite;
                return truncated;
              })};
}

// A scale or a zero point, shaped so as to broadcast to x.
Tensor by_channel(const Call& call, const char* name) {
  const Tensor& tensor = call.tensor(name);
  Shape shape(call.tensor("x").rank(), 1);
  if (call.has("dim")) shape[axis_of(call)] = tensor.size();
  return tensor.reshaped(shape);
}

Results quantize(Evaluator& in, const Call& call, DType) {
  const Tensor& x = call.tensor("x");
  const Tensor scale = by_channel(call, "scale");
  const Tensor zero = by_channel(call, "zero_point");
  const std::pair<Wide, Wide> limits = limits_of(zero.dtype());
  return {map(in, {&x, &scale, &zero}, {zero.dtype(), x.dtype()}, [=](const Range* v) {
    const auto divisor = static_cast<double>(v[1].value());
    const Range steps =
        exactly(rintl, lowest_bit_of(divisor) == divisor ? v[0] * (1 / divisor) : v[0] / v[1]);
    Range result;
    const auto admit = [&](Wide step) {
      result.include(std::clamp(step + v[2].value(), limits.first, limits.second));
    };
    if (steps.has_finite()) admit(steps.low), admit(steps.high);
    if ((steps.also & (Doubt::kPlusInfinity | Doubt::kNan)) != 0) admit(HUGE_VALL);
    if ((steps.also & (Doubt::kMinusInfinity | Doubt::kNan)) != 0) admit(-HUGE_VALL);
    return result;
  })};
}

Results dequantize(Evaluator& in, const Call& call, DType) {
  const Tensor scale = by_channel(call, "scale");
  const Tensor zero = by_channel(call, "zero_point");
  return {map(in, {&call.tensor("x"), &scale, &zero}, {kFloat32, kFloat32},
              [](const Range* v) { return (v[0] - v[2]) * v[1]; })};
}

void require_axis(const Call& call, const Extents&, DType) {
  require_specified(!call.has("dim") || call.tensor("x").rank() > 0,
                    "a 0-d tensor has no channels");
}

}  // namespace

Signatures conversions() {
  const Input scale = side("scale", "?", {kFloat32}).as(Role::kNamedShape).holding(Holds::kScales);
  const Input dim = axis("dim").or_none();
  return {{.name = "cast",
           .inputs = {data("x", "~").holding(Holds::kConvertible), type("dtype")},
           .dtypes = all_dtypes(),
           .fold = Fold::kElements,
           .require = require_fitting,
           .formula = cast,
           .fixes_zeros = true,
           .is_elementwise = true},
          {.name = "quantize",
           .inputs = {data("x", "*").holding(Holds::kNumbers), scale,
                      side("zero_point", "?", {kInt8, kUInt8}).as(Role::kNamedShape), dim},
           .dtypes = real_dtypes(),
           .fold = Fold::kElements,
           .require = require_axis,
           .formula = quantize,
           .is_elementwise = true},
          {.name = "dequantize",
           .inputs = {data("x", "*"), scale, data("zero_point", "?").as(Role::kNamedShape), dim},
           .dtypes = {kUInt8, kInt8},
           .fold = Fold::kElements,
           .require = require_axis,
           .formula = dequantize,
           .is_elementwise = true}};
}

}  // namespace opconform::ops
