// Experiments on sums of chosen numbers.
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "properties/explain/describe.hpp"
#include "properties/generate/draw.hpp"
#include "properties/probe/experiments.hpp"

namespace opconform::probe {
namespace {

constexpr int kFloat32Bits = 24;
constexpr int kMostBits = 65;
// The values whose roundings are watched lie in [2^4, 2^5), far from any underflow.
constexpr int kExponent = 4;

// The sum of each `length` consecutive terms. That is a power of two, so a mean gives it exactly.
std::vector<Wide> sums_of(const Bench& bench, const Adder& adder, const std::vector<double>& terms,
                          int64_t length) {
  const int64_t count = std::ssize(terms) / length;
  const Call call = adder.call(bench.op(), Tensor::of_reals(bench.dtype(), {count, length}, terms));
  const Wide divisor = bench.probing().averages ? length : 1;
  std::vector<Wide> sums;
  for (const double value : bench.values_of(call, count)) sums.push_back(value * divisor);
  return sums;
}

// The weakest of what each way of adding shows.
Sighting over_adders(const Bench& bench, const std::string& key,
                     Observation (*observe)(const Bench&, const Adder&)) {
  Sighting weakest;
  for (const Adder& adder : bench.probing().adders) {
    if (bench.setting.contract.running_mean) throw NoAnswer("a running mean forms no sum");
    Observation seen = observe(bench, adder);
    seen.evidence += ", along " + adder.along;
    if (!weakest || weakest->value.empty() ||
        (!seen.value.empty() && weaker_of(key, weakest->value, seen.value) != weakest->value)) {
      weakest = seen;
    }
  }
  return weakest;
}

// With B, -B and 1 in all six orders, any tree adds 1 to B or -B first in at least one. The sum is
// then 1 only if the accumulator holds B + 1.
int bits_kept(const Bench& bench, const Adder& adder, int most, int64_t length) {
  constexpr int kFewest = 2;
  constexpr int kOrders = 6;
  const int top = format_of(bench.dtype()).max_exponent;
  const auto small_for = [&](int bits) { return std::ldexp(1, std::min(0, top + 1 - bits)); };
  Stream stream(length);
  std::vector<double> terms;
  for (int bits = kFewest; bits <= most; ++bits) {
    const std::vector<int64_t> places = stream.permutation(length);
    const double large = std::ldexp(small_for(bits), bits - 1);
    std::array values{-large, small_for(bits), large};
    do {
      terms.resize(terms.size() + length);
      for (size_t i = 0; i < values.size(); ++i) terms.end()[places[i] - length] = values[i];
    } while (std::ranges::next_permutation(values).found);
  }
  const std::vector<Wide> sums = sums_of(bench, adder, terms, length);
  for (int row = 0; row < std::ssize(sums); ++row) {
    const int bits = kFewest + row / kOrders;
    if (sums[row] != small_for(bits)) return bits - 1;
  }
  return most;
}

Observation accumulator_of(const Bench& bench, const Adder& adder) {
  constexpr int64_t kOnes = 4096;
  // float16 has too few exponents to show more.
  const bool is_narrow =
      format_of(bench.dtype()).max_exponent < format_of(DType::kFloat32).max_exponent;
  const int most = is_narrow ? kFloat32Bits + 1 : kMostBits;
  const int bits = std::min(bits_kept(bench, adder, most, 4), bits_kept(bench, adder, most, 32));
  const Wide total = sums_of(bench, adder, std::vector<double>(2 * kOnes, 1), kOnes)[0];
  Observation seen{.measure = fmt::format("{}{} bits", bits, bits == most ? "+" : "")};
  seen.evidence = fmt::format("partial sums keep {}", seen.measure);
  if (total != kOnes) {
    seen.evidence += fmt::format(" and {} ones add up to {}", kOnes, static_cast<double>(total));
  }
  const int precision = format_of(bench.dtype()).precision;
  if (total == kOnes && bits >= std::max(precision, kFloat32Bits)) {
    seen.value = "float32";
  } else if (precision < kFloat32Bits) {
    seen.value = "storage";
  } else if (bench.dtype() == DType::kFloat32 && bits == format_of(DType::kFloat16).precision) {
    seen.value = "float16";
  }
  return seen;
}

// Sums a quarter and three quarters of the way from one value to the next, of both signs.
Observation rounding_of(const Bench& bench, const Adder& adder) {
  constexpr int kSums = 256;
  const double last_place = std::ldexp(1, kExponent + 1 - format_of(bench.dtype()).precision);
  std::vector<double> terms;
  for (int i = 0; i < kSums; ++i) {
    const double sign = i % 2 == 0 ? 1 : -1;
    terms.push_back(sign * std::ldexp(1 + (i >> 2) / 64.0, kExponent));
    terms.push_back(sign * last_place * (i % 4 < 2 ? 0.25 : 0.75));
  }
  const std::vector<Wide> sums = sums_of(bench, adder, terms, 2);
  int nearest = 0;
  int inward = 0;
  for (int i = 0; i < kSums; ++i) {
    const Wide steps = (sums[i] - terms[2 * i]) / std::copysign(last_place, terms[2 * i]);
    if (steps != 0 && steps != 1) return {"", "a sum of two terms is more than a last place off"};
    nearest += steps == (i % 4 < 2 ? 0 : 1) ? 1 : 0;
    inward += steps == 0 ? 1 : 0;
  }
  return {nearest == kSums  ? "nearest"
          : inward == kSums ? "toward_zero"
                            : "stochastic",
          fmt::format("of {} inexact sums, {} round to nearest and {} toward zero", kSums, nearest,
                      inward)};
}

// A sum that is its own accumulator cannot tell the adder's rounding from the result's.
Observation adder_of(const Bench& bench, const Adder& adder) {
  Observation seen = rounding_of(bench, adder);
  if (!seen.value.empty()) seen.value = seen.value == "toward_zero" ? "truncating" : "rounding";
  if (seen.value != "truncating") return seen;
  // A bound may admit one truncation. Here they add up, which shows whether the key is needed.
  const double last_place = std::ldexp(1, 1 - format_of(bench.dtype()).precision);
  std::vector<double> terms(32, last_place * 15 / 16);
  terms[0] = 1;
  const Wide kept = (sums_of(bench, adder, terms, std::ssize(terms))[0] - 1) / last_place;
  seen.evidence +=
      fmt::format(", and 29 last places in small terms add {}", static_cast<double>(kept));
  return seen;
}

// Eight terms that cancel, and whose every partial sum is exact in any type.
Observation mean_of(const Bench& bench, const Adder& adder) {
  constexpr int kLength = 8;
  constexpr double kUnit = 256;
  Stream stream(1);
  std::vector<double> terms;
  for (int row = 0; row < 64; ++row) {
    for (const int64_t rank : stream.permutation(kLength)) terms.push_back(kUnit * (2 * rank - 7));
  }
  Wide worst = 0;
  for (const Wide sum : sums_of(bench, adder, terms, kLength))
    worst = std::max(worst, std::abs(sum));
  return {worst == 0      ? "sum"
          : worst < kUnit ? "running"
                          : "",
          fmt::format("terms that cancel exactly have means of up to {:.2g}",
                      static_cast<double>(worst / kLength))};
}

Observation flushing(DType real, std::string_view what) {
  const bool has_float32_range =
      format_of(real).min_exponent == format_of(DType::kFloat32).min_exponent;
  return {has_float32_range ? "flush_float32" : "flush", fmt::format("a subnormal {}", what)};
}

Observation subnormals_of(const Bench& bench, const Adder& adder) {
  const double normal = format_of(bench.dtype()).smallest_normal;
  const std::vector<Wide> sums =
      sums_of(bench, adder, {normal / 2, 2 * normal, 1.5 * normal, -normal}, 2);
  if (sums[0] == 2 * normal) return flushing(bench.dtype(), "input reads as zero");
  if (sums[1] == 0) return flushing(bench.dtype(), "result becomes zero");
  if (sums[0] != 2.5 * normal || sums[1] != normal / 2) return {"", "a sum of subnormals is wrong"};
  return {"keep", "subnormal inputs and results are kept"};
}

Observation overflow_of(const Bench& bench, const Adder& adder) {
  const Format& format = format_of(bench.dtype());
  const double large = std::ldexp(1.5, format.max_exponent);
  const Wide sum = sums_of(bench, adder, {large, large}, 2)[0];
  if (sum == Wide{2} * large) return {"", "the mean of two large values does not overflow"};
  const std::string evidence = fmt::format("{0} + {0} gives {1}", number_text(bench.dtype(), large),
                                           number_text(bench.dtype(), static_cast<double>(sum)));
  if (std::isnan(sum)) return {"nan", evidence};
  if (std::isinf(sum)) return {"infinity", evidence};
  // Rounding toward zero stops at the largest value in any case.
  const bool truncates = bench.setting.contract.rounding == Contract::Rounding::kTowardZero;
  return {sum == format.largest && !truncates ? "saturate" : "", evidence};
}

// The declared real type that shows the order best: a narrower one, or else a wider one.
std::optional<DType> other_type(const Setting& setting) {
  const int precision = format_of(setting.dtype).precision;
  std::optional<DType> wider;
  for (const DType other : real_dtypes()) {
    if (!setting.backend_has(other) || other == setting.dtype) continue;
    if (format_of(other).precision < precision) return other;
    if (!wider) wider = other;
  }
  return wider;
}

}  // namespace

Sighting observe_mean(const Bench& bench) {
  return bench.probing().averages ? over_adders(bench, "mean", mean_of) : std::nullopt;
}

Sighting observe_adder(const Bench& bench) {
  return size_of(bench.dtype()) > 2 ? over_adders(bench, "adder", adder_of) : std::nullopt;
}

Sighting observe_accumulate(const Bench& bench) {
  return over_adders(bench, "accumulate", accumulator_of);
}

Sighting observe_rounding(const Bench& bench) {
  return over_adders(bench, "rounding", rounding_of);
}

Sighting observe_overflow(const Bench& bench) {
  return over_adders(bench, "overflow", overflow_of);
}

Sighting observe_subnormals(const Bench& bench) {
  if (!bench.probing().adders.empty()) return over_adders(bench, "subnormals", subnormals_of);
  if (bench.probing().folds == nullptr) return std::nullopt;
  const double subnormal = format_of(bench.dtype()).smallest_normal / 2;
  const Tensor x = Tensor::of_reals(bench.dtype(), {2}, {subnormal, subnormal});
  if (bench.values_of(bench.probing().folds(bench.op(), x), 1)[0] == 0) {
    return flushing(bench.dtype(), "input reads as zero");
  }
  return Observation{"keep", "subnormal inputs are kept"};
}

Sighting observe_convert(const Bench& bench) {
  if (bench.probing().folds == nullptr || bench.probing().adders.empty() ||
      bench.probing().averages)
    return std::nullopt;
  const std::optional<DType> target = other_type(bench.setting);
  if (!target) return Observation{"", "the backend has no other real type"};
  // The narrower type cannot hold `large + small`: one order converts that, and the other does not.
  const int precision = std::min(format_of(*target).precision, format_of(bench.dtype()).precision);
  const bool narrows = precision == format_of(*target).precision;
  const double large = std::ldexp(1, kExponent);
  const double small = std::ldexp(large, -1 - precision);
  const auto terms = narrows ? std::vector{large + small, -large} : std::vector{large, small};
  Call call = bench.probing().folds(bench.op(), Tensor::of_reals(bench.dtype(), {2}, terms));
  call.at("dtype") = std::string(name_of(*target));
  const double sum = bench.values_of(call, 1)[0];
  const bool is_exact = sum == terms[0] + terms[1];
  return Observation{
      is_exact == narrows ? "after" : "before",
      fmt::format("the sum of {} and {} as {} is {}", terms[0], terms[1], name_of(*target), sum)};
}

}  // namespace opconform::probe
