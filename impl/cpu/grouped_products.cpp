#include "impl/cpu/grouped_products.hpp"

#include <cmath>

#include "impl/cpu/term_groups.hpp"

namespace opconform::impl::cpu {
namespace {

// A block must give each weight enough rows to repay loading it, and keep its own rows in cache.
constexpr int64_t kMinBlockTerms = 2048;
constexpr int64_t kBlockTermsPerWeight = 128;
// outer() splits each block among the threads, so its blocks fill the cache that they share.
constexpr int64_t kOuterBlockElements = 1 << 23;
constexpr int64_t kOuterDepth = 48;
constexpr int64_t kOuterSliceRows = 128 * kTileRows;
constexpr size_t kPrefetchTerms = 8;

template <class T>
int64_t padded_width(int64_t width) {
  constexpr int64_t kLanes = kVectorBytes / sizeof(T);
  return ceil_div(width, kLanes) * kLanes;
}

template <class T>
Dense zeros(const Shape& shape) {
  Dense result(kTypeOf<T>, shape);
  std::ranges::fill(result.elements<T>(), T{0});
  return result;
}

int64_t block_terms(int64_t num_weights) {
  return std::max(kMinBlockTerms, kBlockTermsPerWeight * num_weights);
}

double product_nanoseconds(int64_t terms, int64_t depth, int64_t width) {
  return static_cast<double>(terms) * (10 + static_cast<double>(depth * width) / 32);
}

// Calls task(first row, end row, the groups of those rows) for each block.
template <class T, class Task>
void for_each_block(const GroupedProducts<T>& products, const Weights<T>& weights, Task task) {
  const Terms<T>& terms = products.terms;
  const Shape bounds = row_blocks(terms, block_terms(weights.count));
  const int64_t count = terms.edges.start(terms.edges.rows()) * terms.columns;
  products.machine.parallel_for(std::ssize(bounds) - 1,
                                product_nanoseconds(count, weights.depth, weights.width),
                                [&](int64_t block) {
                                  const int64_t first = bounds[block];
                                  const int64_t end = bounds[block + 1];
                                  task(first, end, TermGroups<T>(terms, weights.count, first, end));
                                });
}

// Multiplies up to kTileRows gathered rows by one weight matrix.
template <class T>
class RowTile {
 public:
  RowTile(const Machine& machine, const Weights<T>& weights)
      : multiply_(machine.splines<T>().multiply),
        weights_(weights),
        stride_(padded_width<T>(weights.depth)),
        panel_(kTypeOf<T>, {kTileRows, stride_}) {}

  bool full() const { return rows_ == kTileRows; }

  // Returns the row to fill, whose product will be added to `target`.
  T* add_row(T* target) {
    targets_[rows_] = target;
    return panel_.as<T>() + stride_ * rows_++;
  }

  void flush(int64_t weight) {
    const T* matrix = weights_.padded.template as<T>() + weight * weights_.depth * weights_.stride;
    multiply_({panel_.as<T>(), stride_, 1, matrix, weights_.stride, targets_, rows_, weights_.depth,
               weights_.width});
    rows_ = 0;
  }

