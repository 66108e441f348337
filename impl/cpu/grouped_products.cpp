#include "impl/cpu/grouped_products.hpp"

#include <cmath>

#include "impl/cpu/few_weights.hpp"
#include "impl/cpu/term_groups.hpp"

namespace opconform::impl::cpu {
namespace {

// A block must give each weight enough rows to repay loading it, and keep its own rows in cache.
constexpr int64_t kMinBlockTerms = 2048;
constexpr int64_t kBlockTermsPerWeight = 128;
// A panel of outer() stays in the first cache, and a slice is a share of work for one thread.
constexpr int64_t kOuterDepth = 64;
constexpr int64_t kOuterSliceRows = 128 * kTileRows;
constexpr size_t kPrefetchTerms = 8;

template <class T>
int64_t padded_width(int64_t width) {
  constexpr int64_t kLanes = kVectorBytes / sizeof(T);
  return ceil_div(width, kLanes) * kLanes;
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
  products.machine.parallel_for(std::ssize(bounds) - 1,
                                product_nanoseconds(terms.count(), weights.depth, weights.width),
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
    multiply_({panel_.as<T>(), stride_, matrix, weights_.stride, targets_, rows_, weights_.depth,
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

// Sums that were regrouped differ from the formula in where infinities turn into NaN, and may
// overflow where no term does. Either leaves one that is not finite, and then they are taken again,
// term by term.
template <class T>
bool all_finite(const Machine& machine, const Dense& sums) {
  return std::isfinite(machine.dense<T>().sum(sums.as<T>(), sums.size()));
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

// Adds terms to rows [top, top + height) of their weight's matrix of sums.
template <class T>
class OuterSlice {
 public:
  OuterSlice(const GroupedProducts<T>& products, const Dense& left, const Dense& right, int64_t top,
             int64_t height)
      : outer_(products.machine.template splines<T>().outer),
        left_(products.machine, left, top, height),
        right_(products.machine, right),
        top_(top),
        height_(height),
        width_(right.shape[1]),
        stride_(padded_width<T>(width_)),
        max_depth_(std::min(kOuterDepth, products.terms.count())),
        left_panel_(kTypeOf<T>, {left.type == kTypeOf<T> ? 0 : max_depth_, height}),
        right_panel_(zeros<T>({max_depth_, stride_})) {}

  // Asks the cache for rows [first, end) of both matrices, one for each `period` terms to come.
  void look_ahead(int64_t first, int64_t end, int64_t period) {
    ahead_ = {first, end, period, period};
  }

  void add(std::span<const Term<T>> terms, bool merge, T* sums) {
    while (!terms.empty()) {
      // Panels of equal depth, since a shallow one pays as much to load and store the sums.
      const int64_t most = ceil_div(std::ssize(terms), ceil_div(std::ssize(terms), max_depth_));
      const T* columns[kOuterDepth];
      int64_t depth = 0;
      for (; depth < most && !terms.empty(); ++depth) {
        if (terms.size() > kPrefetchTerms) right_.prefetch(terms[kPrefetchTerms].other);
        if (ahead_.row < ahead_.end && --ahead_.wait <= 0) {
          left_.prefetch(ahead_.row);
          right_.prefetch(ahead_.row++);
          ahead_.wait = ahead_.period;
        }
        const auto run = take_run(terms, merge);
        columns[depth] = left_.read(run[0].row, left_panel_.as<T>(), depth);
        __builtin_prefetch(columns[depth]);  // the kernel asks for the lines after the first
        right_.combine(run, right_panel_.as<T>() + depth * stride_);
      }
      outer_(
          {columns, right_panel_.as<T>(), stride_, sums + top_ * width_, height_, depth, width_});
    }
  }

 private:
  void (*outer_)(const OuterProduct<T>&);
  RowReader<T> left_, right_;
  int64_t top_, height_, width_, stride_, max_depth_;
  Dense left_panel_, right_panel_;
  struct {
    int64_t row, end, period, wait;
  } ahead_{};
};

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
  const bool stacks = suits_stack(terms, weights);
  std::optional<Dense> table;
  if (suits_table(terms, in, weights)) table = product_table(machine, in, weights);
  for_each_block(*this, weights, [&](int64_t first, int64_t end, const TermGroups<T>& groups) {
    const View rows = sliced(out, 0, first, end - first);
    const Dense sums = staging_for<T>(rows);
    const auto sum_terms = [&](bool regroup) {
      std::ranges::fill(sums.elements<T>(), T{0});
      if (regroup && table) {
        return apply_table(machine, groups, *table, weights, first, sums.as<T>());
      }
      apply_block(machine, groups, regroup, in, weights, first, sums.as<T>());
    };
    if (!stacks || !apply_stacked(machine, groups, in, weights, first, sums)) {
      // Without a table, regrouping means merging, and only a graph has terms worth merging.
      const bool regroup = table || terms.edges.is_graph();
      sum_terms(regroup);
      if (regroup && !all_finite<T>(machine, sums)) sum_terms(false);
    }
    round_into<T>(machine, sums, rows);
  });
}

template <class T>
void GroupedProducts<T>::outer(const Dense& left, const Dense& right, const View& out) const {
  if (out.size() == 0) return;
  const int64_t count = out.shape[0];
  const int64_t height = out.shape[1];
  const int64_t width = out.shape[2];
  const int64_t slices = ceil_div(height, kOuterSliceRows);
  const int64_t slice_rows = ceil_div(height, slices * kTileRows) * kTileRows;
  const Shape bounds = row_blocks(terms, block_terms(count));
  const double nanoseconds = product_nanoseconds(terms.count(), height, width);
  // A task walks all the blocks, for one slice of every `teams`-th weight. Each sorts the blocks
  // for itself, so they can be small enough to stay in its cache, and no task waits for another.
  const int64_t threads = machine.threads_for(nanoseconds);
  const int64_t teams = std::min(count, threads / std::gcd(threads, slices));
  const Dense sums = staging_for<T>(out);
  const auto sum_terms = [&](bool merge) {
    std::ranges::fill(sums.elements<T>(), T{0});
    machine.parallel_for(slices * teams, nanoseconds, [&](int64_t task) {
      const int64_t top = task / teams * slice_rows;
      OuterSlice<T> slice(*this, left, right, top, std::min(slice_rows, height - top));
      for (size_t block = 1; block < bounds.size(); ++block) {
        const TermGroups<T> groups(terms, count, bounds[block - 1], bounds[block]);
        // Outside a graph, the next block's rows are all still in main memory.
        if (!terms.edges.is_graph() && block + 1 < bounds.size()) {
          slice.look_ahead(bounds[block], bounds[block + 1], terms.columns / teams);
        }
        for (int64_t weight = task % teams; weight < count; weight += teams) {
          slice.add(groups.of(weight), merge, sums.as<T>() + weight * height * width);
        }
      }
    });
  };
  sum_terms(terms.edges.is_graph());
  if (terms.edges.is_graph() && !all_finite<T>(machine, sums)) sum_terms(false);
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
