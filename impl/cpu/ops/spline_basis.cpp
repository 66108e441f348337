#include "impl/cpu/ops/spline_basis.hpp"

#include "impl/cpu/ops/ops.hpp"

namespace opconform::impl::cpu {

template <class T>
Basis<T>::Basis(const Machine& machine, const BasisArguments& spline)
    : machine_(machine), spline_(spline), pseudo_(widened<T>(machine, spline.pseudo)) {
  require_unit_interval(pseudo_.elements<const T>());
}

template <class T>
BasisRows<T> Basis<T>::rows(int64_t first, int64_t end, int slope_axis) const {
  const auto dimensions = static_cast<int>(spline_.axes.size());
  return {.pseudo = pseudo_.as<T>() + first * dimensions,
          .edges = end - first,
          .axes = spline_.axes.data(),
          .dimensions = dimensions,
          .degree = spline_.degree,
          .slope_axis = slope_axis,
          .index_type = spline_.index_type};
}

template <class T>
void Basis<T>::for_each_range(const std::function<void(int64_t, int64_t)>& task) const {
  constexpr int64_t kRangeElements = 16384;
  constexpr int64_t kMinRangeEdges = 32;
  machine_.parallel_ranges(spline_.edges,
                           std::max(kMinRangeEdges, kRangeElements / spline_.columns),
                           static_cast<double>(spline_.edges * spline_.columns), task);
}

template <class T>
void Basis<T>::evaluate(const Dense& basis, const Dense& weight_index) const {
  const int64_t columns = spline_.columns;
  for_each_range([&](int64_t first, int64_t end) {
    const View part{basis.at(first * columns), basis.type, {(end - first) * columns}, {1}};
    const Dense values = staging_for<T>(part);
    BasisRows<T> job = rows(first, end, -1);
    job.basis = values.as<T>();
    job.index = weight_index.at(first * columns);
    job.index_type = weight_index.type;
    machine_.splines<T>().basis(job);
    round_into<T>(machine_, values, part);
  });
}

template <class T>
void Basis<T>::backward(const Dense& grad_basis, const View& grad_pseudo) const {
  const int64_t columns = spline_.columns;
  const int64_t row_bytes = columns * size_of(grad_basis.type);
  const auto dimensions = static_cast<int>(spline_.axes.size());
  const auto dot = machine_.rows<T>(grad_basis.type).dot;
  const Dense gradient = staging_for<T>(grad_pseudo);
  for_each_range([&](int64_t first, int64_t end) {
    const Dense slopes(kTypeOf<T>, {end - first, columns});
    for (int axis = 0; axis < dimensions; ++axis) {
      BasisRows<T> job = rows(first, end, axis);
      job.basis = slopes.as<T>();
      machine_.splines<T>().basis(job);
      const auto scale = static_cast<T>(spline_.axes[axis].scale);
      for (int64_t e = first; e < end; ++e) {
        gradient.as<T>()[e * dimensions + axis] =
            scale * dot(grad_basis.as<std::byte>() + e * row_bytes,
                        slopes.as<T>() + (e - first) * columns, columns);
      }
    }
  });
  round_into<T>(machine_, gradient, grad_pseudo);
}

template class Basis<float>;
template class Basis<double>;

void spline_basis(const Machine& machine, Call& call) {
  const BasisArguments spline = read_basis_arguments(call);
  with_compute_type(spline.pseudo.type, [&]<class T>(T) {
    const Basis<T> basis(machine, spline);
    const Dense values(call.output(spline.pseudo.type, {spline.edges, spline.columns}));
    const Dense weight_index(call.output(spline.index_type, values.shape));
    basis.evaluate(values, weight_index);
  });
}

void spline_basis_backward(const Machine& machine, Call& call) {
  const BasisArguments spline = read_basis_arguments(call);
  with_compute_type(spline.pseudo.type, [&]<class T>(T) {
    const Basis<T> basis(machine, spline);
    basis.backward(Dense(*spline.grad_basis), call.output(spline.pseudo.type, spline.pseudo.shape));
  });
}

}  // namespace opconform::impl::cpu
