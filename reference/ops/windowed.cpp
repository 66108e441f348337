// Convolutions and poolings.
#include <algorithm>

#include "reference/enclosure/range.hpp"
#include "reference/errors.hpp"
#include "reference/ops/ops.hpp"

namespace opconform::ops {
namespace {

using namespace input;

bool takes(const Call& call, std::string_view name) {
  return std::ranges::count(call.args, name, &Argument::name) > 0;
}

// A call's windows, and its shapes. Throws InvalidInput.
struct Geometry {
  explicit Geometry(const Call& call) : x(call.tensor("x")), result{x.extent(0), x.extent(1)} {
    const size_t rank = x.rank() - 2;
    require_valid(rank >= 1 && rank <= 3, "x must have 1 to 3 spatial axes");
    const auto list = [&](const char* name, int64_t otherwise) {
      const IntList entries =
          takes(call, name) ? call.get<IntList>(name) : IntList(rank, otherwise);
      require_valid(entries.size() == rank, "{} must have an entry for each of {} spatial axes",
                    name, rank);
      return entries;
    };
    IntList kernel = list("kernel", 1);
    if (takes(call, "weight")) {
      const Shape& weight = call.tensor("weight").shape();
      require_valid(weight.size() == rank + 2, "weight must have the rank of x");
      kernel.assign(weight.begin() + 2, weight.end());
    }
    const bool rounds_up = takes(call, "ceil_mode") && call.get<bool>("ceil_mode");
    for (size_t i = 0; i < rank; ++i) {
      Window window{
          x.extent(i + 2),        kernel[i], list("stride", 1)[i],         list("padding", 0)[i],
          list("dilation", 1)[i], 0,         takes(call, "output_padding")};
      require_specified(window.input > 0 && window.kernel > 0 && x.extent(1) > 0,
                        "an axis other than the batch is empty");
      window.output = window.is_transposed ? spread_extent(window, list("output_padding", 0)[i])
                                           : fitting_extent(window, rounds_up);
      result.push_back(windows.emplace_back(window).output);
    }
    outputs = element_count({result.begin() + 2, result.end()});
    taps = element_count(kernel);
    inputs = element_count({x.shape().begin() + 2, x.shape().end()});
  }

  static int64_t fitting_extent(const Window& window, bool rounds_up) {
    const int64_t room =
        window.input + 2 * window.padding - window.reach() + (rounds_up ? window.stride - 1 : 0);
    require_valid(room >= 0, "the window is larger than the padded input");
    const int64_t count = room / window.stride + 1;
    // The last window must start within the input, or the padding before it.
    return rounds_up && (count - 1) * window.stride >= window.input + window.padding ? count - 1
                                                                                     : count;
  }

  static int64_t spread_extent(const Window& window, int64_t extra) {
    require_valid(extra < std::max(window.stride, window.dilation),
                  "output_padding must be below the stride or the dilation");
    const int64_t count =
        (window.input - 1) * window.stride - 2 * window.padding + window.reach() + extra;
    require_specified(count > 0, "the padding leaves no result");
    return count;
  }

  // x as [N * C, inputs + 1], with `outside` in the last column.
  Tensor padded(double outside) const {
    Positions columns = first_positions(inputs);
    columns.push_back(kOutside);
    const int64_t rows = x.extent(0) * x.extent(1);
    return gathered(x.reshaped({rows, inputs}), {first_positions(rows), columns}, outside);
  }

  // 'X' is the column of `padded` that tap k of output p reads.
  IndexMap map() const {
    Positions positions = window_positions(windows);
    std::ranges::replace(positions, kOutside, inputs);
    return {'X', "pk", index_tensor({outputs, taps}, positions)};
  }

