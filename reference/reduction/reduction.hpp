// The eight reductions, as docs/reference/ops.md defines them.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/call.hpp"
#include "reference/enclosure/evaluator.hpp"
#include "reference/signature.hpp"

namespace opconform::reduction {

using Reducer = Fold;

constexpr int64_t kMaxOutputs = int64_t{1} << 22;

// In the order of Reducer.
const std::vector<std::string>& op_names();
// Throws UserError for another op.
Reducer reducer_named(std::string_view op);

Signature signature_of(const std::string& op);

// What a valid call asks for. It points into the call.
struct Reduction {
  Reducer reducer;
  const Tensor* x;
  Grouping grouping;
  Shape shape;  // of the result
  DType result;

  int64_t divisor() const { return reducer == Reducer::kMean ? grouping.length() : 1; }
};

// These three throw InvalidInput, and the last throws UserError past kMaxOutputs.
std::vector<bool> reduced_axes(const Call& call);
DType result_type(Reducer reducer, DType input, std::optional<DType> requested, DType index_type);
Reduction reduction_of(const Call& call, DType index_type);

// The result, correctly rounded. A term whose conversion is undefined counts as 0.
Tensor evaluate(const Reduction& reduction);

}  // namespace opconform::reduction
