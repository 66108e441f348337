// Softmaxes and norms. Each takes a row at a time, which its later passes find in the cache.
#include <algorithm>
#include <cmath>
#include <limits>

#include "impl/cpu/ops/ops.hpp"
#include "impl/cpu/runs.hpp"

namespace opconform::impl::cpu {
namespace {

// Cuts x and the row-major result, which is not empty, into `rows` rows each, and calls
// map(row's number, row of x, row of the result).
template <class T>
void map_rows(const Machine& machine, const View& x, const View& result, int64_t rows,
              const std::function<void(int64_t, const T*, T*)>& map) {
  const int64_t length = x.size() / rows;
  const int64_t width = result.size() / rows;
  machine.parallel_ranges(rows, rows_per_task(length), x.size(), [&](int64_t first, int64_t end) {
    Reader reader(machine, x);
    Writer writer(machine, result);
    for (int64_t row = first; row < end; ++row) {
      map(row, reader.wide<T>(row * length, length), writer.open<T>(row * width, width));
      writer.close<T>();
    }
  });
}

// A row with NaN or inf, or of -inf alone, has NaN among x - max, and so in its total.
template <class T>
void softmax_rows(const Machine& machine, const View& x, const View& result, bool logarithm) {
  const DenseKernels<T>& kernels = machine.dense<T>();
  const int64_t n = x.shape.back();
  map_rows<T>(machine, x, result, x.size() / n, [&](int64_t, const T* from, T* to) {
    const T most = kernels.largest(from, n);
    const T total = kernels.exponentiate(from, most, to, n);
    if (logarithm) return kernels.affine(from, {.centre = most, .bias = -std::log(total)}, to, n);
    kernels.affine(to, {.scale = 1 / total}, to, n);
  });
}

template <bool kLogarithm>
void softmax(const Machine& machine, Call& call) {
  const View x = tensor_in(call, "x", Domain::kReal);
  const int64_t axis = axis_of(call.integer("dim"), x.rank());
  fill_with_axis_last(call.output(x.type, x.shape), axis, [&](const View& rows) {
    with_compute_type(x.type, [&]<class T>(T) {
      softmax_rows<T>(machine, with_axis_last(x, axis), rows, kLogarithm);
    });
  });
}

void logsumexp(const Machine& machine, Call& call) {
  const View x = tensor_in(call, "x", Domain::kReal);
  const int64_t axis = axis_of(call.integer("dim"), x.rank());
  const View result = call.output(x.type, reduced_shape(x.shape, axis, call.flag("keepdim")));
  if (result.size() == 0) return;
  const View rows = with_axis_last(x, axis);
  const int64_t n = rows.shape.back();
  with_compute_type(x.type, [&]<class T>(T) {
    const DenseKernels<T>& kernels = machine.dense<T>();
    map_rows<T>(machine, rows, result, result.size(), [&](int64_t, const T* from, T* to) {
      const T most = kernels.largest(from, n);
      const T shift = std::isinf(most) ? 0 : most;
      constexpr int64_t kRun = 1024;
      T powers[kRun];
      T total = 0;
      for (int64_t i = 0; i < n; i += kRun) {
        total += kernels.exponentiate(from + i, shift, powers, std::min(kRun, n - i));
      }
      *to = shift + std::log(total);
    });
  });
}

double epsilon_of(const Call& call) {
  const double eps = call.real("eps");
  require(eps >= 0, "eps must not be negative");
  return eps;
}

template <class T>
T inverse_deviation(T variance, double eps) {
  return 1 / std::sqrt(variance + static_cast<T>(eps));
}

// The variance takes a second pass, about the mean.
template <class T>
Affine<T> standardizer(const DenseKernels<T>& kernels, const T* row, int64_t n, bool centred,
                       double eps) {
  const auto count = static_cast<double>(n);
  const T mean = centred ? static_cast<T>(kernels.sum(row, n) / count) : 0;
  const auto variance = static_cast<T>(kernels.squared_distance(row, mean, n) / count);
  return {.centre = mean, .scale = inverse_deviation(variance, eps)};
}

// A weight or a bias in T, or nothing.
template <class T>
class Parameter {
 public:
  Parameter(const Machine& machine, const std::optional<View>& view) {
    if (view) values_ = reader_.emplace(machine, *view).wide<T>(0, view->size());
  }

  const T* values() const { return values_; }
  T at(int64_t i, T otherwise) const { return values_ != nullptr ? values_[i] : otherwise; }

