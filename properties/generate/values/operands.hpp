// Values for all tensors of a call whose op is no sum of products.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/draw.hpp"

namespace opconform::builder {

// All zero, or all one where the input may not hold zeros.
Tensor blank_for(const Input& input, DType dtype, const Shape& shape);

// The call has its shapes, attributes and indices.
void fill_operands(Draw& draw, const Signature& signature, Call& call, DType result,
                   const Chosen& chosen);
// For a tensor that sets the scale of a call or selects within it, and is no data to be varied.
void fill_parameter(Stream& random, const Input& input, Tensor& tensor);
// Replaces the values that the inputs may not hold.
void keep_to_domains(Stream& random, const Signature& signature, Call& call);

}  // namespace opconform::builder
