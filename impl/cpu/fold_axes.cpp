#include "impl/cpu/fold_axes.hpp"

#include <algorithm>
#include <limits>

namespace opconform::impl::cpu {
namespace {

constexpr int64_t kTaskElements = 1 << 18;
// When a task folds columns, its accumulators stay in the first-level cache, and it takes enough
// rows that the partial results are a small share of the input.
constexpr int64_t kMaxTaskColumns = 4096;
constexpr int64_t kMinTaskRows = 256;
constexpr double kBytesPerNanosecond = 20;

struct Axis {
  int64_t extent = 1, stride = 0;
};

// Axes of one kind, kept or reduced. The kernels walk the innermost one.
struct AxisGroup {
  void push_inner(Axis axis) {
    if (inner.extent == 1 || inner.stride == axis.extent * axis.stride) {
      inner = {inner.extent * axis.extent, axis.stride};
      return;
    }
    outer.push_back(inner);
    outer_size *= inner.extent;
    inner = axis;
  }

  int64_t outer_offset(int64_t position) const {
    int64_t offset = 0;
    for (auto axis = outer.rbegin(); axis != outer.rend(); ++axis) {
      offset += position % axis->extent * axis->stride;
      position /= axis->extent;
    }
    return offset;
  }

  std::vector<Axis> outer;
  int64_t outer_size = 1;
  Axis inner;
};

// The axes longer than 1, outermost in memory first. Broadcast axes count as outermost.
Shape memory_order(const View& x) {
  Shape order;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (x.shape[axis] != 1) order.push_back(axis);
  }
  std::ranges::stable_sort(order, std::greater<>(), [&](int64_t axis) {
    return x.strides[axis] == 0 ? std::numeric_limits<int64_t>::max() : x.strides[axis];
  });
  return order;
}

template <class A>
void fill_identity(Fold fold, std::span<A> accumulators) {
  using Limits = std::numeric_limits<A>;
  const A highest = Limits::has_infinity ? Limits::infinity() : Limits::max();
  const A lowest = Limits::has_infinity ? -highest : Limits::min();
  std::ranges::fill(accumulators, fold == Fold::kMin ? highest : fold == Fold::kMax ? lowest : 0);
}

Dense identities(Fold fold, Type input, const Shape& shape) {
  Dense result(accumulator_type(fold, input), shape);
  if (result.type == Type::kFloat32) fill_identity(fold, result.elements<float>());
  if (result.type == Type::kFloat64) fill_identity(fold, result.elements<double>());
  if (result.type == Type::kInt64) fill_identity(fold, result.elements<int64_t>());
  return result;
}

Dense combine_slices(const Machine& machine, Fold fold, const Dense& partials) {
  const int64_t slices = partials.shape[0];
  const int64_t results = partials.shape[1];
  if (slices == 1) return partials;
  const Fold combine = fold == Fold::kMin || fold == Fold::kMax ? fold : Fold::kSum;
  Dense totals = identities(combine, partials.type, {results});
  const Tile tile{partials.data, results, slices, results};
  machine.kernels().folds(combine, partials.type).each_column(tile, totals.data);
  return totals;
}

// A task takes a strip of the inner kept axis and a slice of the inner reduced axis. One of the two
// axes is contiguous. Each slice has accumulators of its own.
Dense fold_groups(const Machine& machine, Fold fold, const View& x, const AxisGroup& kept,
                  const AxisGroup& reduced, bool along_rows) {
  const Axis results = kept.inner;
  const Axis terms = reduced.inner;
  const int64_t budget = ceil_div(kTaskElements, reduced.outer_size);
  const int64_t strip = along_rows ? ceil_div(budget, terms.extent) : kMaxTaskColumns;
  const int64_t slice =
      along_rows ? kTaskElements : std::max(kMinTaskRows, budget / std::min(strip, results.extent));
  const int64_t strips = ceil_div(results.extent, strip);
  const int64_t slices = ceil_div(terms.extent, slice);
  const Dense partials = identities(fold, x.type, {slices, kept.outer_size * results.extent});
  const FoldKernels kernels = machine.kernels().folds(fold, x.type);
  const int64_t bytes = size_of(x.type);

  const double nanoseconds = static_cast<double>(x.size() * bytes) / kBytesPerNanosecond;
  machine.parallel_for(slices * kept.outer_size * strips, nanoseconds, [&](int64_t task) {
    const int64_t first_result = task % strips * strip;
    const int64_t line = task / strips;
    const int64_t first_term = line / kept.outer_size * slice;
    const int64_t result_count = std::min(strip, results.extent - first_result);
    const int64_t term_count = std::min(slice, terms.extent - first_term);
    const int64_t start = kept.outer_offset(line % kept.outer_size) +
                          first_result * results.stride + first_term * terms.stride;
    void* accumulators = partials.at(line * results.extent + first_result);
    for (int64_t position = 0; position < reduced.outer_size; ++position) {
      const std::byte* data = x.as<std::byte>() + (start + reduced.outer_offset(position)) * bytes;
      if (along_rows) {
        kernels.each_row({data, results.stride, result_count, term_count}, accumulators);
      } else {
        kernels.each_column({data, terms.stride, term_count, result_count}, accumulators);
      }
    }
  });
  return combine_slices(machine, fold, partials);
}

// Puts accumulators that follow the memory order of x into row-major order.
Dense in_row_major_order(const Dense& totals, const View& x, const Shape& kept_order) {
  View view{totals.data, totals.type, permuted(x, kept_order).shape};
  view.strides = row_major_strides(view.shape);
  Shape order(kept_order.size());
  for (int64_t i = 0; i < std::ssize(order); ++i) order[i] = i;
  std::ranges::sort(order, {}, [&](int64_t i) { return kept_order[i]; });
  view = permuted(view, order);
  return view.is_row_major() ? totals : Dense(view);
}

}  // namespace

Dense fold_axes(const Machine& machine, Fold fold, const View& x,
                const std::vector<bool>& reduced) {
  const Shape order = memory_order(x);
  Shape kept_order = order;
  std::erase_if(kept_order, [&](int64_t axis) { return reduced[axis]; });
  if (x.size() == 0) return identities(fold, x.type, permuted(x, kept_order).shape);

  View source = permuted(x, order);
  std::optional<Dense> copy;
  if (!order.empty() && source.strides.back() != 1) source = copy.emplace(source);
  AxisGroup kept_axes;
  AxisGroup reduced_axes;
  for (size_t i = 0; i < order.size(); ++i) {
    (reduced[order[i]] ? reduced_axes : kept_axes).push_inner({source.shape[i], source.strides[i]});
  }
  const bool along_rows = !order.empty() && reduced[order.back()];
  return in_row_major_order(fold_groups(machine, fold, source, kept_axes, reduced_axes, along_rows),
                            x, kept_order);
}

}  // namespace opconform::impl::cpu