  const Tensor& x;
  std::vector<Window> windows;
  Shape result;  // with the channels of x
  int64_t inputs;
  int64_t outputs;
  int64_t taps;
};

int64_t channels_out(const Call& call) {
  const Tensor& weight = call.tensor("weight");
  return takes(call, "output_padding") ? weight.extent(1) * call.get<int64_t>("groups")
                                       : weight.extent(0);
}

void require_convolution(const Call& call, const Extents& extents, DType) {
  const Geometry geometry(call);
  const int64_t groups = call.get<int64_t>("groups");
  const int64_t out = channels_out(call);
  require_specified(out > 0, "there are no output channels");
  require_valid(extents.at('C') % groups == 0 && out % groups == 0,
                "groups does not divide the channels");
  require_valid(
      takes(call, "output_padding") || call.tensor("weight").extent(1) * groups == extents.at('C'),
      "weight does not have the channels of one group of x");
  require_valid(!call.has("bias") || call.tensor("bias").size() == out,
                "bias must have {} elements", out);
  const int64_t terms = extents.at('C') / groups * geometry.taps;
  require_within_limits({extents.at('N'), out, geometry.outputs}, static_cast<double>(terms));
  require_within_limits({geometry.outputs, geometry.taps});
}

// Winograd's F(2, 3) to F(6, 3) mix all of a tile and all of a filter in each product. See
// docs/method/function-bounds.md.
Enclosure with_winograd(const Evaluator& in, const Enclosure& direct, const Geometry& geometry,
                        const Enclosure& x, const Enclosure& weight) {
  constexpr Wide kGainOfAxis = 40;
  constexpr int kRoundingsOfAxis = 16;
  const auto axes = std::ranges::count_if(geometry.windows, [](const Window& w) {
    return w.kernel == 3 && w.stride == 1 && w.dilation == 1;
  });
  if (!in.keys().winograd || !in.has_doubts() || axes == 0) return direct;
  const Shape& shape = direct.shape();
  const int64_t channels = x.shape()[2];
  const auto over_last = [](const Enclosure& all, auto merge) {
    std::vector<Wide> merged(all.size() / all.shape().back());
    for_each_centre<double>(all, [&](int64_t flat, double value) {
      merge(merged[flat / all.shape().back()], std::isnan(value) ? HUGE_VALL : std::abs(value));
    });
    return merged;
  };
  const std::vector<Wide> peaks =
      over_last(x, [](Wide& most, Wide value) { most = std::max(most, value); });
  const std::vector<Wide> norms = over_last(weight, [](Wide& sum, Wide value) { sum += value; });
  const Arithmetic arithmetic = in.arithmetic(x.dtype());
  const Wide gain = std::pow(kGainOfAxis, axes);
  const Wide relative =
      compound(growth(std::max(arithmetic.add.unit, arithmetic.compute.unit),
                      channels * geometry.taps / std::pow(3, axes) + kRoundingsOfAxis * axes),
               arithmetic.multiply.unit);
  std::vector<Doubt> doubts = direct.doubts();
  doubts.resize(direct.size());
  const std::vector<Wide> centres = direct.centres<Wide>();
  for (int64_t row = 0; row < direct.size() / shape[3]; ++row) {
    Wide magnitude = 0;
    Wide peak = 0;
    for (int64_t i = 0; i < channels; ++i) {
      const Wide of_x = peaks[row / shape[2] * channels + i];
      const Wide of_weight = norms[row % (shape[1] * shape[2]) * channels + i];
      magnitude += of_x * of_weight;
      peak += std::max<Wide>(of_x, 1) * std::max<Wide>(of_weight, 1);
    }
    const Wide amplified = peak * std::pow(10 * kGainOfAxis, axes);
    for (int64_t flat = row * shape[3]; flat < (row + 1) * shape[3]; ++flat) {
      Doubt& doubt = doubts[flat];
      if (!(gain * peak * (1 + relative) < arithmetic.multiply.largest)) {
        doubt.also = kAnything;
      } else if (std::isfinite(centres[flat])) {
        // A bias is rounded with each addition.
        doubt.radius += relative * (gain * magnitude + std::abs(centres[flat])) +
                        amplified * kRoundingsOfAxis * arithmetic.multiply.underflow;
        doubt.slack = doubt.slack || (magnitude > 0 && doubt.radius >= magnitude);
      }
    }
  }
  return direct.with(direct.dtype(), std::move(doubts));
}

// Padding is a factor of zero, so beside an infinite weight it may give NaN or be skipped.
Results convolve(Evaluator& in, const Call& call, DType) {
  const Geometry geometry(call);
  const bool is_transposed = geometry.windows[0].is_transposed;
  const int64_t g = call.get<int64_t>("groups");
  const int64_t i = geometry.x.extent(1) / g;
  const int64_t o = channels_out(call) / g;
  const Enclosure x =
      Enclosure(geometry.padded(0)).reshaped({geometry.x.extent(0), g, i, geometry.inputs + 1});
  const Enclosure weight =
      Enclosure(call.tensor("weight"))
          .reshaped({g, is_transposed ? i : o, is_transposed ? o : i, geometry.taps});
  const Product product{is_transposed ? "ngiX,giok->ngop" : "ngiX,goik->ngop", {x, weight}};
  const Enclosure sums = biased(in, {x.shape()[0], g, o, geometry.outputs}, product,
                                {geometry.map()}, "go", optional_tensor(call, "bias", {g, o}));
  Shape shape = geometry.result;
  shape[1] = g * o;
  return {(is_transposed ? sums : with_winograd(in, sums, geometry, x, weight)).reshaped(shape)};
}

void require_pooling(const Call& call, const Extents&, DType) {
  const Geometry geometry(call);
  require_within_limits(
      {geometry.x.extent(0) + 1, geometry.x.extent(1), geometry.outputs, geometry.taps});
  for (const Window& window : geometry.windows) {
    require_specified(window.padding <= window.kernel / 2, "the padding is above half the kernel");
    require_specified(
        takes(call, "dilation") || geometry.windows.size() < 3 || window.input >= window.kernel,
        "a 3-d average is over an input smaller than its kernel");
    for (int64_t position = 0; position < window.output; ++position) {
      int64_t tap = 0;
      while (tap < window.kernel && window.source(position, tap) == kOutside) ++tap;
      require_specified(tap < window.kernel, "a window holds only padding");
    }
  }
}

Results max_pool(Evaluator& in, const Call& call, DType) {
  const Geometry geometry(call);
  const int64_t rows = geometry.x.extent(0) * geometry.x.extent(1);
  const Tensor windows =
      gathered(geometry.x.reshaped({rows, geometry.inputs}),
               {first_positions(rows), window_positions(geometry.windows)}, -HUGE_VAL);
  return {in.max(windows, Grouping({rows * geometry.outputs, geometry.taps}, {false, true}))
              .reshaped(geometry.result)};
}

// 1 over each window's count. Each axis may be averaged by a division of its own.
Enclosure shares_of(const Evaluator& in, const Geometry& geometry, bool counts_padding) {
  std::vector<Wide> counts{1};
  for (const Window& window : geometry.windows) {
    std::vector<Wide> longer;
    const int64_t margin = counts_padding ? window.padding : 0;
    for (const Wide outer : counts) {
      for (int64_t position = 0; position < window.output; ++position) {
        const int64_t start = position * window.stride - window.padding;
        longer.push_back(outer * (std::min(start + window.kernel, window.input + margin) -
                                  std::max(start, -margin)));
      }
    }
    counts = std::move(longer);
  }
  const Calculator calculator(in, geometry.x.dtype(), true);
  const Wide relative = growth(calculator.relative_error(Function::kDiv) + calculator.step.unit,
                               geometry.windows.size());
  Elements shares(geometry.x.dtype(), {geometry.outputs});
  for (const Wide count : counts) {
    const Wide radius =
        in.has_doubts() && count > 1 ? relative / count + calculator.step.underflow : 0;
    shares.add(
        {{.radius = radius, .also = count > calculator.step.largest ? kAnything : 0}, 1 / count});
  }
  return std::move(shares).enclosure();
}

Results avg_pool(Evaluator& in, const Call& call, DType) {
  const Geometry geometry(call);
  const Product product{
      "rX,p->rp",
      {geometry.padded(0), shares_of(in, geometry, call.get<bool>("count_include_pad"))}};
  return {in.contract({geometry.x.extent(0) * geometry.x.extent(1), geometry.outputs}, {product},
                      {geometry.map()})
              .reshaped(geometry.result)};
}

int64_t taps_of(const Call& call, const Extents&) {
  const Shape& weight = call.tensor("weight").shape();
  return weight.size() < 2 ? 1 : element_count({weight.begin() + 2, weight.end()});
}

}  // namespace

Signatures windowed() {
  const auto entries = [](const char* name, double least) {
    return shaping(name, Role::kWindow).within(least, kMaxElements);
  };
  const Input x = data("x", "NC*");
  const Input bias = data("bias", "O").or_none();
  const Input kernel = entries("kernel", 1);
  const Input stride = entries("stride", 1);
  const Input padding = entries("padding", 0);
  const Input dilation = entries("dilation", 1);
  const Input groups = shaping("groups", Role::kGroups).within(1, kMaxElements);
  const auto convolution = [](std::string name, std::vector<Input> inputs) {
    return Signature{.name = std::move(name),
                     .inputs = std::move(inputs),
                     .outputs = {{"out", "NO?"}},
                     .dtypes = real_dtypes(),
                     .fold = Fold::kProducts,
                     .summed = "CT",
                     .minor = "N",
                     .derived = {{'T', "the taps of a filter", taps_of}},
                     .require = require_convolution,
                     .formula = convolve,
                     .rows = "N"};
  };
  const auto pooling = [](std::string name, std::vector<Input> inputs, Formula formula) {
    return Signature{.name = std::move(name),
                     .inputs = std::move(inputs),
                     .outputs = {{"out", "NC?"}},
                     .dtypes = real_dtypes(),
                     .fold = Fold::kElements,
                     .minor = "N",
                     .require = require_pooling,
                     .formula = std::move(formula)};
  };
  return {convolution("conv", {x, data("weight", "O.?"), bias, stride, padding, dilation, groups}),
          convolution("conv_transpose", {x, data("weight", "C.?"), bias, stride, padding,
                                         entries("output_padding", 0), dilation, groups}),
          pooling("max_pool", {x, kernel, stride, padding, dilation, flag("ceil_mode")}, max_pool),
          pooling("avg_pool",
                  {x, kernel, stride, padding, flag("ceil_mode"), flag("count_include_pad")},
                  avg_pool)};
}

}  // namespace opconform::ops
