// The arguments of the spline ops. Each reader throws Refusal unless ranks, extents, types and
// attributes are valid. A kernel checks the elements of pseudo and of the index tensors as it
// loads them, with the last two functions here.
#pragma once

#include <optional>
#include <span>

#include "impl/support/backend.hpp"

namespace opconform::impl {

struct SplineAxis {
  int64_t size;    // kernel_size
  int64_t scale;   // the number of cells that [0, 1] spans
  int64_t stride;  // of this axis in a weight index
};

struct BasisArguments {
  View pseudo;
  std::vector<SplineAxis> axes;
  int degree;
  int64_t edges;
  int64_t columns;      // (degree + 1) ^ dimensions
  int64_t num_weights;  // the product of kernel_size
  Type index_type;      // that of kernel_size
  std::optional<View> grad_basis;
};

// Serves spline_weighting and its three gradients, each of which lacks one of the real tensors.
struct WeightingArguments {
  std::optional<View> x, weight, basis, grad_out;
  View weight_index;
  Type type;
  int64_t edges, columns, num_weights, in_channels, out_channels;
};

struct ConvArguments {
  BasisArguments spline;
  View x, edge_index, weight;
  std::optional<View> root_weight, bias, grad_out;
  bool norm;
  int64_t nodes, in_channels, out_channels;
};

BasisArguments read_basis_arguments(const Call& call);
WeightingArguments read_weighting_arguments(const Call& call);
ConvArguments read_conv_arguments(const Call& call);

// Refuses a value outside [0, 1], or NaN. T is float or double.
template <class T>
void require_unit_interval(std::span<const T> pseudo);

// Refuses a value outside [0, limit). Index is int32_t or int64_t.
template <class Index>
void require_indices_below(const char* name, std::span<const Index> indices, int64_t limit);

}  // namespace opconform::impl
