// The axes, shape and result type of a reduction, by PyTorch's rules.
#pragma once

#include <array>
#include <utility>

#include "impl/support/backend.hpp"

namespace opconform::impl {

enum class Reduction { kAny, kAll, kSum, kMean, kNanSum, kCountNonzero, kMin, kMax };

inline constexpr std::array<std::pair<const char*, Reduction>, 8> kReductions{
    {{"reduce_any", Reduction::kAny},
     {"reduce_all", Reduction::kAll},
     {"reduce_sum", Reduction::kSum},
     {"reduce_mean", Reduction::kMean},
     {"reduce_nansum", Reduction::kNanSum},
     {"reduce_count_nonzero", Reduction::kCountNonzero},
     {"reduce_min", Reduction::kMin},
     {"reduce_max", Reduction::kMax}}};

struct ReductionArguments {
  View x;
  std::vector<bool> reduced;  // for each axis of x
  int64_t terms;              // elements of x behind each element of the result
  Shape result_shape;
  Type result_type;
};

// Throws Refusal on invalid input. `index_type` is the type of counts and of integer sums.
ReductionArguments read_reduction_arguments(const Call& call, Reduction reduction,
                                            Type index_type = Type::kInt64);

}  // namespace opconform::impl
