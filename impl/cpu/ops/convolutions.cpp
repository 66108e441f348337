// conv and conv_transpose.
#include <algorithm>

#include "impl/cpu/matrix_product.hpp"
#include "impl/cpu/ops/ops.hpp"
#include "impl/cpu/range.hpp"

namespace opconform::impl::cpu {
namespace {

constexpr double kMostWorkingElements = 1 << 30;

// One channel of an image, copied with its padding so that what a tap reads for all the outputs is
// a single run. Along an axis of stride 1 the taps share one copy, and their runs overlap: the
// product then has some columns that are no output. Along another axis each tap has its own copy.
struct PaddedLayout {
  explicit PaddedLayout(const ConvolutionArguments& a) : window(a.window) {
    double elements = static_cast<double>(a.group_inputs);
    for (int i = 0; i < 3; ++i) {
      const WindowAxis& axis = window[i];
      const int64_t overhang = (axis.kernel - 1) * axis.dilation;
      const bool shared = axis.stride == 1 && overhang <= axis.output;
      copies[i] = shared ? 1 : axis.kernel;
      extent[i] = axis.output + (shared ? overhang : 0);
      elements *= static_cast<double>(copies[i] * extent[i]);
    }
    require(elements <= kMostWorkingElements, "the windows of one image hold over 2^30 elements");
    for (int i = 2; i >= 0; size *= extent[i--]) pitch[i] = size;
    for (int i = 2; i >= 0; size *= copies[i--]) copy_pitch[i] = size;
    columns =
        (window[0].output - 1) * pitch[0] + (window[1].output - 1) * pitch[1] + window[2].output;
  }

  // Where the run of each channel and tap starts, in the order of a weight's elements.
  std::vector<int64_t> runs(int64_t channels) const {
    const int64_t taps = window.product(&WindowAxis::kernel);
    std::vector<int64_t> starts(channels * taps);
    for (int64_t tap = 0; tap < taps && channels > 0; ++tap) {
      int64_t rest = tap;
      for (int i = 2; i >= 0; rest /= window[i--].kernel) {
        const int64_t step = copies[i] == 1 ? window[i].dilation * pitch[i] : copy_pitch[i];
        starts[tap] += rest % window[i].kernel * step;
      }
    }
    for (int64_t i = taps; i < channels * taps; ++i) starts[i] = starts[i - taps] + size;
    return starts;
  }

  // Copies every channel. `to` holds zeros, which stay as the padding.
  template <class T>
  void fill(const T* from, int64_t channels, T* to) const {
    const int64_t plane = window.product(&WindowAxis::input);
    for (int64_t copy = 0; copy < copies[0] * copies[1] * copies[2]; ++copy) {
      const int64_t tap[] = {copy / copies[2] / copies[1], copy / copies[2] % copies[1],
                             copy % copies[2]};
      Range held[3];
      for (int i = 0; i < 3; ++i) {
        held[i] = inside(window[i].reach(0, tap[i]), window[i].stride, extent[i], window[i].input);
      }
      if (held[2].first == held[2].end) continue;
      for (int64_t channel = 0; channel < channels; ++channel) {
        for (int64_t d = held[0].first; d < held[0].end; ++d) {
          for (int64_t h = held[1].first; h < held[1].end; ++h) {
            const int64_t line =
                window[0].reach(d, tap[0]) * window[1].input + window[1].reach(h, tap[1]);
            const T* source = from + channel * plane + line * window[2].input;
            T* target = to + channel * size + copy * copy_pitch[2] + d * pitch[0] + h * pitch[1];
            for (int64_t w = held[2].first; w < held[2].end; ++w) {
              target[w] = source[window[2].reach(w, tap[2])];
            }
          }
        }
      }
    }
  }

