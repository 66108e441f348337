// The p-values that each statistic gives on a good generator.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "properties/random/tests/models/sound.hpp"

namespace opconform::testing {

inline constexpr std::array<double, 4> kCalibrationLevels{0.5, 0.1, 0.01, 0.001};

// By the statistic's name, one for each seed.
using PValues = std::map<std::string, std::vector<double>>;

// Each seed takes the next type, range and way to make floats.
PValues calibrate(const Engine& engine, uint64_t first_seed, int seeds);

int64_t count_at_most(const std::vector<double>& p_values, double level);
// False if, at some level, more are small than uniform p-values would be once in a million.
bool is_uniform_or_conservative(const std::vector<double>& p_values);

}  // namespace opconform::testing
