// Real float32 arithmetic for float32 and narrower data, and float64 for float64.
#pragma once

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

}  // namespace opconform::impl::variants::tensor_ops
