// cast, quantize and dequantize.
#include <algorithm>
#include <cmath>

#include "impl/cpu/ops/ops.hpp"
#include "impl/cpu/runs.hpp"

namespace opconform::impl::cpu {
namespace {

constexpr int64_t kConversionRun = 4096;

// Calls convert(run of x, run of the result, position of the run). Both runs have rank 1.
void convert_runs(const Machine& machine, const View& x, const View& result,
                  const std::function<void(const View&, const View&, int64_t)>& convert) {
  const View flat = reshaped(result, {result.size()});
  machine.parallel_ranges(
      x.size(), kConversionRun, 2.0 * x.size(), [&](int64_t first, int64_t end) {
        Reader reader(machine, x);
        const View from{
            const_cast<void*>(reader.stored(first, end - first)), x.type, {end - first}, {1}};
        convert(from, sliced(flat, 0, first, end - first), first);
      });
}

void convert_run(const Machine& machine, const View& from, const View& to) {
  const auto is_narrow_real = [](Type type) { return is_real(type) && type != Type::kFloat64; };
  if (is_narrow_real(from.type) && is_narrow_real(to.type)) {
    Reader reader(machine, from);
    return machine.rows<float>(to.type).narrow(reader.wide<float>(0, to.size()), to.data,
                                               to.size());
  }
  if (is_integer(from.type) || from.type == Type::kBool) return to.assign(from.integers());
  const std::vector<double> values = from.reals();
  require_held("x", values, to.type);
  to.assign(values);
}

void cast(const Machine& machine, Call& call) {
  const View x = call.tensor("x");
  const View result = call.output(type_named(call.string("dtype")), x.shape);
  if (x.type == result.type) return copy_elements(x, result);
  convert_runs(machine, x, result,
               [&](const View& from, const View& to, int64_t) { convert_run(machine, from, to); });
}

// The scale and zero point of each channel. A channel lasts for `period` elements in a row.
struct Channels {
  std::vector<double> scales, zero_points;
  int64_t period = 1;
  Type type;

  Channels(const Call& call, const View& x) {
    const View scale = call.tensor("scale");
    const View zero_point = call.tensor("zero_point");
    type = zero_point.type;
    require_type("scale", scale, Type::kFloat32);
    require(type == Type::kInt8 || type == Type::kUInt8, "zero_point must be int8 or uint8");
    require_shape("zero_point", zero_point, scale.shape);
    const int64_t axis = call.has("dim") ? axis_of(call.integer("dim"), x.rank()) : -1;
    if (scale.rank() > 0) {
      require(axis >= 0 && x.rank() > 0, "scale must be 0-d unless dim names an axis of x");
      require_shape("scale", scale, {x.shape[axis]});
      period = size_between(x.shape, axis + 1, x.rank());
    }
    scales = scale.reals();
    zero_points = zero_point.reals();
  }

  // Maps each element by formula(value, scale, zero point), in double.
  template <class Formula>
  void map(const Machine& machine, const View& x, const View& result, Formula formula) const {
    convert_runs(machine, x, result, [&](const View& from, const View& to, int64_t first) {
      std::vector<double> values = from.reals();
      size_t channel = first / period % scales.size();
      int64_t left = period - first % period;
      for (double& value : values) {
        value = formula(value, scales[channel], zero_points[channel]);
        if (--left > 0) continue;
        left = period;
        if (++channel == scales.size()) channel = 0;
      }
      to.assign(values);
    });
  }
};

void quantize(const Machine& machine, Call& call) {
  const View x = tensor_in(call, "x", Domain::kReal);
  const Channels channels(call, x);
  for (const double scale : channels.scales) require(scale > 0, "scale must be positive");
  const double lowest = channels.type == Type::kInt8 ? -128 : 0;
  channels.map(machine, x, call.output(channels.type, x.shape),
               [lowest](double value, double scale, double zero_point) {
                 const double level = std::rint(value / scale) + zero_point;
                 require(!std::isnan(level), "x / scale is NaN, which has no quantized value");
                 return std::clamp(level, lowest, lowest + 255);
               });
}

void dequantize(const Machine& machine, Call& call) {
  const View x = call.tensor("x");
  const Channels channels(call, x);
  require_type("x", x, channels.type);
  channels.map(
      machine, x, call.output(Type::kFloat32, x.shape),
      [](double value, double scale, double zero_point) { return (value - zero_point) * scale; });
}

constexpr NamedOp kConversionOps[] = {
    {"cast", cast}, {"quantize", quantize}, {"dequantize", dequantize}};

}  // namespace

std::span<const NamedOp> conversion_ops() { return kConversionOps; }

}  // namespace opconform::impl::cpu
