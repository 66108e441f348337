// Prints how often each statistic's p-value is small on good generators.
#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <string_view>

#include "properties/random/tests/models/calibration.hpp"

namespace opconform::testing {
namespace {

bool report(const Engine& engine, int seeds) {
  fmt::print("\n{:<22} {:>6}", engine.name, "seeds");
  for (const double level : kCalibrationLevels) fmt::print(" {:>8}", fmt::format("p<={}", level));
  fmt::print(" {:>8}\n", "least p");
  bool calibrated = true;
  for (const auto& [name, p_values] : calibrate(engine, 0, seeds)) {
    fmt::print("{:<22} {:>6}", name, p_values.size());
    for (const double level : kCalibrationLevels)
      fmt::print(" {:>8}", count_at_most(p_values, level));
    const bool fits = is_uniform_or_conservative(p_values);
    fmt::print(" {:>8.2g}{}\n", std::ranges::min(p_values), fits ? "" : "  TOO OFTEN SMALL");
    calibrated = calibrated && fits;
  }
  return calibrated;
}

// 0 if the arguments are wrong.
int seeds_asked(const std::vector<std::string_view>& arguments) {
  if (arguments.empty()) return 1000;
  if (arguments.size() != 2 || arguments[0] != "--seeds") return 0;
  int seeds = 0;
  const char* end = arguments[1].data() + arguments[1].size();
  return std::from_chars(arguments[1].data(), end, seeds).ptr == end ? seeds : 0;
}

}  // namespace
}  // namespace opconform::testing

int main(int argc, char** argv) {
  using namespace opconform::testing;
  const int seeds = seeds_asked({argv + 1, argv + argc});
  if (seeds < 1) {
    fmt::print(stderr, "usage: opconform_calibrate [--seeds N], with N from 1 up\n");
    return 2;
  }
  bool calibrated = true;
  for (const Engine& engine : good_engines()) calibrated = report(engine, seeds) && calibrated;
  fmt::print("\n{}\n", calibrated ? "Every statistic is uniform or conservative."
                                  : "Some p-values are small too often.");
  return calibrated ? 0 : 1;
}
