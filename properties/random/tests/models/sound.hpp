// Good generators, and the sound ways to make floats from their bits.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "reference/call.hpp"
#include "reference/random/uniform.hpp"

namespace opconform::testing {

using Bits = std::function<uint64_t()>;

struct Engine {
  std::string name;
  Bits (*seeded)(uint64_t seed);
};

// MT19937-64, Philox4x32-10 and PCG64.
const std::vector<Engine>& good_engines();

struct Conversion {
  // How bits become a point of [0, 1].
  enum class Unit { kGrid, kMantissaFill, kHalfOffset, kFlipped, kClosedGrid, kFloat32, kFloat64 };
  // How that point is taken to the range.
  enum class Scaling {
    kFloat64,
    kRoundedDown,
    kFloat32,
    kStorage,
    kFused,
    kLerp,
    kMidpoint,
    kShrunk
  };
  // What becomes of a sample at the excluded bound, or outside the range.
  enum class Guard { kClamp, kRedraw, kWrap };

  Unit unit = Unit::kFloat64;
  Scaling scaling = Scaling::kFloat64;
  Guard guard = Guard::kClamp;
  bool rounds_bounds = false;

  static const std::vector<Conversion>& all();
  std::string name() const;
};

std::vector<double> draw_samples(const Uniform& uniform, const Bits& bits,
                                 const Conversion& conversion = {});

// Either random op.
Tensor sound_uniform(const Call& call, const Engine& engine, const Conversion& conversion = {});

}  // namespace opconform::testing
