#include "properties/random/statistics/sample.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "properties/explain/describe.hpp"
#include "properties/judge/judge.hpp"

namespace opconform {
namespace {

constexpr int64_t kHistogramBins = 32;

// The furthest that a bound may move in the `outward` direction, if it is first rounded to the
// type.
double outermost(double bound, Direction outward, DType dtype, const Contract& contract) {
  const bool stochastic = contract.rounding == Contract::Rounding::kStochastic;
  const bool truncates = contract.rounding == Contract::Rounding::kTowardZero;
  const auto [least, greatest] = std::minmax(
      {bound, round_to(dtype, bound, stochastic ? outward : Direction::kNearest),
       round_to(dtype, bound, truncates ? Direction::kTowardZero : Direction::kNearest)});
  return outward == Direction::kDown ? least : greatest;
}

void map_to_units(std::vector<double>& values, const Uniform& uniform) {
  // Halving is exact wherever the width would overflow.
  const double scale = std::isfinite(uniform.high - uniform.low) ? 1 : 0.5;
  const double low = scale * uniform.low;
  const double width = scale * uniform.high - low;
  for (double& value : values) {
    const double unit = (scale * value - low) / width;
    value = unit > 0 ? std::min(unit, 1 - 0x1p-53) : 0;
  }
}

Verdict judge_values(std::string_view name, const Tensor& output, const std::vector<double>& values,
                     const Uniform& uniform, const Contract& contract) {
  if (width_may_overflow(uniform, contract)) return {Outcome::kInconclusive};
  const DType dtype = uniform.dtype;
  const double low = outermost(uniform.low, Direction::kDown, dtype, contract);
  const double high = outermost(uniform.high, Direction::kUp, dtype, contract);
  const double normal = format_of(dtype).smallest_normal;
  const bool may_flush = contract.flushes(dtype) && low < normal && high > -normal;
  const auto is_outside = [&](double value) {
    return !(value >= low && value <= high) && !(may_flush && value == 0);
  };
  const auto is_excluded = [&](double value) {
    return value == high && !contract.uniform_closed && !(may_flush && value == 0);
  };
  const auto report = [&](const char* cause, const auto& is_wrong) -> Verdict {
    const auto first = std::ranges::find_if(values, is_wrong);
    if (first == values.end()) return {};
    const std::string range = fmt::format("a value in [{}, {}{}", uniform.low, uniform.high,
                                          contract.uniform_closed ? "]" : ")");
    Verdict verdict = wrong_element(name, output, first - values.begin(), range,
                                    std::ranges::count_if(values, is_wrong));
    verdict.cause = cause;
    return verdict;
  };
  const Verdict outside = report("range", is_outside);
  return outside.failed() ? outside : report("excluded bound", is_excluded);
}

}  // namespace

Verdict judge_range(std::string_view name, const Tensor& output, const Uniform& uniform,
                    const Contract& contract) {
  return judge_values(name, output, output.reals(), uniform, contract);
}

Verdict judge_uniform(std::string_view name, const Tensor& output, const Uniform& uniform,
                      const Contract& contract) {
  Verdict verdict = expect_form(name, output, uniform.dtype, uniform.shape);
  if (verdict.failed()) return verdict;
  std::vector<double> values = output.reals();
  verdict = judge_values(name, output, values, uniform, contract);
  // Where the type has fewer values than there are bins, a plot would show a comb.
  if (Envelope(uniform, contract).displacement * kHistogramBins > 1) return verdict;
  map_to_units(values, uniform);
  verdict.histogram.resize(kHistogramBins);
  for (const double unit : values) ++verdict.histogram[static_cast<int64_t>(unit * kHistogramBins)];
  return verdict;
}

Sample::Sample(std::string name, const Tensor& output, const Uniform& uniform,
               const Contract& contract)
    : name(std::move(name)), envelope(uniform, contract), units(output.reals()) {
  map_to_units(units, uniform);
}

bool is_testable(const Uniform& uniform, const Contract& contract) {
  return element_count(uniform.shape) > 0 && !width_may_overflow(uniform, contract) &&
         Envelope(uniform, contract).slack < 0.5;
}

uint64_t declared_bits(uint64_t seed, const Contract& contract) {
  return contract.seed_32_bits ? static_cast<uint32_t>(seed) : seed;
}

}  // namespace opconform
