// matmul, linear and scaled_matmul.
#include "impl/cpu/matrix_product.hpp"
#include "impl/cpu/ops/ops.hpp"

namespace opconform::impl::cpu {
namespace {

template <ProductArguments (*kRead)(const Call&)>
void product(const Machine& machine, Call& call) {
  ProductArguments arguments = kRead(call);
  const View result = call.output(arguments.a.type, arguments.result_shape);
  multiply(machine, std::move(arguments), result);
}

// One scale for each of `count` rows or columns, which lie along `axis`.
std::vector<double> scales_of(const Call& call, const char* name, int64_t axis, int64_t count) {
  const View scale = call.tensor(name);
  require_type(name, scale, Type::kFloat32);
  Shape shape{1, 1};
  const bool single = scale.shape == shape;
  shape[axis] = count;
  if (!single) require_shape(name, scale, shape);
  return broadcast_to(name, scale, shape).reals();
}

// Sums are in double, which holds those of int8 exactly.
void scaled_matmul(const Machine& machine, Call& call) {
  const View a = call.tensor("a");
  require(a.type == Type::kInt8 || is_float8(a.type), "a must be int8 or float8");
  const View b = tensor_like(call, "b", a);
  require_rank("a", a, 2, 2);
  require_rank("b", b, 2, 2);
  require_shape("b", b, {a.shape[1], b.shape[1]});
  const Type type = type_named(call.string("dtype"));
  require(is_real(type), "dtype must be floating-point, of 16 bits or more");
  const View result = call.output(type, {a.shape[0], b.shape[1]});
  const std::vector<double> row_scales = scales_of(call, "scale_a", 0, a.shape[0]);
  const std::vector<double> column_scales = scales_of(call, "scale_b", 1, b.shape[1]);

  std::vector<double> left = a.reals();
  std::vector<double> right = b.reals();
  const Dense sums(Type::kFloat64, result.shape);
  multiply(
      machine,
      {reshaped({left.data(), sums.type}, a.shape), reshaped({right.data(), sums.type}, b.shape)},
      sums);
  double* sum = sums.as<double>();
  for (const double row_scale : row_scales) {
    for (const double column_scale : column_scales) *sum++ *= row_scale * column_scale;
  }
  result.assign(sums.elements<const double>());
}

constexpr NamedOp kProductOps[] = {{"matmul", product<read_matmul_arguments>},
                                   {"linear", product<read_linear_arguments>},
                                   {"scaled_matmul", scaled_matmul}};

}  // namespace

std::span<const NamedOp> product_ops() { return kProductOps; }

}  // namespace opconform::impl::cpu
