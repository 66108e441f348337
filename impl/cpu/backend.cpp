// The cpu backend's entry point, and its table of ops.
#include "impl/cluster/ops.hpp"
#include "impl/cpu/ops/ops.hpp"
#include "impl/graph/ops.hpp"
#include "impl/onnx/ops.hpp"

namespace opconform::impl::cpu {
namespace {

constexpr NamedOp kOps[] = {
    {"spline_basis", spline_basis},
    {"spline_basis_backward", spline_basis_backward},
    {"spline_weighting", spline_weighting},
    {"spline_weighting_backward_x", spline_weighting},
    {"spline_weighting_backward_weight", spline_weighting},
    {"spline_weighting_backward_basis", spline_weighting},
    {"spline_conv", spline_conv},
    {"spline_conv_backward", spline_conv_backward},
    {"random_uniform", random_uniform},
    {"random_uniform_like", random_uniform_like},
    {"attention", attention},
};

// A reduction is not batch invariant: the shape decides along which axis its vectors lie.
constexpr const char* kContract = R"({
  "strided": true, "any_strides": true, "validates": true,
  "ops": {
    "*matmul": {"batch_invariant": true},
    "linear": {"batch_invariant": true},
    "conv*": {"batch_invariant": true},
    "attention": {"batch_invariant": true},
    "*softmax": {"batch_invariant": true},
    "logsumexp": {"batch_invariant": true},
    "*_norm": {"batch_invariant": true}}})";

void describe(const Options& options, Backend& backend) {
  using enum Type;
  const Machine machine(options);
  backend.name = "cpu";
  backend.version = OPCONFORM_VERSION " (" + machine.isa() + ")";
  backend.dtypes = {kFloat32, kFloat16, kBFloat16, kFloat64,    kBool,      kUInt8,
                    kInt32,   kInt64,   kInt8,     kFloat8E4M3, kFloat8E5M2};
  backend.contract = kContract;
  for (const auto family :
       {std::span<const NamedOp>(kOps), conversion_ops(), product_ops(), convolution_ops(),
        pool_ops(), normalisation_ops(), indexing_ops(), order_ops()}) {
    for (const NamedOp& op : family) {
      backend.ops[op.first] = [=](Call& call) { op.second(machine, call); };
    }
  }
  for (const ElementwiseOp& op : elementwise_ops()) {
    backend.ops[op.name] = [=](Call& call) { elementwise(machine, call, op); };
  }
  for (const auto& op : kReductions) {
    backend.ops[op.first] = [=](Call& call) { reduce(machine, call, op.second); };
  }
#ifndef OPCONFORM_CPU_ONLY
  add_cluster_ops(backend);
  add_graph_op(backend);
  add_onnx_ops(backend, OnnxDialect::kStandard);
#endif
}

}  // namespace
}  // namespace opconform::impl::cpu

const opconform_backend* opconform_open(opconform_host* host) {
  return opconform::impl::open_backend(host, opconform::impl::cpu::describe);
}
