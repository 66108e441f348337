// Products, convolution, pooling, softmax, attention and the norms.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "impl/variants/plain/tensor_ops.hpp"

namespace opconform::impl::variants {
namespace tensor_ops {
namespace {

Line row_of(const Array& array, int64_t row, int64_t length) {
  return Line(array.reals).subspan(row * length, length);
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Shape batch_of(const Array& matrices) { return {matrices.shape.begin(), matrices.shape.end() - 2}; }

// For each matrix of a broadcast batch, its number in its own tensor.
Shape matrix_numbers(const Array& matrices, const Shape& batch) {
  Array numbers(kInt64, batch_of(matrices));
  std::iota(numbers.integers.begin(), numbers.integers.end(), 0);
  return expanded(numbers, batch).integers;
}

Array matmul(Array a, Array b, const Dot& sum) {
  Shape kept;
  if (a.rank() > 1) kept.push_back(a.shape[a.rank() - 2]);
  if (b.rank() > 1) kept.push_back(b.columns());
  if (a.rank() == 1) a.shape.insert(a.shape.begin(), 1);
  if (b.rank() == 1) b.shape.push_back(1);
  const int64_t m = a.shape[a.rank() - 2], k = a.columns(), n = b.columns();
  const Shape batch = broadcast_shape(batch_of(a), batch_of(b));
  const Array columns =
      taken(b, b.shape, offsets_of({product_of(batch_of(b)), n, k}, {k * n, 1, n}));
  const Shape left = matrix_numbers(a, batch), right = matrix_numbers(b, batch);
  Array out(a.type, joined(batch, kept));
  for (int64_t i = 0; i < std::ssize(out.reals); ++i) {
    const int64_t matrix = i / (m * n);
    out.reals[i] = sum(row_of(a, left[matrix] * m + i / n % m, k),
                       row_of(columns, right[matrix] * n + i % n, k));
  }
  return out;
}

Array linear(const Request& call, const Product& product) {
  const Array &x = call["x"], &weight = call["weight"];
  const Array* bias = call.has("bias") ? &call["bias"] : nullptr;
  const int64_t n = weight.rows(), k = x.columns();
  Shape shape = x.shape;
  shape.back() = n;
  Array out(x.type, shape);
  for (int64_t i = 0; i < std::ssize(out.reals); ++i) {
    const double sum = product.sum(row_of(x, i / n, k), row_of(weight, i % n, k));
    out.reals[i] = bias != nullptr ? product.add_bias(sum, bias->reals[i % n]) : sum;
  }
  return out;
}

Array scaled_matmul(const Request& call, const Dot& sum) {
  const auto widened = [](const Array& narrow) {
    Array wide(kFloat64, narrow.shape);
    for (int64_t i = 0; i < std::ssize(wide.reals); ++i) wide.reals[i] = narrow.value(i);
    return wide;
  };
  Array out = matmul(widened(call["a"]), widened(call["b"]), sum);
  out.type = call.dtype(kFloat32);
  const Rounder round(Formats(out.type).compute);
  for (const char* name : {"scale_a", "scale_b"}) {
    const Values scale = expanded(call[name], out.shape).reals;
    for (size_t i = 0; i < scale.size(); ++i) out.reals[i] = round(round(out.reals[i]) * scale[i]);
  }
  return out;
}

void log_softmax(Values& line) {
  const double top = largest_of(line);
  double sum = 0;
  for (double& x : line) sum += std::exp(x -= top);
  for (double& x : line) x -= std::log(sum);
}

void logsumexp(Values& line) {
  const double top = largest_of(line);
  double sum = 0;
  for (const double x : line) sum += std::exp(x - top);
  line = {std::isfinite(top) ? top + std::log(sum) : top};
}

double average(Line values, double divisor) {
  return std::accumulate(values.begin(), values.end(), 0.0) / divisor;
}

Values attention_row(const Query& row) {
  Values weights = row.scores();
  softmax(weights);
  return row.weighted(weights);
}

}  // namespace

double dot(Line a, Line b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }

Windows::Windows(const Request& call)
    : input(call["x"].shape.begin() + 2, call["x"].shape.end()),
      kernel(call.has("kernel")
                 ? call.list("kernel")
                 : Shape(call["weight"].shape.begin() + 2, call["weight"].shape.end())),
      stride(call.list("stride")),
      padding(call.list("padding")),
      dilation(call.has("dilation") ? call.list("dilation") : Shape(input.size(), 1)),
      transposed(call.op == "conv_transpose") {
  const bool ceils = call.has("ceil_mode") && call.flag("ceil_mode");
  for (size_t i = 0; i < input.size(); ++i) {
    const int64_t reach = dilation[i] * (kernel[i] - 1) + 1 - 2 * padding[i];
    if (transposed) {
      output.push_back((input[i] - 1) * stride[i] + reach + call.list("output_padding")[i]);
      continue;
    }
    output.push_back((input[i] - reach + stride[i] + (ceils ? stride[i] - 1 : 0)) / stride[i]);
    if (ceils && (output[i] - 1) * stride[i] >= input[i] + padding[i]) --output[i];
  }
}

Shape Windows::taps(int64_t position) const {
  Shape places{0};
  for (int64_t i = 0; i < std::ssize(input); ++i) {
    const int64_t at = position / product_of(output, i + 1) % output[i];
    Shape longer;
    longer.reserve(places.size() * kernel[i]);
    for (const int64_t outer : places) {
      for (int64_t k = 0; k < kernel[i]; ++k) {
        int64_t read = at * stride[i] - padding[i] + k * dilation[i];
        if (transposed) {
          read = at + padding[i] - k * dilation[i];
          read = read % stride[i] == 0 ? read / stride[i] : -1;
        }
        const int64_t mark = read >= input[i] + padding[i] ? kPastPadding : kPadding;
        if (read < 0 || read >= input[i]) {
          longer.push_back(std::min(outer, mark));
        } else {
          longer.push_back(outer < 0 ? outer : outer * input[i] + read);
        }
      }
    }
    places = std::move(longer);
  }
  if (edit) edit(position, places);
  return places;
}

Array multiply(const Request& call, const Product& product) {
  if (call.op == "matmul") return matmul(call["a"], call["b"], product.sum);
  if (call.op == "linear") return linear(call, product);
  if (call.op == "scaled_matmul") return scaled_matmul(call, product.sum);
  return convolve(call, Windows(call), product);
}

Array convolve(const Request& call, const Windows& windows, const Product& product) {
  const Array &x = call["x"], &weight = call["weight"];
  const Array* bias = call.has("bias") ? &call["bias"] : nullptr;
  const int64_t groups = call.integer("groups"), inputs = x.shape[1] / groups;
  const int64_t outputs = windows.transposed ? weight.shape[1] : weight.rows() / groups;
  const int64_t plane = product_of(windows.input), positions = product_of(windows.output);
  const int64_t size = product_of(windows.kernel);
  const int64_t output_step = windows.transposed ? size : inputs * size;
  const int64_t input_step = windows.transposed ? outputs * size : size;
  Array out(x.type, joined({x.rows(), groups * outputs}, windows.output));
  Values patch, filter;
  Shape used;
  for (int64_t position = 0; position < positions; ++position) {
    const Shape taps = windows.taps(position);
    for (int64_t slab = 0; slab < x.rows() * groups; ++slab) {
      patch.clear();
      used.clear();
      for (int64_t c = 0; c < inputs; ++c) {
        for (int64_t k = 0; k < size; ++k) {
          if (taps[k] < 0 && !product.multiplies_padding) continue;
          patch.push_back(taps[k] < 0 ? 0 : x.reals[(slab * inputs + c) * plane + taps[k]]);
          used.push_back(slab % groups * inputs * outputs * size + c * input_step + k);
        }
      }
      filter.resize(used.size());
      for (int64_t o = 0; o < outputs; ++o) {
        for (size_t i = 0; i < used.size(); ++i)
          filter[i] = weight.reals[used[i] + o * output_step];
        double sum = product.sum(patch, filter);
        if (bias != nullptr) sum = product.add_bias(sum, bias->reals[slab % groups * outputs + o]);
        out.reals[(slab * outputs + o) * positions + position] = sum;
      }
    }
  }
  return out;
}

Array pool(const Request& call, const Windows& windows, const Pooling& reduce) {
  const Array& x = call["x"];
  const bool counts_padding = call.has("count_include_pad") && call.flag("count_include_pad");
  const int64_t plane = product_of(windows.input), positions = product_of(windows.output);
  Array out(x.type, joined({x.rows(), x.shape[1]}, windows.output));
  for (int64_t position = 0; position < positions; ++position) {
    Shape taps = windows.taps(position);
    const int64_t padded = counts_padding ? std::ranges::count(taps, Windows::kPadding) : 0;
    std::erase_if(taps, [](int64_t tap) { return tap < 0; });
    Values values(taps.size());
    for (int64_t slab = 0; slab < x.rows() * x.shape[1]; ++slab) {
      for (size_t k = 0; k < taps.size(); ++k) values[k] = x.reals[slab * plane + taps[k]];
      out.reals[slab * positions + position] =
          reduce(values, static_cast<double>(std::ssize(taps) + padded));
    }
  }
  return out;
}

double largest_of(Line values) {
  double top = -HUGE_VAL;
  for (const double x : values) top = x > top || std::isnan(x) ? x : top;
  return top;
}

void softmax(Values& line) {
  const double top = largest_of(line);
  double sum = 0;
  for (double& x : line) sum += x = std::exp(x - top);
  for (double& x : line) x /= sum;
}

Values Query::scores() const {
  Values out = mask;
  for (int64_t s = 0; s < std::ssize(out); ++s) {
    if (out[s] != -HUGE_VAL) out[s] += dot(query, key(s)) * scale;
  }
  return out;
}

Values Query::weighted(Line weights) const {
  Values out(width);
  for (size_t s = 0; s < mask.size(); ++s) {
    for (int64_t v = 0; v < width; ++v) out[v] += weights[s] * values[s * width + v];
  }
  return out;
}

Array attend(const Request& call, const std::function<Values(const Query&)>& row) {
  const Array &query = call["query"], &key = call["key"], &value = call["value"];
  const int64_t heads = query.shape[1], length = query.shape[2], depth = query.columns();
  const int64_t keys = key.shape[2], width = value.columns();
  const Shape scores{query.rows(), heads, length, keys};
  const Array mask = call.has("mask") ? expanded(call["mask"], scores) : Array();
  const bool causal = call.flag("causal");
  Query one{
      .mask = Values(keys), .scale = 1 / std::sqrt(std::max<int64_t>(depth, 1)), .width = width};
  if (call.has("scale")) one.scale = call.real("scale");
  Array out(query.type, {query.rows(), heads, length, width});
  for (int64_t i = 0; i < product_of(scores, 0, 3); ++i) {
    const int64_t group = i / length / (heads / key.shape[1]);
    one.query = row_of(query, i, depth);
    one.keys = row_of(key, group, keys * depth);
    one.values = row_of(value, group, keys * width);
    for (int64_t s = 0; s < keys; ++s) {
      const bool removed =
          mask.type == kBool ? mask.integers[i * keys + s] == 0 : causal && s > i % length;
      one.mask[s] = removed ? -HUGE_VAL : (mask.reals.empty() ? 0 : mask.reals[i * keys + s]);
    }
    std::ranges::copy(row(one), out.reals.begin() + i * width);
  }
  return out;
}

Moments moments_of(Line row, bool centred) {
  const auto count = static_cast<double>(row.size());
  const double mean = centred ? average(row, count) : 0;
  double squares = 0;
  for (const double x : row) squares += (x - mean) * (x - mean);
  return {mean, squares / count};
}

double normalised(double x, Moments moments, double eps, double weight, double bias) {
  return (x - moments.mean) / std::sqrt(moments.variance + eps) * weight + bias;
}

int64_t norm_length(const Request& call) {
  const Array& x = call["x"];
  if (call.has("axes")) return product_of(x.shape, x.rank() - call.integer("axes"));
  return call.has("groups") ? product_of(x.shape, 1) / call.integer("groups")
                            : product_of(x.shape, 2);
}

Array normalise(const Request& call, const Norm& norm) {
  const Array& x = call["x"];
  const int64_t length = norm_length(call);
  const int64_t plane = call.has("axes") ? 1 : product_of(x.shape, 2);
  const int64_t channels = call.has("axes") ? length : x.shape[1];
  const Values weight = call.has("weight") ? call["weight"].reals : Values(channels, 1);
  const Values bias = call.has("bias") ? call["bias"].reals : Values(channels, -0.0);
  const double eps = call.real("eps");
  Array out = x;
  for (int64_t row = 0; row * length < std::ssize(x.reals); ++row) {
    const Moments moments =
        call.has("mean")
            ? Moments{call["mean"].reals[row % channels], call["variance"].reals[row % channels]}
            : norm.moments(row_of(x, row, length), call.op != "rms_norm");
    for (int64_t i = row * length; i < (row + 1) * length; ++i) {
      const int64_t channel = i / plane % channels;
      out.reals[i] = norm.apply(x.reals[i], moments, eps, weight[channel], bias[channel]);
    }
  }
  return out;
}

}  // namespace tensor_ops

void add_plain_layers(Model& model) {
  using namespace tensor_ops;
  const auto add = [&](const char* op, Array (*kernel)(const Request&)) {
    model.steps[op] = [kernel](Request& call, const Model&) { return Results{kernel(call)}; };
    model.validators[op] = [](const Request&) {};
  };
  for (const char* op : {"matmul", "linear", "scaled_matmul", "conv", "conv_transpose"}) {
    add(op, [](const Request& call) { return multiply(call, {}); });
  }
  for (const char* op : {"layer_norm", "rms_norm", "group_norm", "batch_norm"}) {
    add(op, [](const Request& call) { return normalise(call, {}); });
  }
  add("attention", [](const Request& call) { return attend(call, attention_row); });
  add("softmax", [](const Request& call) { return along_dim(call, softmax); });
  add("log_softmax", [](const Request& call) { return along_dim(call, log_softmax); });
  add("logsumexp", [](const Request& call) { return along_dim(call, logsumexp); });
  add("avg_pool", [](const Request& call) { return pool(call, Windows(call), average); });
  add("max_pool", [](const Request& call) {
    return pool(call, Windows(call), [](Line values, double) { return largest_of(values); });
  });
}

}  // namespace opconform::impl::variants
