// argmax, argmin, sort, topk and cumsum, each along rows that are the axis moved last.
#include <algorithm>
#include <bit>
#include <cmath>
#include <limits>

#include "impl/cpu/ops/ops.hpp"
#include "impl/cpu/runs.hpp"

namespace opconform::impl::cpu {
namespace {

// Keys order as their values do, so one sort serves every type. The zeros share a key, and every
// NaN has the largest.
constexpr int64_t kNanKey = std::numeric_limits<int64_t>::max();

int64_t key_of(int64_t value) { return value; }

int64_t key_of(double value) {
  if (std::isnan(value)) return kNanKey;
  const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
  return value < 0 ? -magnitude : magnitude;
}

int64_t key_of(float value) { return key_of(static_cast<double>(value)); }

// No two of a row are equal, so every sort of them is stable.
struct Entry {
  int64_t key, index;
  bool operator<(const Entry& other) const {
    return key != other.key ? key < other.key : index < other.index;
  }
};

// Calls visit(row's number, its entries, its stored elements). Descending keys are complemented.
void each_row(const Machine& machine, const View& rows, int64_t length, bool descending,
              double nanoseconds_each,
              const std::function<void(int64_t, std::span<Entry>, const void*)>& visit) {
  const auto task = [&](int64_t first, int64_t end) {
    Reader reader(machine, rows);
    Scratch memory;
    Entry* entries = memory.take<Entry>(length);
    for (int64_t row = first; row < end; ++row) {
      with_wide_type(rows.type, [&]<class T>(T) {
        const T* values = reader.wide<T>(row * length, length);
        for (int64_t i = 0; i < length; ++i) {
          entries[i] = {descending ? ~key_of(values[i]) : key_of(values[i]), i};
        }
      });
      visit(row, {entries, static_cast<size_t>(length)}, reader.stored(row * length, length));
    }
  };
  machine.parallel_ranges(rows.size() / length, rows_per_task(length),
                          nanoseconds_each * rows.size(), task);
}

// A run at a time, since a row may be the whole of a tensor that fills the memory.
template <class T>
int64_t place_of_extreme(Reader& reader, int64_t first, int64_t length, bool largest) {
  constexpr int64_t kRun = 2048;
  T best = *reader.wide<T>(first, 1);
  int64_t place = 0;
  for (int64_t done = 0; done < length; done += kRun) {
    const int64_t count = std::min(kRun, length - done);
    const T* values = reader.wide<T>(first + done, count);
    for (int64_t i = 0; i < count; ++i) {
      if (largest ? values[i] <= best : values[i] >= best) continue;
      best = values[i];
      place = done + i;
      if (std::isnan(best)) return place;
    }
  }
  return place;
}

void find_extreme(const Machine& machine, Call& call, bool largest) {
  View x = tensor_in(call, "x", Domain::kNumber);
  const bool keepdim = call.flag("keepdim");
  Shape shape(keepdim ? x.rank() : 0, 1);
  int64_t length = x.size();
  if (call.has("dim")) {
    const int64_t axis = axis_of(call.integer("dim"), x.rank());
    shape = reduced_shape(x.shape, axis, keepdim);
    x = with_axis_last(x, axis);
    length = x.shape.back();
  }
  require(length > 0, "argmax and argmin cannot reduce an empty axis");
  auto* to = call.output(Type::kInt64, shape).as<int64_t>();
  const auto task = [&](int64_t first, int64_t end) {
    Reader reader(machine, x);
    with_wide_type(x.type, [&]<class T>(T) {
      for (int64_t row = first; row < end; ++row) {
        to[row] = place_of_extreme<T>(reader, row * length, length, largest);
      }
    });
  };
  machine.parallel_ranges(x.size() / length, rows_per_task(length), x.size(), task);
}

void argmax(const Machine& machine, Call& call) { find_extreme(machine, call, true); }
void argmin(const Machine& machine, Call& call) { find_extreme(machine, call, false); }

// The first `count` of each row in order, and their indices.
void give_sorted(const Machine& machine, Call& call, const View& x, int64_t axis, int64_t count,
                 bool descending) {
  Shape shape = x.shape;
  if (x.rank() > 0) shape[axis] = count;
  const View all_values = call.output(x.type, shape);
  const View all_indices = call.output(Type::kInt64, shape);
  const View rows = with_axis_last(x, axis);
  const int64_t bytes = size_of(x.type);
  fill_with_axis_last(all_values, axis, [&](const View& values) {
    fill_with_axis_last(all_indices, axis, [&](const View& indices) {
      const auto sort_row = [&](int64_t row, std::span<Entry> entries, const void* stored) {
        std::nth_element(entries.begin(), entries.begin() + count, entries.end());
        std::sort(entries.begin(), entries.begin() + count);
        const std::span order(indices.as<int64_t>() + row * count, count);
        for (int64_t i = 0; i < count; ++i) order[i] = entries[i].index;
        pick_elements(stored, order, values.as<std::byte>() + row * count * bytes, bytes);
      };
      each_row(machine, rows, rows.shape.back(), descending, 30, sort_row);
    });
  });
}

void sort(const Machine& machine, Call& call) {
  const View x = tensor_in(call, "x", Domain::kNumber);
  const int64_t axis = axis_of(call.integer("dim"), x.rank());
  give_sorted(machine, call, x, axis, x.rank() > 0 ? x.shape[axis] : 1, call.flag("descending"));
}

void topk(const Machine& machine, Call& call) {
  const View x = tensor_in(call, "x", Domain::kNumber);
  require_least_rank("x", x, 1);
  const int64_t axis = axis_of(call.integer("dim"), x.rank());
  const int64_t count = integer_between(call, "k", 0, x.shape[axis]);
  give_sorted(machine, call, x, axis, count, call.flag("largest"));
}

void cumsum(const Machine& machine, Call& call) {
  const View x = tensor_in(call, "x", Domain::kNumber);
  const int64_t axis = axis_of(call.integer("dim"), x.rank());
  const View result = call.output(is_real(x.type) ? x.type : Type::kInt64, x.shape);
  const View rows = with_axis_last(x, axis);
  const int64_t n = rows.shape.back();
  fill_with_axis_last(result, axis, [&](const View& sums) {
    const auto task = [&](int64_t first, int64_t end) {
      Reader reader(machine, rows);
      Writer writer(machine, sums);
      with_wide_type(x.type, [&]<class T>(T) {
        for (int64_t row = first; row < end; ++row) {
          const T* from = reader.wide<T>(row * n, n);
          T* to = writer.open<T>(row * n, n);
          T sum = to[0] = from[0];
          for (int64_t i = 1; i < n; ++i) to[i] = sum = wrapping_sum(sum, from[i]);
          writer.close<T>();
        }
      });
    };
    machine.parallel_ranges(x.size() / n, rows_per_task(n), 2.0 * x.size(), task);
  });
}

constexpr NamedOp kOrderOps[] = {
    {"argmax", argmax}, {"argmin", argmin}, {"sort", sort}, {"topk", topk}, {"cumsum", cumsum}};

}  // namespace

std::span<const NamedOp> order_ops() { return kOrderOps; }

}  // namespace opconform::impl::cpu
