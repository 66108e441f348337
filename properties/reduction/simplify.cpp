#include "properties/reduction/simplify.hpp"

#include <algorithm>

#include "reference/reduction/reduction.hpp"

namespace opconform::reduction {
namespace {

IntList dims_of(const std::vector<bool>& reduced) {
  IntList dims;
  for (int64_t axis = 0; axis < std::ssize(reduced); ++axis) {
    if (reduced[axis]) dims.push_back(axis);
  }
  return dims;
}

Call with(Call call, std::string_view name, Value value) {
  call.at(name) = std::move(value);
  return call;
}

// The call with `axis` merged into the one after it, or gone if it is the
// last. The other dims keep their order and their signs.
Call without_axis(const Call& call, int64_t axis) {
  const Tensor& x = call.tensor("x");
  Shape shape = x.shape();
  if (axis + 1 < x.rank()) shape[axis + 1] *= shape[axis];
  shape.erase(shape.begin() + axis);
  Tensor reshaped(x.dtype(), shape);
  std::ranges::copy(x.bytes(), reshaped.bytes().begin());
  if (std::optional<Layout> layout = call.tensor("x").layout()) {
    layout->strides.erase(layout->strides.begin() + axis);
    reshaped.set_layout(layout);
  }
  Call simpler = with(call, "x", std::move(reshaped));
  if (!call.has("dims")) return simpler;
  IntList dims;
  for (const int64_t dim : call.get<IntList>("dims")) {
    const int64_t named = dim < 0 ? dim + x.rank() : dim;
    const int64_t moved = named > axis ? named - 1 : named;
    if (named != axis) dims.push_back(dim < 0 ? moved - std::ssize(shape) : moved);
  }
  return with(std::move(simpler), "dims", dims);
}

}  // namespace

std::vector<Call> simpler_calls(const Call& call) {
  const Tensor& x = call.tensor("x");
  const std::vector<bool> reduced = reduced_axes(call);
  std::vector<Call> calls;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    // Longer axes are cut to 1 by the shrinker itself.
    const bool merges = axis + 1 < x.rank() && reduced[axis] == reduced[axis + 1] && !x.layout();
    if (x.extent(axis) == 1 || merges) calls.push_back(without_axis(call, axis));
  }
  if (call.get<bool>("keepdim")) calls.push_back(with(call, "keepdim", false));
  if (call.has("dtype")) calls.push_back(with(call, "dtype", None{}));
  if (call.has("dims")) {
    const IntList plain = dims_of(reduced);
    if (std::ssize(plain) == x.rank()) calls.push_back(with(call, "dims", None{}));
    if (plain != call.get<IntList>("dims")) calls.push_back(with(call, "dims", plain));
  }
  return calls;
}

}  // namespace opconform::reduction