 private:
  void (*multiply_)(const Product<T>&);
  const Weights<T>& weights_;
  int64_t stride_;
  Dense panel_;
  T* targets_[kTileRows] = {};
  int rows_ = 0;
};

// Adding terms before they meet their shared factor changes where infinities turn into NaN, and
// may overflow where no term does. Either leaves a sum that is not finite, and then `compute` runs
// again, term by term. Only a graph has terms worth merging.
template <class T, class Compute>
void merge_if_finite(const GroupedProducts<T>& products, const T* sums, int64_t size,
                     Compute compute) {
  if (products.terms.edges.is_graph()) {
    compute(true);
    T total = 0;
    products.machine.kernels().folds(Fold::kSum, kTypeOf<T>).each_row({sums, 0, 1, size}, &total);
    if (std::isfinite(total)) return;
  }
  compute(false);
}

// `sums` starts at row `first`.
template <class T>
void apply_block(const Machine& machine, const TermGroups<T>& groups, bool merge, const Dense& in,
                 const Weights<T>& weights, int64_t first, T* sums) {
  const RowReader<T> reader(machine, in);
  RowTile<T> tile(machine, weights);
  for (int64_t weight = 0; weight < weights.count; ++weight) {
    for (auto terms = groups.of(weight); !terms.empty();) {
      if (terms.size() > kPrefetchTerms) reader.prefetch(terms[kPrefetchTerms].other);
      const auto run = take_run(terms, merge);
      reader.combine(run, tile.add_row(sums + (run[0].row - first) * weights.width));
      if (tile.full() || terms.empty()) tile.flush(weight);
    }
  }
}

// Adds one weight's terms to rows [top, top + height) of its matrix `sums`.
template <class T>
void outer_slice(const Machine& machine, std::span<const Term<T>> terms, bool merge,
                 const Dense& left, const Dense& right, int64_t top, int64_t height, T* sums) {
  const int64_t width = right.shape[1];
  const int64_t stride = padded_width<T>(width);
  const int64_t max_depth = std::min(kOuterDepth, std::ssize(terms));
  const RowReader<T> left_reader(machine, left, top, height);
  const RowReader<T> right_reader(machine, right);
  const Dense left_panel(kTypeOf<T>, {max_depth, height});
  const Dense right_panel = zeros<T>({max_depth, stride});
  while (!terms.empty()) {
    int64_t depth = 0;
    for (; depth < max_depth && !terms.empty(); ++depth) {
      if (terms.size() > kPrefetchTerms) {
        left_reader.prefetch(terms[kPrefetchTerms].row);
        right_reader.prefetch(terms[kPrefetchTerms].other);
      }
      const auto run = take_run(terms, merge);
      left_reader.copy(run[0].row, left_panel.as<T>() + depth * height);
      right_reader.combine(run, right_panel.as<T>() + depth * stride);
    }
    for (int64_t i = 0; i < height; i += kTileRows) {
      const auto rows = static_cast<int>(std::min<int64_t>(kTileRows, height - i));
      T* targets[kTileRows];
      for (int r = 0; r < rows; ++r) targets[r] = sums + (top + i + r) * width;
      machine.splines<T>().multiply({left_panel.as<T>() + i, 1, height, right_panel.as<T>(), stride,
                                     targets, rows, depth, width});
    }
  }
}

template <class T>
void bilinear_block(const Machine& machine, const TermGroups<T>& groups, const Dense& left,
                    const Weights<T>& weights, const Dense& right, T* out) {
  const RowReader<T> left_reader(machine, left);
  const RowReader<T> right_reader(machine, right);
  RowTile<T> tile(machine, weights);
  const Dense panel(kTypeOf<T>, {kTileRows, weights.stride});
  const std::span<T> products = panel.elements<T>();
  for (int64_t weight = 0; weight < weights.count; ++weight) {
    for (auto terms = groups.of(weight); !terms.empty();) {
      std::span<const Term<T>> runs[kTileRows];
      for (int r = 0; r < kTileRows && !terms.empty(); ++r) {
        if (terms.size() > kPrefetchTerms) left_reader.prefetch(terms[kPrefetchTerms].row);
        runs[r] = take_run(terms, true);
        right_reader.prefetch(runs[r][0].other);
        left_reader.copy(runs[r][0].row, tile.add_row(products.data() + r * weights.stride));
      }
      std::ranges::fill(products, T{0});
      tile.flush(weight);
      for (int r = 0; r < kTileRows; ++r) {
        for (const Term<T>& term : runs[r]) {
          out[term.id] = right_reader.dot(term.other, products.data() + r * weights.stride);
        }
      }
    }
  }
}

}  // namespace

Edges::Edges(std::span<const int32_t> row, std::span<const int32_t> other, int64_t rows)
    : rows_(rows), starts_(rows + 2), sorted_(row.size()) {
  for (const int32_t r : row) ++starts_[r + 2];
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (int32_t e = 0; e < std::ssize(row); ++e) {
    sorted_[starts_[row[e] + 1]++] = {e, row[e], other[e]};
  }
}

template <class T>
Weights<T>::Weights(const Machine& machine, const View& weight)
    : count(weight.shape[0]),
      depth(weight.shape[1]),
      width(weight.shape[2]),
      stride(padded_width<T>(width)),
      padded(stride == width ? Dense(kTypeOf<T>, weight.shape) : zeros<T>({count, depth, stride})) {
  const Dense stored(weight);
  const auto widen = machine.rows<T>(weight.type).widen;
  for (int64_t row = 0; row < count * depth; ++row) {
    widen(stored.at(row * width), padded.as<T>() + row * stride, width);
  }
}

template <class T>
void GroupedProducts<T>::apply(const Dense& in, const Weights<T>& weights, const Dense& out) const {
  const bool in_place = out.type == kTypeOf<T>;
  const auto compute = [&](bool merge) {
    for_each_block(*this, weights, [&](int64_t first, int64_t end, const TermGroups<T>& groups) {
      const View rows{
          out.at(first * weights.width), out.type, {(end - first) * weights.width}, {1}};
      const Dense sums = staging_for<T>(rows);
      std::ranges::fill(sums.elements<T>(), T{0});
      apply_block(machine, groups, merge, in, weights, first, sums.as<T>());
      round_into<T>(machine, sums, rows);
    });
  };
  if (!in_place) return compute(false);
  merge_if_finite(*this, out.as<T>(), out.size(), compute);
}

template <class T>
void GroupedProducts<T>::apply_and_add(const Dense& in, const Weights<T>& weights,
                                       const Dense& out) const {
  for_each_block(*this, weights, [&](int64_t, int64_t, const TermGroups<T>& groups) {
    apply_block(machine, groups, false, in, weights, 0, out.as<T>());
  });
}

template <class T>
void GroupedProducts<T>::outer(const Dense& left, const Dense& right, const View& out) const {
  const int64_t count = out.shape[0];
  const int64_t height = out.shape[1];
  const int64_t width = out.shape[2];
  const int64_t slices = ceil_div(height, kOuterSliceRows);
  const Shape bounds = row_blocks(
      terms,
      std::max(block_terms(count), kOuterBlockElements / std::max<int64_t>(height + width, 128)));
  const Dense sums = staging_for<T>(out);
  merge_if_finite(*this, sums.as<T>(), sums.size(), [&](bool merge) {
    std::ranges::fill(sums.elements<T>(), T{0});
    for (size_t block = 0; block + 1 < bounds.size(); ++block) {
      const TermGroups<T> groups(terms, count, bounds[block], bounds[block + 1]);
      const double nanoseconds = product_nanoseconds(groups.size(), height, width);
      machine.parallel_for(count * slices, nanoseconds, [&](int64_t task) {
        const int64_t weight = task / slices;
        const int64_t top = task % slices * kOuterSliceRows;
        if (groups.of(weight).empty()) return;
        outer_slice(machine, groups.of(weight), merge, left, right, top,
                    std::min(kOuterSliceRows, height - top),
                    sums.as<T>() + weight * height * width);
      });
    }
  });
  round_into<T>(machine, sums, out);
}

template <class T>
void GroupedProducts<T>::bilinear(const Dense& left, const Weights<T>& weights, const Dense& right,
                                  T* out) const {
  for_each_block(*this, weights, [&](int64_t, int64_t, const TermGroups<T>& groups) {
    bilinear_block(machine, groups, left, weights, right, out);
  });
}

template struct Weights<float>;
template struct Weights<double>;
template struct GroupedProducts<float>;
template struct GroupedProducts<double>;

}  // namespace opconform::impl::cpu
