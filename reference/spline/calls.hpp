// The eight spline ops as calls: their domain and their results' shapes.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "reference/call.hpp"

namespace opconform::spline {

constexpr int64_t kMaxDimensions = 16;
constexpr int64_t kMaxKernelSize = int64_t{1} << 28;
constexpr int64_t kMaxTerms = int64_t{1} << 30;

// A tensor's name gives its axes in every spline op: E edges, N nodes, D dimensions, S slots,
// K weights, I and O channels in and out, and '.' for the two ends of an edge.
std::string axes_of(std::string_view op, std::string_view tensor);

// The extent of each axis of the call. Throws InvalidInput where two arguments disagree.
std::map<char, int64_t> extents_of(const Call& call);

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