 private:
  std::optional<Reader> reader_;
  const T* values_ = nullptr;
};

void normalize_last_axes(const Machine& machine, Call& call, bool centred) {
  const View x = tensor_in(call, "x", Domain::kReal);
  const Shape shape(x.shape.end() - integer_between(call, "axes", 1, x.rank()), x.shape.end());
  const auto weight = optional_like(call, "weight", x, shape);
  const auto bias = centred ? optional_like(call, "bias", x, shape) : std::nullopt;
  const double eps = epsilon_of(call);
  const View result = call.output(x.type, x.shape);
  if (result.size() == 0) return;
  const int64_t n = size_between(shape, 0, std::ssize(shape));
  with_compute_type(x.type, [&]<class T>(T) {
    const DenseKernels<T>& kernels = machine.dense<T>();
    const Parameter<T> weights(machine, weight);
    const Parameter<T> biases(machine, bias);
    map_rows<T>(machine, x, result, x.size() / n, [&](int64_t, const T* from, T* to) {
      Affine<T> map = standardizer(kernels, from, n, centred, eps);
      map.weights = weights.values();
      map.biases = biases.values();
      kernels.affine(from, map, to, n);
    });
  });
}

void layer_norm(const Machine& machine, Call& call) { normalize_last_axes(machine, call, true); }
void rms_norm(const Machine& machine, Call& call) { normalize_last_axes(machine, call, false); }

struct ChannelNorm {
  explicit ChannelNorm(const Call& call) : x(tensor_in(call, "x", Domain::kReal)) {
    require_least_rank("x", x, 2);
    channels = x.shape[1];
    positions = size_between(x.shape, 2, x.rank());
    weight = optional_like(call, "weight", x, {channels});
    bias = optional_like(call, "bias", x, {channels});
    eps = epsilon_of(call);
  }

  View x;
  int64_t channels, positions;
  std::optional<View> weight, bias;
  double eps;
};

void group_norm(const Machine& machine, Call& call) {
  const ChannelNorm a(call);
  const int64_t groups = integer_between(call, "groups", 1, std::numeric_limits<int64_t>::max());
  if (a.channels % groups != 0) {
    refuse({groups, " groups must divide the ", a.channels, " channels of x"});
  }
  const View result = call.output(a.x.type, a.x.shape);
  if (result.size() == 0) return;
  const int64_t members = a.channels / groups;
  with_compute_type(result.type, [&]<class T>(T) {
    const DenseKernels<T>& kernels = machine.dense<T>();
    const Parameter<T> weights(machine, a.weight);
    const Parameter<T> biases(machine, a.bias);
    map_rows<T>(machine, a.x, result, a.x.shape[0] * groups,
                [&](int64_t row, const T* from, T* to) {
                  Affine<T> map = standardizer(kernels, from, members * a.positions, true, a.eps);
                  for (int64_t i = 0; i < members; ++i) {
                    map.weight = weights.at(row % groups * members + i, map.weight);
                    map.bias = biases.at(row % groups * members + i, map.bias);
                    kernels.affine(from + i * a.positions, map, to + i * a.positions, a.positions);
                  }
                });
  });
}

void batch_norm(const Machine& machine, Call& call) {
  const ChannelNorm a(call);
  const auto mean = optional_like(call, "mean", a.x, {a.channels});
  const auto variance = optional_like(call, "variance", a.x, {a.channels});
  require(mean && variance, "batch_norm needs a mean and a variance");
  const View result = call.output(a.x.type, a.x.shape);
  if (result.size() == 0) return;
  with_compute_type(result.type, [&]<class T>(T) {
    const Parameter<T> means(machine, mean);
    const Parameter<T> variances(machine, variance);
    const Parameter<T> weights(machine, a.weight);
    const Parameter<T> biases(machine, a.bias);
    const int64_t rows = a.x.shape[0] * a.channels;
    map_rows<T>(machine, a.x, result, rows, [&](int64_t row, const T* from, T* to) {
      const int64_t c = row % a.channels;
      const Affine<T> map{means.values()[c], inverse_deviation(variances.values()[c], a.eps),
                          weights.at(c, 1), biases.at(c, -0.0)};
      machine.dense<T>().affine(from, map, to, a.positions);
    });
  });
}

constexpr NamedOp kNormalisationOps[] = {
    {"softmax", softmax<false>}, {"log_softmax", softmax<true>}, {"logsumexp", logsumexp},
    {"layer_norm", layer_norm},  {"rms_norm", rms_norm},         {"group_norm", group_norm},
    {"batch_norm", batch_norm}};

}  // namespace

std::span<const NamedOp> normalisation_ops() { return kNormalisationOps; }

}  // namespace opconform::impl::cpu
