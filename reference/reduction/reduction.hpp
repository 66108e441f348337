// The eight reductions, as docs/reductions.md defines them.
#pragma once

#include <cmath>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "reference/call.hpp"
#include "reference/enclosure/evaluator.hpp"

namespace opconform::reduction {

enum class Reducer { kAny, kAll, kSum, kMean, kNanSum, kCountNonzero, kMin, kMax };

constexpr int64_t kMaxOutputs = int64_t{1} << 22;

// In the order of Reducer.
const std::vector<std::string>& op_names();
// Throws UserError for another op.
Reducer reducer_named(std::string_view op);

// sum, mean and nansum, which alone take a dtype.
inline bool adds(Reducer reducer) {
  return reducer == Reducer::kSum || reducer == Reducer::kMean || reducer == Reducer::kNanSum;
}
inline bool selects(Reducer reducer) {
  return reducer == Reducer::kMin || reducer == Reducer::kMax;
}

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

Enclosure enclose(Evaluator& in, const Reduction& reduction);

// The result, correctly rounded. A term whose conversion is undefined counts as 0.
Tensor evaluate(const Reduction& reduction);

}  // namespace opconform::reduction
