// Real float32 arithmetic for float32 and narrower data, and float64 for float64.
#pragma once

#include <array>

#include "impl/variants/catalogue.hpp"
#include "impl/variants/plain/tensor_ops.hpp"

namespace opconform::impl::variants::tensor_ops {

inline const std::vector<Type> kReals{kFloat32, kFloat16, kBFloat16, kFloat64};

// For `around`, with the float and the double instance of one kernel.
inline auto by_width(Array (*narrow)(const Request&), Array (*wide)(const Request&)) {
  return [=](Request& call, const Variant::Plain&) {
    return Results{(call.dtype(data_type(call)) == kFloat64 ? wide : narrow)(call)};
  };
}

template <class T>
double dot_in_lanes(Line a, Line b) {
  std::array<T, 8> lanes{};
  for (size_t i = 0; i < a.size(); ++i) lanes[i % 8] += T(a[i]) * T(b[i]);
  for (size_t half = 4; half > 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

}  // namespace opconform::impl::variants::tensor_ops
