// Matrix products and convolutions. Products and partial sums are float32, taken in index order.
// The sum is rounded to the element type, and a bias is then added as an op of its own.
#include <optional>

#include "impl/ipu_model/kernels.hpp"

namespace opconform::impl::ipu {
namespace {

using Values = std::vector<double>;

void accumulate(double& partial, double a, double b) {
  partial = FloatUnit::to_single(partial + FloatUnit::to_single(a * b));
}

// `bias` has as many elements as the result.
void finish(FloatUnit& unit, Values sums, const std::optional<View>& bias, const View& result) {
  for (double& sum : sums) sum = unit.round(sum);
  if (bias) {
    const Values added = load(*bias);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = unit.round(sums[i] + added[i]);
  }
  result.assign(sums);
}

struct Link {
  int64_t input, output;
};

// The positions of one input channel and one output channel that a tap joins. Padding is skipped.
std::vector<Link> links_of(const Window& window, int64_t tap, bool transposed) {
  std::vector<Link> links{{0, 0}};
  int64_t later_taps = window.product(&WindowAxis::kernel);
  for (const WindowAxis& axis : window) {
    later_taps /= axis.kernel;
    std::vector<Link> longer;
    for (const Link link : links) {
      for (int64_t i = 0; i < (transposed ? axis.input : axis.output); ++i) {
        const int64_t j = axis.reach(i, tap / later_taps % axis.kernel);
        if (j < 0 || j >= (transposed ? axis.output : axis.input)) continue;
        longer.push_back({link.input * axis.input + (transposed ? i : j),
                          link.output * axis.output + (transposed ? j : i)});
      }
    }
    links = std::move(longer);
  }
  return links;
}

}  // namespace

void multiply(const Flags& flags, Call& call, const ProductArguments& a) {
  FloatUnit unit(flags, a.a.type);
  const View result = call.output(a.a.type, a.result_shape);
  if (result.size() == 0) return;
  const int64_t rows = a.a.shape[a.a.rank() - 2];
  const int64_t depth = a.a.shape.back();
  const int64_t columns = a.b.shape.back();
  const Values left = load(a.a);
  const Values right = load(a.b);
  Values sums(result.size());
  for (int64_t row = 0; row < result.size() / columns; ++row) {
    for (int64_t k = 0; k < depth; ++k) {
      const double* line = &right[(row / rows * depth + k) * columns];
      for (int64_t j = 0; j < columns; ++j) {
        accumulate(sums[row * columns + j], left[row * depth + k], line[j]);
      }
    }
  }
  finish(unit, std::move(sums), a.bias, result);
}

void convolve(const Flags& flags, Call& call, bool transposed) {
  ConvolutionArguments a = read_convolution_arguments(call, transposed);
  FloatUnit unit(flags, a.x.type);
  const View result = call.output(a.x.type, a.result_shape);
  if (result.size() == 0) return;
  const int64_t taps = a.window.product(&WindowAxis::kernel);
  const int64_t inputs = a.window.product(&WindowAxis::input);
  const int64_t outputs = a.window.product(&WindowAxis::output);
  const Values x = load(a.x);
  const Values weight = load(a.weight);
  Values sums(result.size());
  for (int64_t tap = 0; tap < taps; ++tap) {
    const std::vector<Link> links = links_of(a.window, tap, transposed);
    for (int64_t plane = 0; plane < result.size() / outputs; ++plane) {
      const int64_t image_and_group = plane / a.group_outputs;
      const int64_t group = image_and_group % a.groups;
      const int64_t o = plane % a.group_outputs;
      for (int64_t c = 0; c < a.group_inputs; ++c) {
        const int64_t filter = transposed ? (group * a.group_inputs + c) * a.group_outputs + o
                                          : (group * a.group_outputs + o) * a.group_inputs + c;
        const int64_t source = (image_and_group * a.group_inputs + c) * inputs;
        for (const Link link : links) {
          accumulate(sums[plane * outputs + link.output], x[source + link.input],
                     weight[filter * taps + tap]);
        }
      }
    }
  }
  if (a.bias) {
    a.bias->shape = {a.x.shape[0], a.bias->shape[0], outputs};
    a.bias->strides = {0, a.bias->strides[0], 0};
  }
  finish(unit, std::move(sums), a.bias, result);
}

}  // namespace opconform::impl::ipu
