#include "impl/cpu/common/reduction_arguments.hpp"

#include <algorithm>

#include "impl/cpu/common/checks.hpp"

namespace opconform::impl {
namespace {

std::vector<bool> reduced_axes(const Call& call, int64_t rank) {
  std::vector<bool> reduced(std::max<int64_t>(rank, 1), !call.has("dims"));
  if (call.has("dims")) {
    const Shape dims = call.list("dims");
    require(!dims.empty(), "dims must be none or a non-empty list");
    for (const int64_t axis : axes_of(dims, rank)) reduced[axis] = true;
  }
  reduced.resize(rank);
  return reduced;
}

Type arithmetic_result_type(const Call& call, Reduction reduction, Type input, Type index_type) {
  const Type natural = is_real(input) ? input : index_type;
  const Type result = call.has("dtype") ? type_named(call.string("dtype")) : natural;
  require(reduction != Reduction::kMean || is_real(result),
          "a mean needs a floating-point input or dtype");
  require(reduction != Reduction::kNanSum || is_real(result) || !is_real(input),
          "nansum of floating-point input needs a floating-point dtype");
  return result;
}

Type result_type(const Call& call, Reduction reduction, Type input, Type index_type) {
  using enum Reduction;
  if (reduction == kSum || reduction == kMean || reduction == kNanSum) {
    return arithmetic_result_type(call, reduction, input, index_type);
  }
  require(!call.has("dtype"), "only sum, nansum and mean take a dtype");
  if (reduction == kAny || reduction == kAll) return Type::kBool;
  return reduction == kCountNonzero ? index_type : input;
}

}  // namespace

ReductionArguments read_reduction_arguments(const Call& call, Reduction reduction,
                                            Type index_type) {
  ReductionArguments a{.x = call.tensor("x"), .terms = 1};
  a.reduced = reduced_axes(call, a.x.rank());
  a.result_type = result_type(call, reduction, a.x.type, index_type);
  if (is_float8(a.x.type) || is_float8(a.result_type)) throw Unsupported("reductions lack float8");
  const bool keepdim = call.flag("keepdim");
  for (int64_t axis = 0; axis < a.x.rank(); ++axis) {
    if (a.reduced[axis]) a.terms *= a.x.shape[axis];
    if (!a.reduced[axis] || keepdim)
      a.result_shape.push_back(a.reduced[axis] ? 1 : a.x.shape[axis]);
  }
  require(a.terms > 0 || (reduction != Reduction::kMin && reduction != Reduction::kMax),
          "min and max cannot reduce an empty axis");
  return a;
}

}  // namespace opconform::impl
