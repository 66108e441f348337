// Values for the leaves of a graph.
#pragma once

#include "properties/generate/draw.hpp"
#include "reference/signature.hpp"

namespace opconform::graph {

enum class Numbers {
  kWhole,     // small, of either sign
  kNegative,  // so that a zero from padding or a relu stands out
  kPositive,
  kQuarters,  // which tell the ways to round apart
  kFull,      // every mantissa bit is in use
  kWide,      // integers that wrap, and reals that a narrow integer cannot hold
  kScales,    // powers of two, and other factors that cost an exact graph few bits
  kPowersOfTwo,
};

Tensor draw_numbers(Stream& random, Numbers sort, DType dtype, const Shape& shape);

// Puts a NaN or an infinity in one element of a real tensor, and at times in more.
void plant_specials(Stream& random, Tensor& tensor);

// The sort that keeps to the input's domain, or `otherwise` if it has none.
Numbers numbers_for(const Input& input, Numbers otherwise);

}  // namespace opconform::graph
