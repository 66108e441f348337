// The eight spline ops as calls: their domain and their results' shapes.
#pragma once

#include <string>
#include <vector>

#include "reference/signature.hpp"

namespace opconform::spline {

constexpr int64_t kMaxDimensions = 16;
constexpr int64_t kMaxKernelSize = int64_t{1} << 28;
constexpr int64_t kMaxTerms = int64_t{1} << 30;

// The letters are the same in every spline op: E edges, N nodes, D dimensions, S slots, K weights,
// and I and O channels in and out.
const std::vector<Signature>& signatures();
// Throws UserError for another op.
const Signature& signature_of(std::string_view op);

// Throws InvalidInput where two arguments disagree.
Extents extents_of(const Call& call);

// The type of the call's real tensors.
DType dtype_of(const Call& call);

// Throws InvalidInput, or UserError past the limits above.
void validate(const Call& call, DType index_type);

std::vector<std::string> result_names(std::string_view op);

struct Result {
  std::string name;
  Shape shape;
};

// Without the gradients of inputs that are none.
std::vector<Result> results_of(const Call& call);

}  // namespace opconform::spline
