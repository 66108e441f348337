#include "properties/random/tests/models/sound.hpp"

#include <Random123/philox.h>
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>

namespace opconform::testing {
namespace {

Bits philox(uint64_t seed) {
  return [seed, index = uint32_t{0}, block = philox4x32_ctr_t{}]() mutable {
    const uint32_t half = index % 2;
    const philox4x32_key_t key{{static_cast<uint32_t>(seed), static_cast<uint32_t>(seed >> 32)}};
    if (half == 0) block = philox4x32_R(10, {{index / 2, 0, 0, 0}}, key);
    ++index;
    return uint64_t{block.v[2 * half]} << 32 | block.v[2 * half + 1];
  };
}

Bits pcg64(uint64_t seed) {
  constexpr __uint128_t kMultiplier = __uint128_t{0x2360ed051fc65da4} << 64 | 0x4385df649fccf645;
  return [state = (seed + __uint128_t{1}) * kMultiplier + 1]() mutable {
    state = state * kMultiplier + 1;
    return std::rotr(static_cast<uint64_t>(state >> 64 ^ state), static_cast<int>(state >> 122));
  };
}

double unit_of(uint64_t bits, Conversion::Unit unit, int precision) {
  using enum Conversion::Unit;
  const auto top = [&](int count) { return static_cast<double>(bits >> (64 - count)); };
  const auto cells = [](int count) { return static_cast<double>(uint64_t{1} << count); };
  switch (unit) {
    case kGrid:
      return top(precision) / cells(precision);
    case kMantissaFill:
      return top(precision - 1) / cells(precision - 1);
    case kHalfOffset:
      return (top(precision - 1) + 0.5) / cells(precision - 1);
    case kFlipped:
      return 1 - top(precision - 1) / cells(precision - 1);
    case kClosedGrid:
      return top(precision - 1) / (cells(precision - 1) - 1);
    case kFloat32:
      if (precision <= 24) return static_cast<float>(top(32) / cells(32));
      [[fallthrough]];
    default:
      return top(63) / cells(63);
  }
}

// `last` is the greatest value that a sample may take.
double scaled(double u, double low, double high, double last, DType dtype,
              Conversion::Scaling scaling) {
  using enum Conversion::Scaling;
  const DType single = dtype == DType::kFloat64 ? dtype : DType::kFloat32;
  // Storage arithmetic cannot take a range whose width overflows.
  const bool in_storage =
      scaling != kFloat32 && std::abs(low) + std::abs(high) <= format_of(dtype).largest;
  const auto round = [&](double value) { return round_to(in_storage ? dtype : single, value); };
  switch (scaling) {
    case kFloat64:
      return low + u * (high - low);
    case kRoundedDown:
      return round_to(dtype, low + u * (Wide{high} - low), Direction::kDown);
    case kFused:
      return std::fma(round(u), round(high - low), round(low));
    case kLerp:
      return round(round(low * round(1 - round(u))) + round(high * round(u)));
    case kMidpoint:
      return round(round(low / 2 + high / 2) + round(round(u - 0.5) * round(high - low)));
    case kShrunk:
      high = last;
      [[fallthrough]];
    default:
      return round(round(low) + round(round(u) * round(high - low)));
  }
}

}  // namespace

const std::vector<Engine>& good_engines() {
  static const std::vector<Engine> engines{
      {"mt19937_64", [](uint64_t seed) -> Bits { return std::mt19937_64(seed); }},
      {"philox4x32", philox},
      {"pcg64", pcg64}};
  return engines;
}

const std::vector<Conversion>& Conversion::all() {
  static const auto conversions = [] {
    std::vector<Conversion> list;
    for (int i = 0; i < 7 * 8 * 3 * 2; ++i) {
      list.push_back({Unit(i % 7), Scaling(i / 7 % 8), Guard(i / 56 % 3), i >= 168});
    }
    return list;
  }();
  return conversions;
}

std::string Conversion::name() const {
  return fmt::format("unit {}, scaling {}, guard {}, rounds bounds {}", static_cast<int>(unit),
                     static_cast<int>(scaling), static_cast<int>(guard), rounds_bounds);
}

std::vector<double> draw_samples(const Uniform& uniform, const Bits& bits,
                                 const Conversion& conversion) {
  using enum Conversion::Guard;
  const DType dtype = uniform.dtype;
  const double low = conversion.rounds_bounds ? round_to(dtype, uniform.low) : uniform.low;
  const double high = conversion.rounds_bounds ? round_to(dtype, uniform.high) : uniform.high;
  const double first = round_to(dtype, low, Direction::kUp);
  const double last = next_below(dtype, round_to(dtype, high, Direction::kUp));
  const int precision = format_of(dtype).precision;
  std::vector<double> samples(element_count(uniform.shape));
  for (double& sample : samples) {
    // A range of one value may round nearly every draw away, so redrawing has a limit.
    int tries = conversion.guard == kRedraw ? 64 : 1;
    do {
      const double u = unit_of(bits(), conversion.unit, precision);
      sample = round_to(dtype, scaled(u, low, high, last, dtype, conversion.scaling));
    } while (--tries > 0 && (sample < first || sample > last));
    sample = conversion.guard == kWrap && sample > last ? first : std::clamp(sample, first, last);
  }
  return samples;
}

Tensor sound_uniform(const Call& call, const Engine& engine, const Conversion& conversion) {
  const Uniform uniform = uniform_of(call);
  return Tensor::of_reals(
      uniform.dtype, uniform.shape,
      draw_samples(uniform, engine.seeded(call.get<uint64_t>("seed")), conversion));
}

}  // namespace opconform::testing
