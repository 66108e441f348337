#include "properties/random/statistics/correlation.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <numeric>
#include <unsupported/Eigen/FFT>

#include "properties/random/statistics/tails.hpp"

namespace opconform {
namespace {

// A transform only points at a suspect shift. The p-value comes from summing that shift's products
// directly, and pays for every shift that might have been picked.
using Spectrum = std::vector<std::complex<float>>;

Eigen::FFT<float>& transform() {
  // It keeps its twiddle factors, which cost as much as a transform.
  thread_local Eigen::FFT<float> fft({}, Eigen::FFT<float>::HalfSpectrum);
  return fft;
}

int64_t period_for(int64_t size) { return std::bit_ceil<uint64_t>(std::max<int64_t>(size, 4)); }

Spectrum spectrum_of(const Sample& sample, int64_t period) {
  const double mean = std::reduce(sample.units.begin(), sample.units.end()) / sample.size();
  std::vector<float> centred(period);
  std::ranges::transform(sample.units, centred.begin(),
                         [&](double unit) { return static_cast<float>(unit - mean); });
  Spectrum spectrum(period / 2 + 1);
  transform().fwd(spectrum.data(), centred.data(), period);
  return spectrum;
}

Spectrum conjugate(Spectrum spectrum) {
  for (auto& value : spectrum) value = std::conj(value);
  return spectrum;
}

// Where the circular convolution of two sequences is largest in magnitude, from `start` on.
int64_t peak_of(Spectrum first, const Spectrum& second, int64_t start) {
  std::ranges::transform(first, second, first.begin(), std::multiplies<>());
  std::vector<float> sums(2 * (first.size() - 1));
  transform().inv(sums.data(), first.data(), std::ssize(sums));
  const auto magnitude = [](float sum) { return std::abs(sum); };
  return std::ranges::max_element(sums.begin() + start, sums.end(), {}, magnitude) - sums.begin();
}

Statistic statistic_of(const char* name, const char* meaning, const Sample& given,
                       const Sample& fresh, const Pairing& pairing, const std::string& pair_text) {
  if (pairing.count <= 0) return {name};
  const auto [coefficient, p] = correlation_of(given, fresh, pairing);
  return {name, p,
          fmt::format("{} have the correlation {:.3g}, expected 0 with a standard error of {:.2g}",
                      pair_text, coefficient, 1 / std::sqrt(pairing.count)),
          meaning};
}

Statistic at_lag(const char* name, const Sample& sample, int64_t lag) {
  return statistic_of(name, "elements depend on earlier ones", sample, sample,
                      {0, 1, lag, sample.size() - lag},
                      fmt::format("elements i and i + {} of {}", lag, sample.name));
}

Statistic mirrored(const Sample& sample, int64_t sum) {
  const int64_t fresh = sum / 2 + 1;
  return statistic_of("mirror correlation", "the output mirrors itself", sample, sample,
                      {sum - fresh, -1, fresh, std::min(sample.size(), sum + 1) - fresh},
                      fmt::format("elements i and {} - i of {}", sum, sample.name));
}

Statistic shifted(const Sample& given, const Sample& fresh, int64_t shift) {
  return statistic_of(
      "shifted correlation", "one stream follows the other", given, fresh,
      {0, 1, shift, std::min(given.size(), fresh.size() - shift)},
      fmt::format("element i of {} and i + {} of {}", given.name, shift, fresh.name));
}

// A circular sum stands for two straight ones.
Statistic worse_of(double tried, const Statistic& first, const Statistic& second) {
  return out_of(tried, first.p <= second.p ? first : second);
}

}  // namespace

// With m for the mean of the fresh terms, the products sum to a martingale plus m times the sum of
// the given terms. So the envelope's slack, which bounds m, matters only to second order.
Correlation correlation_of(const Sample& given, const Sample& fresh, const Pairing& pairing) {
  double products = 0;
  double given_sum = 0;
  double given_squares = 0;
  for (int64_t i = 0; i < pairing.count; ++i) {
    const double term = given.units[pairing.given + i * pairing.given_step] - 0.5;
    products += term * (fresh.units[pairing.fresh + i] - 0.5);
    given_sum += term;
    given_squares += term * term;
  }
  const auto count = static_cast<double>(pairing.count);
  // Freedman's bound needs a cap that is fixed in advance. Uniform terms rarely pass this one.
  const double cap = (count + 4 * std::sqrt(count)) * given.envelope.mean_square();
  const double slack = fresh.envelope.slack;
  const double p = bernstein_tails(std::abs(products) - slack * std::abs(given_sum),
                                   cap * fresh.envelope.mean_square(), (0.5 + slack) / 2);
  return {12 * products / count, given_squares <= cap ? p : 1};
}

Statistics autocorrelation_statistics(const Sample& sample) {
  const int64_t period = period_for(sample.size());
  const Spectrum spectrum = spectrum_of(sample, period);
  const int64_t lag = peak_of(conjugate(spectrum), spectrum, 1);
  const int64_t sum = peak_of(spectrum, spectrum, 0);
  return {at_lag("neighbour correlation", sample, 1),
          worse_of(sample.size(), at_lag("lag correlation", sample, lag),
                   at_lag("lag correlation", sample, period - lag)),
          worse_of(2 * sample.size(), mirrored(sample, sum), mirrored(sample, sum + period))};
}

Statistic shifted_correlation(const Sample& first, const Sample& second) {
  const int64_t period = period_for(std::max(first.size(), second.size()));
  const int64_t shift =
      peak_of(conjugate(spectrum_of(first, period)), spectrum_of(second, period), 0);
  return worse_of(first.size() + second.size(), shifted(first, second, shift),
                  shifted(second, first, period - shift));
}

}  // namespace opconform