  Window window;
  int64_t copies[3], extent[3], pitch[3], copy_pitch[3];
  int64_t size = 1;
  int64_t columns;
};

// A task takes its sums a block of terms at a time, so that what it reads of the image stays in the
// cache while the rows of the weight pass.
template <class T>
void multiply_in_parts(const Machine& machine, const Block<T>& whole, double nanoseconds) {
  constexpr int64_t kRows = 22 * kTileRows;
  constexpr int64_t kColumns = 64;
  constexpr int64_t kDepth = 576;
  const int64_t across = ceil_div(whole.columns, kColumns);
  const int64_t block = ceil_div(whole.depth, ceil_div(whole.depth, kDepth));
  machine.parallel_for(ceil_div(whole.rows, kRows) * across, nanoseconds, [&](int64_t task) {
    const int64_t row = task / across * kRows;
    const int64_t column = task % across * kColumns;
    Block<T> part = whole;
    part.b += column;
    part.c += row * whole.c_stride + column;
    part.rows = std::min(kRows, whole.rows - row);
    part.columns = std::min(kColumns, whole.columns - column);
    for (int64_t i = 0; i < whole.depth; i += block) {
      part.a = whole.a + row * whole.a_stride + i;
      part.b_rows = whole.b_rows + i;
      part.depth = std::min(block, whole.depth - i);
      part.add = i > 0;
      machine.dense<T>().multiply(part);
    }
  });
}

template <class T>
std::vector<T> biases_of(const ConvolutionArguments& a) {
  if (!a.bias) return std::vector<T>(a.groups * a.group_outputs);
  const std::vector<double> values = a.bias->reals();
  return {values.begin(), values.end()};
}

template <class T>
void convolve(const Machine& machine, const ConvolutionArguments& a, const View& result) {
  const PaddedLayout layout(a);
  const std::vector<int64_t> runs = layout.runs(a.group_inputs);
  const Dense weight = widened<T>(machine, a.weight);
  const std::vector<T> biases = biases_of<T>(a);
  const int64_t depth = std::ssize(runs);
  const int64_t inputs = a.group_inputs * a.window.product(&WindowAxis::input);
  const int64_t outputs = a.window.product(&WindowAxis::output);
  const int64_t line = a.window[2].output;
  const int64_t stride = ceil_div(layout.columns, 16) * 16;
  const int64_t units = a.x.shape[0] * a.groups;
  const double each = 0.03 * std::max<int64_t>(a.group_outputs, kTileRows) * stride * (depth + 16);
  // Threads take whole images and groups if there are enough, and else share one product.
  const bool many = units >= 8;
  const auto grain = many ? static_cast<int64_t>(1e5 / each) + 1 : units;
  machine.parallel_ranges(units, grain, each * units, [&](int64_t first, int64_t end) {
    Reader reader(machine, a.x);
    Writer writer(machine, result);
    Scratch padded_memory;
    Scratch sum_memory;
    const int64_t padded_size = a.group_inputs * layout.size + kVectorBytes;
    T* padded = padded_memory.take<T>(padded_size);
    std::fill_n(padded, padded_size, 0);
    T* sums = sum_memory.take<T>(a.group_outputs * stride);
    for (int64_t unit = first; unit < end; ++unit) {
      const int64_t channel = unit % a.groups * a.group_outputs;
      layout.fill(reader.wide<T>(unit * inputs, inputs), a.group_inputs, padded);
      multiply_in_parts<T>(machine,
                           {weight.as<T>() + channel * depth, depth, padded, runs.data(),
                            machine.dense<T>().panel_width, sums, stride, a.group_outputs, depth,
                            layout.columns, false},
                           many ? 0 : each);
      for (int64_t o = 0; o < a.group_outputs; ++o) {
        T* to = writer.open<T>((unit * a.group_outputs + o) * outputs, outputs);
        const Affine<T> plus_bias{.bias = biases[channel + o]};
        for (int64_t d = 0; d < a.window[0].output; ++d) {
          for (int64_t h = 0; h < a.window[1].output; ++h, to += line) {
            const T* from = sums + o * stride + d * layout.pitch[0] + h * layout.pitch[1];
            machine.dense<T>().affine(from, plus_bias, to, line);
          }
        }
        writer.close<T>();
      }
    }
  });
}

// A kernel of one tap and no padding makes a plain matrix product of the positions that it visits.
void convolve_pointwise(const Machine& machine, const ConvolutionArguments& a, const View& result) {
  View visited = a.x;
  for (int64_t axis = 2; axis < visited.rank(); ++axis) {
    const WindowAxis& along = a.window[3 + axis - visited.rank()];
    visited = sliced(visited, axis, 0, along.output, along.stride);
  }
  const Dense x(visited);
  const Dense weight(a.weight);
  const int64_t images = x.shape[0];
  const int64_t positions = a.window.product(&WindowAxis::output);
  const Shape weights{a.groups, a.group_outputs, a.group_inputs};
  ProductArguments product{broadcast_to("weight", reshaped(weight, weights),
                                        {images, weights[0], weights[1], weights[2]}),
                           reshaped(x, {images, a.groups, a.group_inputs, positions})};
  if (a.bias) {
    const int64_t step = a.bias->strides[0];
    product.bias = View{a.bias->data,
                        a.bias->type,
                        {images, a.groups, a.group_outputs, positions},
                        {0, a.group_outputs * step, step, 0}};
  }
  multiply(machine, std::move(product), result);
}

void conv(const Machine& machine, Call& call) {
  const ConvolutionArguments a = read_convolution_arguments(call, false);
  const View result = call.output(a.x.type, a.result_shape);
  if (result.size() == 0) return;
  const auto is_pointwise = [](const WindowAxis& axis) {
    return axis.kernel == 1 && axis.padding == 0;
  };
  if (std::ranges::all_of(a.window, is_pointwise)) return convolve_pointwise(machine, a, result);
  with_compute_type(result.type, [&]<class T>(T) { convolve<T>(machine, a, result); });
}

// Adds what each tap makes of each input position to the output position that it falls on.
template <class T>
void spread_taps(const Window& window, const T* products, T* to) {
  const WindowAxis& deep = window[0];
  const WindowAxis& high = window[1];
  const WindowAxis& wide = window[2];
  const int64_t positions = window.product(&WindowAxis::input);
  for (int64_t t = 0; t < window.product(&WindowAxis::kernel); ++t, products += positions) {
    const int64_t tap[] = {t / wide.kernel / high.kernel, t / wide.kernel % high.kernel,
                           t % wide.kernel};
    Range held[3];
    for (int i = 0; i < 3; ++i) {
      held[i] =
          inside(window[i].reach(0, tap[i]), window[i].stride, window[i].input, window[i].output);
    }
    for (int64_t d = held[0].first; d < held[0].end; ++d) {
      for (int64_t h = held[1].first; h < held[1].end; ++h) {
        const T* from = products + (d * high.input + h) * wide.input;
        T* line = to + (deep.reach(d, tap[0]) * high.output + high.reach(h, tap[1])) * wide.output;
        for (int64_t w = held[2].first; w < held[2].end; ++w)
          line[wide.reach(w, tap[2])] += from[w];
      }
    }
  }
}

template <class T>
void convolve_transposed(const Machine& machine, const ConvolutionArguments& a,
                         const View& result) {
  const int64_t taps = a.window.product(&WindowAxis::kernel);
  const int64_t inputs = a.window.product(&WindowAxis::input);
  const int64_t outputs = a.window.product(&WindowAxis::output);
  const int64_t channels = a.groups * a.group_outputs;
  require(static_cast<double>(channels) * taps * inputs <= kMostWorkingElements,
          "the windows of one image hold over 2^30 elements");
  const Dense x(a.x);
  const Dense weight(a.weight);
  const View left =
      permuted(reshaped(weight, {a.groups, a.group_inputs, a.group_outputs * taps}), {0, 2, 1});
  const std::vector<T> biases = biases_of<T>(a);
  const Dense products(kTypeOf<T>, {channels, taps, inputs});
  for (int64_t image = 0; image < x.shape[0]; ++image) {
    const View right = reshaped(sliced(x, 0, image, 1), {a.groups, a.group_inputs, inputs});
    multiply(machine, {left, right}, products);
    machine.parallel_for(channels, products.size(), [&](int64_t channel) {
      Writer writer(machine, result);
      T* to = writer.open<T>((image * channels + channel) * outputs, outputs);
      std::fill_n(to, outputs, biases[channel]);
      spread_taps(a.window, products.as<T>() + channel * taps * inputs, to);
      writer.close<T>();
    });
  }
}

void conv_transpose(const Machine& machine, Call& call) {
  const ConvolutionArguments a = read_convolution_arguments(call, true);
  const View result = call.output(a.x.type, a.result_shape);
  if (result.size() == 0) return;
  with_compute_type(result.type, [&]<class T>(T) { convolve_transposed<T>(machine, a, result); });
}

constexpr NamedOp kConvolutionOps[] = {{"conv", conv}, {"conv_transpose", conv_transpose}};

}  // namespace

std::span<const NamedOp> convolution_ops() { return kConvolutionOps; }

}  // namespace opconform::impl::cpu
