#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "impl/cpu/dense.hpp"
#include "impl/cpu/ops/ops.hpp"

namespace opconform::impl::cpu {
namespace {

constexpr int64_t kTaskSamples = 256 * kPhiloxWords;
constexpr double kInfinity = std::numeric_limits<double>::infinity();

// The nearest value of `type` that is `bound` or lies beyond it, in the direction of `sign`. It is
// found by rounding ever further points, the first of which to round beyond lands on the neighbour.
double first_value_from(Type type, double bound, double sign) {
  double value = round_to(type, bound);
  for (double step = std::abs(value - bound); sign * value < sign * bound; step *= 1.5) {
    value = round_to(type, bound + sign * step);
    step = std::nextafter(step, kInfinity);
  }
  return value;
}

// The least and greatest values of `type` in [low, high).
std::pair<double, double> sample_range(Type type, double low, double high) {
  require(std::isfinite(round_to(type, low)) && std::isfinite(round_to(type, high)),
          "low and high must be finite in the result's type");
  require(low <= high, "low must not be above high");
  if (low == high) return {round_to(type, low), round_to(type, low)};
  const double first = first_value_from(type, low, 1);
  const double last = first_value_from(type, std::nextafter(high, -kInfinity), -1);
  require(first <= last, "no value of the result's type lies in [low, high)");
  return {first, last};
}

// Each sample takes 53 bits of two words.
void uniform_doubles(const uint32_t* words, double low, double high,
                     std::pair<double, double> range, double* samples, int64_t count) {
  // Halving both bounds keeps a width finite that would overflow, and is exact there.
  const double scale = std::isfinite(high - low) ? 1 : 2;
  const double width = high / scale - low / scale;
  for (int64_t i = 0; i < count; ++i) {
    const uint64_t bits = uint64_t{words[2 * i + 1]} << 21 | words[2 * i] >> 11;
    const double unit = static_cast<double>(static_cast<int64_t>(bits)) * 0x1p-53;
    samples[i] = std::clamp(scale * (low / scale + unit * width), range.first, range.second);
  }
}

// Sample i depends on the seed and on i alone.
void fill_uniform(const Machine& machine, Call& call, Type type, const Shape& shape) {
  require(is_real(type), "the result's type must be floating-point");
  const double low = call.real("low");
  const double high = call.real("high");
  const uint64_t seed = call.unsigned_integer("seed");
  const auto range = sample_range(type, low, high);
  const Dense out(call.output(type, shape));

  const UniformMap map{low, (high - low) * 0x1p-31, range.first, range.second};
  const int64_t batch = type == Type::kFloat64 ? kPhiloxWords / 2 : kPhiloxWords;
  const Kernels& kernels = machine.kernels();
  const auto fill_range = [&](int64_t first, int64_t end) {
    alignas(kVectorBytes) uint32_t words[kPhiloxWords];
    alignas(kVectorBytes) float wide[kPhiloxWords];
    for (int64_t i = first; i < end; i += batch) {
      const int64_t count = std::min(batch, end - i);
      kernels.philox(seed, i / batch * (kPhiloxWords / 4), words);
      if (type == Type::kFloat64) {
        uniform_doubles(words, low, high, range, out.as<double>() + i, count);
      } else if (type == Type::kFloat32) {
        kernels.uniform_floats(words, map, out.as<float>() + i, count);
      } else {
        kernels.uniform_floats(words, map, wide, count);
        kernels.float_rows(type).narrow(wide, out.at(i), count);
      }
    }
  };
  machine.parallel_ranges(out.size(), kTaskSamples, static_cast<double>(out.size()), fill_range);
}

}  // namespace

void random_uniform(const Machine& machine, Call& call) {
  fill_uniform(machine, call, type_named(call.string("dtype")), call.list("shape"));
}

void random_uniform_like(const Machine& machine, Call& call) {
  const View x = call.tensor("x");
  fill_uniform(machine, call, call.has("dtype") ? type_named(call.string("dtype")) : x.type,
               x.shape);
}

}  // namespace opconform::impl::cpu
