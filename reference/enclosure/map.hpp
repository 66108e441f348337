// The primitive `map`: each result from the elements at one position of inputs that broadcast.
#pragma once

#include "reference/enclosure/range.hpp"

namespace opconform {

// Gets one value of each input, in order.
using RealMap = std::function<Range(const Range* x)>;
using IntegerMap = int64_t (*)(const int64_t* x);

struct Mapping {
  DType result;
  DType working;  // the storage type of the arithmetic
  bool is_composite = false;
  // False for a map that only selects or converts, and so has no arithmetic of its own.
  bool computes = true;
};

// The result holds what the formula gives for each way in which a backend may read the inputs.
Enclosure map(Evaluator& in, const std::vector<const Tensor*>& inputs, const Mapping& how,
              const RealMap& formula);
// Results wrap.
Tensor map_integers(const std::vector<const Tensor*>& inputs, DType result, IntegerMap formula);

// The tensor whose order a backend follows. On another route its subnormals are zero, or it is
// held in float16, where the contract allows that.
Tensor as_compared(Evaluator& in, const Tensor& x);

}  // namespace opconform
