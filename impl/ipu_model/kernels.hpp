// The model's ops that do arithmetic. They share their validation with the cpu backend.
#pragma once

#include "impl/cpu/common/elementwise_arguments.hpp"
#include "impl/cpu/common/product_arguments.hpp"
#include "impl/cpu/common/reduction_arguments.hpp"
#include "impl/ipu_model/float_unit.hpp"

namespace opconform::impl::ipu {

void spline_basis(const Flags& flags, Call& call);
void spline_weighting(const Flags& flags, Call& call);
void spline_conv(const Flags& flags, Call& call);
void reduce(const Flags& flags, Call& call, Reduction reduction);
void elementwise(const Flags& flags, Call& call, const ElementwiseOp& op);
void multiply(const Flags& flags, Call& call, const ProductArguments& a);
void convolve(const Flags& flags, Call& call, bool transposed);

}  // namespace opconform::impl::ipu
