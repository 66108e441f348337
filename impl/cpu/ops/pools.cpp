// max_pool and avg_pool.
#include <algorithm>
#include <cmath>
#include <limits>

#include "impl/cpu/common/product_arguments.hpp"
#include "impl/cpu/ops/ops.hpp"
#include "impl/cpu/range.hpp"
#include "impl/cpu/runs.hpp"

namespace opconform::impl::cpu {
namespace {

enum class Pool { kMax, kMean, kMeanWithPadding };

// One window along one axis: the positions of the input in it, and what an average divides by.
struct Span {
  int64_t first, end;
  double divisor;
};

std::vector<Span> spans_of(const WindowAxis& axis, Pool pool) {
  std::vector<Span> spans(axis.output);
  for (int64_t i = 0; i < axis.output; ++i) {
    const int64_t start = axis.reach(i, 0);
    const Range taps = inside(start, axis.dilation, axis.kernel, axis.input);
    const int64_t padded = std::min(axis.kernel, axis.input + axis.padding - start);
    const int64_t count = pool == Pool::kMeanWithPadding ? padded : taps.end - taps.first;
    spans[i] = {axis.reach(i, taps.first), axis.reach(i, taps.end), static_cast<double>(count)};
  }
  return spans;
}

template <class T>
T pool_window(const T* plane, const Window& window, const Span& deep, const Span& high,
              const Span& wide, Pool pool) {
  T total = pool == Pool::kMax ? -std::numeric_limits<T>::infinity() : 0;
  for (int64_t d = deep.first; d < deep.end; d += window[0].dilation) {
    for (int64_t h = high.first; h < high.end; h += window[1].dilation) {
      const T* line = plane + (d * window[1].input + h) * window[2].input;
      for (int64_t w = wide.first; w < wide.end; w += window[2].dilation) {
        const T x = line[w];
        total = pool != Pool::kMax ? total + x : std::isnan(x) ? x : std::max(total, x);
      }
    }
  }
  if (pool == Pool::kMax) return total;
  return static_cast<T>(total / (deep.divisor * high.divisor * wide.divisor));
}

void pool(const Machine& machine, Call& call, Pool kind) {
  const PoolArguments a = read_pool_arguments(call, kind == Pool::kMax);
  const View result = call.output(a.x.type, a.result_shape);
  if (result.size() == 0) return;
  const std::vector<Span> spans[] = {spans_of(a.window[0], kind), spans_of(a.window[1], kind),
                                     spans_of(a.window[2], kind)};
  const int64_t inputs = a.window.product(&WindowAxis::input);
  const int64_t outputs = a.window.product(&WindowAxis::output);
  const auto planes = [&](int64_t first, int64_t end) {
    Reader reader(machine, a.x);
    Writer writer(machine, result);
    with_compute_type(result.type, [&]<class T>(T) {
      for (int64_t plane = first; plane < end; ++plane) {
        const T* from = reader.wide<T>(plane * inputs, inputs);
        T* to = writer.open<T>(plane * outputs, outputs);
        for (const Span& deep : spans[0]) {
          for (const Span& high : spans[1]) {
            for (const Span& wide : spans[2]) {
              *to++ = pool_window(from, a.window, deep, high, wide, kind);
            }
          }
        }
        writer.close<T>();
      }
    });
  };
  machine.parallel_ranges(result.size() / outputs, rows_per_task(inputs), 3.0 * a.x.size(), planes);
}

void max_pool(const Machine& machine, Call& call) { pool(machine, call, Pool::kMax); }

void avg_pool(const Machine& machine, Call& call) {
  pool(machine, call, call.flag("count_include_pad") ? Pool::kMeanWithPadding : Pool::kMean);
}

constexpr NamedOp kPoolOps[] = {{"max_pool", max_pool}, {"avg_pool", avg_pool}};

}  // namespace

std::span<const NamedOp> pool_ops() { return kPoolOps; }

}  // namespace opconform::impl::cpu
