// What one value of a graph may be, under any rewrite that is an identity of real arithmetic.
// docs/method/graph-bounds.md derives it.
#pragma once

#include "reference/enclosure/evaluator.hpp"

namespace opconform::graph {

// What holds of all terms of a value, once its sums and products are multiplied out.
struct Terms {
  Wide count = 1;
  Wide relative = 0;   // the error of one, the additions in a running sum aside
  Wide sum_unit = 0;   // of such an addition
  Wide underflow = 0;  // of all roundings together, before anything multiplies it
  Wide peak = 1;       // no intermediate of any factoring is larger
  Wide quantum = 1;    // and this divides each
  // Of the narrowest format on the way.
  int precision = 64;
  Wide finest = 0;
  Wide largest = HUGE_VALL;

  bool is_rounded() const { return relative > 0; }
  Wide relative_error() const { return compound(relative, growth(sum_unit, count)); }
  // One more rounding, and one more node of arithmetic.
  void round(const Step& step);
  void compute(const Arithmetic& in);
};

// For a value that is one of the two, their sum, or their product.
Terms either_of(Terms a, const Terms& b);
Terms sum_of(const Terms& a, const Terms& b);
Terms product_of(const Terms& a, const Terms& b);

// The elements of a float64 tensor.
std::span<double> doubles(Tensor& tensor);
std::span<const double> doubles(const Tensor& tensor);

// An element is in one of three states. It is near its finite centre; or it is certain to be the
// NaN or infinity at its centre; or its error is infinite, and it may be anything.
struct Bounded {
  // Exactly this tensor, as a backend with the contract reads it.
  static Bounded leaf(const Tensor& tensor, const Contract& contract);
  // A value that no rewrite looks into. `centre` is float64 if the type is real.
  static Bounded sealed(DType dtype, Tensor centre, Tensor error);

  const Shape& shape() const { return centre.shape(); }
  // How far a backend's value of each element may be from the centre, in float64.
  Tensor radii() const;
  // The centres, rounded to the value's type.
  Tensor stored() const { return centre.as(dtype); }
  Bounded reshaped(const Shape& shape) const;
  Enclosure enclosure() const;
  // Puts each element in one of the three states.
  void settle();

  DType dtype;
  Tensor centre;
  Tensor magnitude;  // the sum of the magnitudes of each element's terms
  Tensor error;      // that the factors of those terms bring with them
  Terms terms;
};

}  // namespace opconform::graph
