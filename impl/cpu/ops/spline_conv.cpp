#include <algorithm>

#include "impl/cpu/grouped_products.hpp"
#include "impl/cpu/matrix_product.hpp"
#include "impl/cpu/ops/ops.hpp"
#include "impl/cpu/ops/spline_basis.hpp"

namespace opconform::impl::cpu {
namespace {

View as_one_weight(View matrix) {
  matrix.shape.insert(matrix.shape.begin(), 1);
  matrix.strides.insert(matrix.strides.begin(), 0);
  return matrix;
}

// Every intermediate stays in T, and none has a row of channels for each edge.
template <class T>
class Convolution {
 public:
  Convolution(const Machine& machine, const ConvArguments& arguments)
      : machine_(machine),
        a_(arguments),
        x_(a_.x),
        spline_(machine, a_.spline),
        edge_index_(checked_indices("edge_index", a_.edge_index, a_.nodes)),
        basis_(kTypeOf<T>, {a_.spline.edges, a_.spline.columns}),
        weight_index_(Type::kInt32, basis_.shape),
        by_receiver_(ends(0), ends(1), a_.nodes),
        nodes_(a_.nodes) {
    spline_.evaluate(basis_, weight_index_);
  }

  void forward(Call& call) const {
    const View result = call.output(x_.type, {a_.nodes, a_.out_channels});
    const Dense out = staging_for<T>(result);
    messages(by_receiver_).apply(x_, {machine_, a_.weight}, out);
    if (a_.norm) divide_by_degree(out);
    if (a_.root_weight) add_product(x_, *a_.root_weight, out);
    if (a_.bias) add_bias(out);
    round_into<T>(machine_, out, result);
  }

  void backward(Call& call) const {
    const Dense grad_out = widened<T>(machine_, *a_.grad_out);
    const Dense grad_sum(kTypeOf<T>, grad_out.shape);
    copy_elements(grad_out, grad_sum);
    if (a_.norm) divide_by_degree(grad_sum);
    const Edges by_sender(ends(1), ends(0), a_.nodes);
    const GroupedProducts<T> sent = messages(by_sender);

    backward_x(sent, grad_sum, grad_out, call.output(x_.type, x_.shape));
    const Dense grad_basis(kTypeOf<T>, basis_.shape);
    sent.bilinear(x_, {machine_, a_.weight}, grad_sum, grad_basis.as<T>());
    spline_.backward(grad_basis, call.output(x_.type, a_.spline.pseudo.shape));
    sent.outer(x_, grad_sum, call.output(x_.type, a_.weight.shape));
    if (a_.root_weight) {
      roots().outer(x_, grad_out, as_one_weight(call.output(x_.type, a_.root_weight->shape)));
    }
    if (a_.bias) backward_bias(grad_out, call.output(x_.type, a_.bias->shape));
  }

 private:
  // Row 0 of edge_index receives, and row 1 sends.
  std::span<const int32_t> ends(int64_t row) const {
    return edge_index_.elements<const int32_t>().subspan(row * a_.spline.edges, a_.spline.edges);
  }

  GroupedProducts<T> messages(const Edges& edges) const {
    return {machine_, {edges, a_.spline.columns, weight_index_.as<int32_t>(), basis_.as<T>()}};
  }

  GroupedProducts<T> roots() const { return {machine_, {nodes_, 1, nullptr, nullptr}}; }

  void add_product(const View& a, const View& b, const Dense& sums) const {
    multiply(machine_, {a, b, sums}, sums);
  }

  void divide_by_degree(const Dense& rows) const {
    const int64_t width = a_.out_channels;
    for (int64_t node = 0; node < a_.nodes; ++node) {
      const int64_t degree = by_receiver_.start(node + 1) - by_receiver_.start(node);
      if (degree <= 1) continue;
      T* row = rows.as<T>() + node * width;
      for (int64_t i = 0; i < width; ++i) row[i] /= static_cast<T>(degree);
    }
  }

  void add_bias(const Dense& out) const {
    const Dense bias(*a_.bias);
    const auto add_scaled = machine_.rows<T>(bias.type).add_scaled;
    for (int64_t node = 0; node < a_.nodes; ++node) {
      add_scaled(bias.data, 1, out.as<T>() + node * a_.out_channels, a_.out_channels);
    }
  }

  void backward_x(const GroupedProducts<T>& sent, const Dense& grad_sum, const Dense& grad_out,
                  const View& result) const {
    const Dense grad_x = staging_for<T>(result);
    sent.apply(grad_sum, {machine_, permuted(a_.weight, {0, 2, 1})}, grad_x);
    if (a_.root_weight) add_product(grad_out, permuted(*a_.root_weight, {1, 0}), grad_x);
    round_into<T>(machine_, grad_x, result);
  }

  void backward_bias(const Dense& grad_out, const View& result) const {
    const Dense sums = staging_for<T>(result);
    std::ranges::fill(sums.elements<T>(), T{0});
    const Tile rows{grad_out.data, a_.out_channels, a_.nodes, a_.out_channels};
    machine_.kernels().folds(Fold::kSum, kTypeOf<T>).each_column(rows, sums.data);
    round_into<T>(machine_, sums, result);
  }

  const Machine& machine_;
  const ConvArguments& a_;
  Dense x_;
  Basis<T> spline_;
  Dense edge_index_, basis_, weight_index_;
  Edges by_receiver_, nodes_;
};

}  // namespace

void spline_conv(const Machine& machine, Call& call) {
  const ConvArguments a = read_conv_arguments(call);
  with_compute_type(a.x.type, [&]<class T>(T) { Convolution<T>(machine, a).forward(call); });
}

void spline_conv_backward(const Machine& machine, Call& call) {
  const ConvArguments a = read_conv_arguments(call);
  with_compute_type(a.x.type, [&]<class T>(T) { Convolution<T>(machine, a).backward(call); });
}

}  // namespace opconform::impl::cpu
