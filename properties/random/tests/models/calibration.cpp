#include "properties/random/tests/models/calibration.hpp"

#include <algorithm>

#include "properties/random/statistics/batteries.hpp"
#include "properties/random/statistics/tails.hpp"

namespace opconform::testing {

PValues calibrate(const Engine& engine, uint64_t first_seed, int seeds) {
  constexpr std::array<std::pair<double, double>, 5> kRanges{
      {{0, 1}, {-1, 1}, {0, 1}, {2, 7}, {0.1, 0.3}}};
  // A prime, so that conversions, types and ranges meet in all combinations.
  constexpr size_t kConversionStep = 101;
  PValues p_values;
  for (uint64_t seed = first_seed; seed < first_seed + seeds; ++seed) {
    const DType dtype = real_dtypes()[seed % real_dtypes().size()];
    const Conversion& conversion =
        Conversion::all()[seed / 4 * kConversionStep % Conversion::all().size()];
    const auto sample_of = [&](int64_t size, uint64_t stream) {
      const auto [low, high] = kRanges[seed % kRanges.size()];
      const Uniform uniform{{size}, dtype, low, high};
      const std::vector<double> values =
          draw_samples(uniform, engine.seeded(4 * seed + stream), conversion);
      return Sample("out", Tensor::of_reals(dtype, {size}, values), uniform, {});
    };
    const Sample sample = sample_of(1 << 16, 0);
    Statistics statistics = stream_statistics(
        std::vector{sample_of(1 << 13, 1), sample_of(1 << 13, 2), sample_of(1 << 13, 3)});
    for (const Battery battery : {fit_statistics, resolution_statistics, independence_statistics}) {
      append(statistics, battery(sample));
    }
    for (const Statistic& statistic : statistics) p_values[statistic.name].push_back(statistic.p);
  }
  return p_values;
}

int64_t count_at_most(const std::vector<double>& p_values, double level) {
  return std::ranges::count_if(p_values, [&](double p) { return !(p > level); });
}

bool is_uniform_or_conservative(const std::vector<double>& p_values) {
  const auto is_plausible = [&](double level) {
    return binomial_tail(count_at_most(p_values, level), std::ssize(p_values), level) > 1e-6;
  };
  return std::ranges::all_of(kCalibrationLevels, is_plausible) &&
         is_plausible(std::ranges::min(p_values));
}

}  // namespace opconform::testing
