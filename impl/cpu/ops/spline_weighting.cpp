#include "impl/cpu/grouped_products.hpp"
#include "impl/cpu/ops/ops.hpp"

namespace opconform::impl::cpu {
namespace {

// The four ops are one contraction of x, weight, basis and grad_out. Each leaves one of them out,
// and its result takes that one's place.
template <class T>
void contract(const Machine& machine, Call& call, const WeightingArguments& a) {
  const Dense index = checked_indices("weight_index", a.weight_index, a.num_weights);
  const Edges edges(a.edges);
  if (!a.basis) {
    const GroupedProducts<T> products{machine, {edges, a.columns, index.as<int32_t>(), nullptr}};
    const View result = call.output(a.type, index.shape);
    const Dense gradient = staging_for<T>(result);
    products.bilinear(Dense(*a.x), {machine, *a.weight}, Dense(*a.grad_out), gradient.as<T>());
    return round_into<T>(machine, gradient, result);
  }

  const Dense basis = widened<T>(machine, *a.basis);
  const GroupedProducts<T> products{machine,
                                    {edges, a.columns, index.as<int32_t>(), basis.as<T>()}};
  if (!a.grad_out) {
    products.apply(Dense(*a.x), {machine, *a.weight},
                   Dense(call.output(a.type, {a.edges, a.out_channels})));
  } else if (!a.x) {
    products.apply(Dense(*a.grad_out), {machine, permuted(*a.weight, {0, 2, 1})},
                   Dense(call.output(a.type, {a.edges, a.in_channels})));
  } else {
    products.outer(Dense(*a.x), Dense(*a.grad_out),
                   call.output(a.type, {a.num_weights, a.in_channels, a.out_channels}));
  }
}

}  // namespace

void spline_weighting(const Machine& machine, Call& call) {
  const WeightingArguments arguments = read_weighting_arguments(call);
  with_compute_type(arguments.type, [&]<class T>(T) { contract<T>(machine, call, arguments); });
}

}  // namespace opconform::impl::cpu
