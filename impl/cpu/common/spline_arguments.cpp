#include "impl/cpu/common/spline_arguments.hpp"

#include <algorithm>
#include <limits>

#include "impl/cpu/common/checks.hpp"

namespace opconform::impl {
namespace {

// Cells, rows and terms are numbered in 32 bits.
constexpr int64_t kMaxCount = int64_t{1} << 30;
constexpr int64_t kMaxColumns = int64_t{1} << 24;

View matching_tensor(const Call& call, const char* name, Type type, const Shape& shape) {
  View tensor = call.tensor(name);
  require_type(name, tensor, type);
  require_shape(name, tensor, shape);
  return tensor;
}

std::optional<View> matching_if(bool wanted, const Call& call, const char* name, Type type,
                                const Shape& shape) {
  if (!wanted) return std::nullopt;
  return matching_tensor(call, name, type, shape);
}

void require_countable(int64_t edges, int64_t columns, int64_t num_weights) {
  require(edges <= kMaxCount / std::max<int64_t>(columns, 1),
          "edges times basis columns is past the limit of 2^30");
  require(num_weights <= kMaxCount, "the number of weights is past the limit of 2^30");
}

void add_axis(BasisArguments& spline, int64_t size, int64_t open) {
  const int64_t largest_index = spline.index_type == Type::kInt32
                                    ? std::numeric_limits<int32_t>::max()
                                    : std::numeric_limits<int64_t>::max();
  require(open <= 1, "is_open_spline must hold only 0 and 1");
  require(size >= 1, "kernel_size must be at least 1");
  require(size <= kMaxCount, "kernel_size is past the limit of 2^30");
  require(open == 0 || size >= spline.degree,
          "kernel_size must be at least the degree on an open axis");
  require(spline.num_weights <= largest_index / size,
          "the product of kernel_size does not fit its index type");
  spline.axes.push_back({size, size - spline.degree * open, spline.num_weights});
  spline.num_weights *= size;
  spline.columns *= spline.degree + 1;
  require(spline.columns <= kMaxColumns, "(degree + 1) ^ dimensions is past the limit of 2^24");
}

}  // namespace

BasisArguments read_basis_arguments(const Call& call) {
  const View pseudo = real_tensor(call, "pseudo", 2);
  const Shape per_axis{pseudo.shape[1]};
  require(per_axis[0] >= 1, "pseudo must have at least one column");
  const View kernel_size = index_tensor(call, "kernel_size", 1);
  require_shape("kernel_size", kernel_size, per_axis);
  const Shape open = matching_tensor(call, "is_open_spline", Type::kUInt8, per_axis).integers();
  const int64_t degree = call.integer("degree");
  require(degree >= 1 && degree <= 3, "degree must be 1, 2 or 3");

  BasisArguments spline{.pseudo = pseudo,
                        .degree = static_cast<int>(degree),
                        .edges = pseudo.shape[0],
                        .columns = 1,
                        .num_weights = 1,
                        .index_type = kernel_size.type};
  const Shape sizes = kernel_size.integers();
  for (size_t axis = 0; axis < sizes.size(); ++axis) add_axis(spline, sizes[axis], open[axis]);
  spline.grad_basis = matching_if(call.op() == "spline_basis_backward", call, "grad_basis",
                                  pseudo.type, {spline.edges, spline.columns});
  return spline;
}

WeightingArguments read_weighting_arguments(const Call& call) {
  const std::string_view op = call.op();
  WeightingArguments a{.weight_index = index_tensor(call, "weight_index", 2)};
  a.edges = a.weight_index.shape[0];
  a.columns = a.weight_index.shape[1];
  if (op.ends_with("_backward_weight")) {
    const View x = real_tensor(call, "x", 2);
    a.type = x.type;
    a.num_weights = call.integer("num_weights");
    require(a.num_weights >= 0, "num_weights must not be negative");
    a.in_channels = x.shape[1];
    a.out_channels = real_tensor(call, "grad_out", 2).shape[1];
  } else {
    a.weight = real_tensor(call, "weight", 3);
    a.type = a.weight->type;
    a.num_weights = a.weight->shape[0];
    a.in_channels = a.weight->shape[1];
    a.out_channels = a.weight->shape[2];
  }
  a.x = matching_if(!op.ends_with("_backward_x"), call, "x", a.type, {a.edges, a.in_channels});
  a.basis =
      matching_if(!op.ends_with("_backward_basis"), call, "basis", a.type, {a.edges, a.columns});
  a.grad_out =
      matching_if(op != "spline_weighting", call, "grad_out", a.type, {a.edges, a.out_channels});
  require_countable(a.edges, a.columns, a.num_weights);
  return a;
}

ConvArguments read_conv_arguments(const Call& call) {
  ConvArguments a{.spline = read_basis_arguments(call),
                  .x = real_tensor(call, "x", 2),
                  .edge_index = index_tensor(call, "edge_index", 2),
                  .weight = real_tensor(call, "weight", 3),
                  .norm = call.flag("norm")};
  const Type type = a.x.type;
  a.nodes = a.x.shape[0];
  a.in_channels = a.x.shape[1];
  a.out_channels = a.weight.shape[2];
  require_type("pseudo", a.spline.pseudo, type);
  require_type("weight", a.weight, type);
  require_shape("edge_index", a.edge_index, {2, a.spline.edges});
  require(a.weight.shape[0] == a.spline.num_weights,
          "the number of weights must be the product of kernel_size");
  require_shape("weight", a.weight, {a.spline.num_weights, a.in_channels, a.out_channels});
  a.root_weight = matching_if(call.has("root_weight"), call, "root_weight", type,
                              {a.in_channels, a.out_channels});
  a.bias = matching_if(call.has("bias"), call, "bias", type, {a.out_channels});
  a.grad_out = matching_if(call.op() == "spline_conv_backward", call, "grad_out", type,
                           {a.nodes, a.out_channels});
  require(a.nodes <= kMaxCount, "the number of nodes is past the limit of 2^30");
  require_countable(a.spline.edges, a.spline.columns, a.spline.num_weights);
  return a;
}

template <class T>
void require_unit_interval(std::span<const T> pseudo) {
  // No early exit, so that the loop vectorizes.
  int inside = 1;
  for (const T value : pseudo) inside &= int{value >= 0} & int{value <= 1};
  require(inside != 0, "pseudo must lie in [0, 1], and not be NaN");
}

template <class Index>
void require_indices_below(const char* name, std::span<const Index> indices, int64_t limit) {
  const auto outside = std::ranges::find_if(
      indices, [&](Index index) { return static_cast<uint64_t>(index) >= uint64_t(limit); });
  if (outside != indices.end()) {
    throw Refusal(std::string(name) + " holds " + std::to_string(*outside) + ", outside [0, " +
                  std::to_string(limit) + ")");
  }
}

template void require_unit_interval(std::span<const float>);
template void require_unit_interval(std::span<const double>);
template void require_indices_below(const char*, std::span<const int32_t>, int64_t);
template void require_indices_below(const char*, std::span<const int64_t>, int64_t);

}  // namespace opconform::impl
