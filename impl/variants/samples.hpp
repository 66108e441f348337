// What the variants of the random ops and of onnx_run share.
#pragma once

#include <algorithm>
#include <cmath>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {

using Samples = std::vector<double>;
using Words = std::span<uint64_t>;

inline std::function<void(Model&)> sampling(double (*sample)(uint64_t, const Range&)) {
  return [sample](Model& model) { model.sample = sample; };
}

inline std::function<void(Model&)> generating(void (*generate)(uint64_t, Words)) {
  return [generate](Model& model) { model.generate = generate; };
}

inline std::function<void(Request&)> seeded_with(uint64_t (*change)(uint64_t)) {
  return [change](Request& call) { call.set("seed", change(call.seed())); };
}

inline Array bytes_of(const std::string& text) {
  Array bytes(kUInt8, {std::ssize(text)});
  std::ranges::transform(text, bytes.integers.begin(), [](unsigned char byte) { return byte; });
  return bytes;
}

using Make = std::function<Witness(Name)>;

// The test gets one call's samples.
inline Make samples(Type type, int64_t count, double low, double high,
                    const std::function<bool(const Samples&)>& is_right) {
  return [=](Name op) {
    return Witness({uniform(op, type, count, low, high)},
                   [=](const std::vector<Results>& calls) { return is_right(calls[0][0].reals); });
  };
}

inline Witness judged_by(const Request& call, const std::function<bool(const Samples&)>& is_right) {
  return {{call}, [is_right](Calls calls) { return is_right(calls[0][0].reals); }};
}

// The two tests below are for witnesses. They take samples of [0, 1), and allow five standard
// deviations.

// Whether a[i] and b[i + lag] are uncorrelated.
inline bool are_independent(const Samples& a, const Samples& b, size_t lag = 0) {
  double sum = 0;
  for (size_t i = lag; i < b.size(); ++i) sum += (a[i - lag] - 0.5) * (b[i] - 0.5);
  return std::abs(sum) < 5 * std::sqrt(b.size() - lag) / 12;
}

// Whether [from, to) holds its share of the samples.
inline bool has_share(const Samples& all, double from, double to) {
  const auto inside = std::ranges::count_if(all, [&](double u) { return u >= from && u < to; });
  const double expected = (to - from) * static_cast<double>(all.size());
  return std::abs(static_cast<double>(inside) - expected) < 5 * std::sqrt(expected);
}

}  // namespace opconform::impl::variants
