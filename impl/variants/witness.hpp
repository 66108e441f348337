// Calls for witnesses. Their data are small positive integers, so every correct kernel is exact.
#pragma once

#include "impl/variants/catalogue.hpp"

namespace opconform::impl::variants {

// The results of a witness's calls.
using Calls = const std::vector<Results>&;

// Holds 1, 2 and 3 in no simple order.
Array pattern(Type type, const Shape& shape, uint64_t salt = 0);

struct SplineSizes {
  Type type = kFloat32;
  int64_t edges = 4;
  int64_t nodes = 3;
  int64_t inputs = 2;
  int64_t outputs = 3;
  int64_t splines = 2;  // of the weighting ops
  int64_t kernel = 5;   // in each dimension; for the weighting ops, the number of weights
  int64_t dimensions = 1;
  int64_t degree = 1;
  bool open = true;
  bool norm = false;
  uint64_t salt = 0;  // changes the values alone
};

// A call of any spline op. Edge e joins sender e + 1 to receiver e, counting back from the last
// node, and the weighting ops count back from the last weight.
Request spline(Name op, const SplineSizes& sizes = {});
// `dims` of {} stands for none.
Request reduction(Name op, Array x, const Shape& dims = {});
// A reduction whose result changes if the element at `position` is left out.
Request reduction_hinging_on(Name op, int64_t length, int64_t position, Type type = kFloat32);
Request uniform(Name op, Type type, int64_t count, double low = 0, double high = 1,
                uint64_t seed = 1);
// A small call of any spline op or reduction.
Request small_call(Name op, Type type = kFloat32, uint64_t salt = 0);

// The call with these values, repeated as needed, in one of its tensors.
Request filled(Request request, const char* name, const std::vector<double>& values);
Request with(Request request, const char* name, Attribute value);
Request without(Request request, const char* name);

}  // namespace opconform::impl::variants
