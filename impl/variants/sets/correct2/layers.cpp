// Correct products, convolutions, softmax, attention and norms, written as real kernels are.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "impl/variants/sets/correct2/widths.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

template <class T>
constexpr T kLowest = -std::numeric_limits<T>::infinity();

template <class T>
double dot_in_lanes(Line a, Line b) {
  std::array<T, 8> lanes{};
  for (size_t i = 0; i < a.size(); ++i) lanes[i % 8] += T(a[i]) * T(b[i]);
  for (size_t half = 4; half > 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) lanes[i] += lanes[i + half];
  }
  return lanes[0];
}

template <class T>
double dot_in_splits(Line a, Line b) {
  const size_t split = (a.size() + 3) / 4;
  T total = 0;
  for (size_t start = 0; start < a.size(); start += split) {
    T part = 0;
    for (size_t i = start; i < std::min(start + split, a.size()); ++i) {
      part = std::fma(T(a[i]), T(b[i]), part);
    }
    total += part;
  }
  return total;
}

template <class T>
Array split_k(const Request& call) {
  return multiply(call, {dot_in_splits<T>, std::plus<T>()});
}

template <class T>
Array stored_before_bias(const Request& call) {
  const Rounder store(data_type(call));
  return multiply(call,
                  {dot_in_lanes<T>, [&](double sum, T bias) { return T(store(sum)) + bias; }});
}

template <class T>
Array im2col(const Request& call) {
  return multiply(call, {dot_in_splits<T>, std::plus<T>(), true});
}

// Winograd's F(m, 3): a tile is A((G filter) * (B input)), with each matrix applied on each axis.
using Matrix = std::vector<Values>;
struct Transforms {
  Matrix a, g, b;
};

const Transforms& transforms_of(int64_t tile) {
  static const Transforms two{{{1, 1, 1, 0}, {0, 1, -1, -1}},
                              {{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}},
                              {{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}}};
  static const Transforms four{
      {{1, 1, 1, 1, 1, 0}, {0, 1, -1, 2, -2, 0}, {0, 1, 1, 4, 4, 0}, {0, 1, -1, 8, -8, 1}},
      {{0.25, 0, 0},
       {-1. / 6, -1. / 6, -1. / 6},
       {-1. / 6, 1. / 6, -1. / 6},
       {1. / 24, 1. / 12, 1. / 6},
       {1. / 24, -1. / 12, 1. / 6},
       {0, 0, 1}},
      {{4, 0, -5, 0, 1, 0},
       {0, -4, -4, 1, 1, 0},
       {0, 4, -4, -1, 1, 0},
       {0, -2, -1, 2, 1, 0},
       {0, 2, -1, -2, 1, 0},
       {0, 4, 0, -5, 0, 1}}};
  return tile == 2 ? two : four;
}

// Each pass transforms the last axis and moves it to the front.
template <class T>
std::vector<T> transformed(std::vector<T> block, const Matrix& matrix, size_t rank) {
  const size_t width = matrix[0].size();
  for (size_t pass = 0; pass < rank; ++pass) {
    const size_t lines = block.size() / width;
    std::vector<T> next(matrix.size() * lines);
    for (size_t i = 0; i < next.size(); ++i) {
      const Values& row = matrix[i / lines];
      for (size_t k = 0; k < width; ++k) {
        if (row[k] != 0) next[i] += T(row[k]) * block[i % lines * width + k];
      }
    }
    block = std::move(next);
  }
  return block;
}

template <class T, int64_t kTile>
Array winograd(const Request& call) {
  const Windows windows(call);
  const size_t rank = windows.input.size();
  const Shape ones(rank, 1);
  if (rank > 2 || windows.kernel != Shape(rank, 3) || windows.stride != ones ||
      windows.dilation != ones) {
    return im2col<T>(call);
  }
  const Transforms& by = transforms_of(kTile);
  Windows reads = windows;
  reads.kernel.assign(rank, kTile + 2);
  reads.stride.assign(rank, kTile);
  for (int64_t& extent : reads.output) extent = (extent + kTile - 1) / kTile;
  Windows writes = reads;
  writes.input = windows.output;
  writes.kernel.assign(rank, kTile);
  writes.padding.assign(rank, 0);

  const Array &x = call["x"], &weight = call["weight"];
  const int64_t groups = call.integer("groups"), inputs = weight.shape[1];
  const int64_t outputs = weight.rows() / groups, size = product_of(windows.kernel);
  const int64_t plane = product_of(windows.input), positions = product_of(windows.output);
  const Values bias = call.has("bias") ? call["bias"].reals : Values(weight.rows());
  std::vector<std::vector<T>> filters, patches(inputs);
  for (auto filter = weight.reals.begin(); filter != weight.reals.end(); filter += size) {
    filters.push_back(transformed<T>({filter, filter + size}, by.g, rank));
  }
  Shape shape{x.rows(), weight.rows()};
  shape.insert(shape.end(), windows.output.begin(), windows.output.end());
  Array out(x.type, shape);
  for (int64_t tile = 0; tile < product_of(reads.output); ++tile) {
    const Shape from = reads.taps(tile), to = writes.taps(tile);
    for (int64_t slab = 0; slab < x.rows() * groups; ++slab) {
      for (int64_t c = 0; c < inputs; ++c) {
        std::vector<T> patch(from.size());
        for (size_t k = 0; k < from.size(); ++k) {
          if (from[k] >= 0) patch[k] = x.reals[(slab * inputs + c) * plane + from[k]];
        }
        patches[c] = transformed(std::move(patch), by.b, rank);
      }
      for (int64_t o = 0; o < outputs; ++o) {
        const int64_t channel = slab % groups * outputs + o;
        std::vector<T> sums(from.size());
        for (int64_t c = 0; c < inputs; ++c) {
          const std::vector<T>& filter = filters[channel * inputs + c];
          for (size_t k = 0; k < sums.size(); ++k) sums[k] += filter[k] * patches[c][k];
        }
        sums = transformed(std::move(sums), by.a, rank);
        for (size_t k = 0; k < to.size(); ++k) {
          if (to[k] < 0) continue;
          out.reals[(slab * outputs + o) * positions + to[k]] = sums[k] + T(bias[channel]);
        }
      }
    }
  }
  return out;
}

template <class T, bool kBase2>
T exponential(T x) {
  return kBase2 ? std::exp2(x * std::numbers::log2e_v<T>) : std::exp(x);
}

// One pass over tiles, with a running maximum.
template <class T, size_t kTile, bool kBase2>
Array running_softmax(const Request& call) {
  constexpr auto power = exponential<T, kBase2>;
  return along_dim(call, [&](Values& line) {
    T top = kLowest<T>, sum = 0;
    for (size_t start = 0; start < line.size(); start += kTile) {
      const Line tile = Line(line).subspan(start, std::min(kTile, line.size() - start));
      const T next = largest_of(std::array<double, 2>{top, largest_of(tile)});
      if (next == kLowest<T>) continue;
      sum *= power(top - next);
      for (const T x : tile) sum += power(x - next);
      top = next;
    }
    const T logarithm = kBase2 ? std::log2(sum) * std::numbers::ln2_v<T> : std::log(sum);
    if (call.op == "logsumexp") {
      line = {std::isfinite(top) ? top + logarithm : top};
    } else if (call.op == "softmax") {
      for (double& x : line) x = power(T(x) - top) * (1 / sum);
    } else {
      for (double& x : line) x = T(x) - top - logarithm;
    }
  });
}

template <class T>
Values scores_of(const Query& row, T on_query, T on_keys, T on_scores) {
  Values scores = row.mask;
  for (size_t s = 0; s < scores.size(); ++s) {
    if (scores[s] == kLowest<T>) continue;
    const Line key = row.key(s);
    T sum = 0;
    for (size_t e = 0; e < key.size(); ++e) {
      sum += (T(row.query[e]) * on_query) * (T(key[e]) * on_keys);
    }
    scores[s] = sum * on_scores + T(scores[s]);
  }
  return scores;
}

template <class T>
void add_value(const Query& row, size_t s, T weight, Values& out) {
  const Line value = row.values.subspan(s * out.size(), out.size());
  for (size_t v = 0; v < out.size(); ++v) out[v] = T(out[v]) + weight * T(value[v]);
}

template <class T>
Array flash_attention(const Request& call) {
  const Rounder store(data_type(call));
  return attend(call, [&](const Query& row) {
    const Values scores = scores_of<T>(row, 1, 1, row.scale);
    Values out(row.width);
    T top = kLowest<T>, sum = 0;
    for (size_t start = 0; start < scores.size(); start += 16) {
      const size_t end = std::min(start + 16, scores.size());
      const T next = largest_of(
          std::array<double, 2>{top, largest_of(Line(scores).subspan(start, end - start))});
      if (next == kLowest<T>) continue;
      const T shrink = exponential<T, true>(top - next);
      top = next;
      sum *= shrink;
      for (double& part : out) part = T(part) * shrink;
      for (size_t s = start; s < end; ++s) {
        const T weight = exponential<T, true>(T(scores[s]) - top);
        sum += weight;
        add_value<T>(row, s, store(weight), out);
      }
    }
    for (double& part : out) part = T(part) * (1 / sum);
    return out;
  });
}

template <class T, bool kOnBoth>
Array prescaled_attention(const Request& call) {
  const Rounder store(data_type(call));
  return attend(call, [&](const Query& row) {
    const T root = std::sqrt(T(row.scale));
    Values weights =
        kOnBoth ? scores_of<T>(row, root, root, 1) : scores_of<T>(row, row.scale, 1, 1);
    const T top = largest_of(weights);
    T sum = 0;
    for (double& weight : weights) sum += T(weight = std::exp(T(weight) - top));
    Values out(row.width);
    for (size_t s = 0; s < weights.size(); ++s) {
      add_value<T>(row, s, store(T(weights[s]) / sum), out);
    }
    return out;
  });
}

template <class T>
Moments in_two_passes(Line row, bool centred) {
  T mean = 0, squares = 0;
  if (centred) {
    for (const T x : row) mean += x;
    mean /= T(row.size());
  }
  for (const T x : row) squares = std::fma(x - mean, x - mean, squares);
  return {mean, squares / T(row.size())};
}

template <class T>
Moments in_one_pass(Line row, bool) {
  T sum = 0;
  for (const T x : row) sum += x;
  const T mean = sum / T(row.size());
  const T variance = T(dot_in_lanes<T>(row, row)) / T(row.size()) - mean * mean;
  return {mean, variance < 0 ? 0 : variance};
}

template <class T>
Moments by_welford(Line row, bool centred) {
  if (!centred) return {0, T(dot_in_lanes<T>(row, row)) / T(row.size())};
  struct Lane {
    T count, mean, squares;
  };
  std::array<Lane, 8> lanes{};
  for (size_t i = 0; i < row.size(); ++i) {
    Lane& lane = lanes[i % 8];
    const T delta = T(row[i]) - lane.mean;
    lane.mean += delta / ++lane.count;
    lane.squares += delta * (T(row[i]) - lane.mean);
  }
  for (size_t half = 4; half > 0; half /= 2) {
    for (size_t i = 0; i < half; ++i) {
      Lane &lane = lanes[i], &other = lanes[i + half];
      if (other.count == 0) continue;
      const T delta = other.mean - lane.mean, share = other.count / (lane.count + other.count);
      lane.squares += other.squares + delta * share * delta * lane.count;
      lane.mean += delta * share;
      lane.count += other.count;
    }
  }
  return {lanes[0].mean, lanes[0].squares / lanes[0].count};
}

template <class T, Moments (*kMoments)(Line, bool)>
Array stored_before_weight(const Request& call) {
  const Rounder store(data_type(call));
  return normalise(call, {kMoments, [&](T x, Moments of, T eps, T weight, T bias) {
                            const T unit = (x - T(of.mean)) * (1 / std::sqrt(T(of.variance) + eps));
                            return T(store(unit)) * weight + bias;
                          }});
}

template <class T>
Array folded_norm(const Request& call) {
  return normalise(call, {in_two_passes<T>, [](T x, Moments of, T eps, T weight, T bias) {
                            const T scale = 1 / std::sqrt(T(of.variance) + eps) * weight;
                            return std::fma(x, scale, bias - T(of.mean) * scale);
                          }});
}

void add_products(Set& set) {
  set.correct("split_k", "matmul linear scaled_matmul", "four chains of FMAs, summed at the end")
      .in({kFloat32, kFloat16, kBFloat16, kFloat64, kFloat8E4M3, kFloat8E5M2})
      .around(by_width(split_k<float>, split_k<double>));
  set.correct("stored_before_bias", "linear conv conv_transpose",
              "sums in eight lanes, and stores the product before it adds the bias")
      .in(kReals)
      .around(by_width(stored_before_bias<float>, stored_before_bias<double>));
  set.correct("im2col", "conv", "a matrix product of patches, which multiplies by the padding")
      .in(kReals)
      .around(by_width(im2col<float>, im2col<double>));
  set.correct("winograd_2", "conv", "F(2, 3) for 3-wide kernels of stride 1, on one or two axes")
      .in(kReals)
      .declares(R"("convolution": "winograd")")
      .around(by_width(winograd<float, 2>, winograd<double, 2>));
  set.correct("winograd_4", "conv", "F(4, 3) for 3-wide kernels of stride 1, on one or two axes")
      .in(kReals)
      .declares(R"("convolution": "winograd")")
      .around(by_width(winograd<float, 4>, winograd<double, 4>));
  set.correct("flushing_tf32_unit", "matmul conv", "cuts operands to tf32, and flushes subnormals")
      .in({kFloat32})
      .declares(R"("operands": "tf32", "subnormals": "flush")")
      .around([](Request& call, const Variant::Plain&) {
        Format tf32 = Format::truncated_to(11), single = Format::of(kFloat32);
        tf32.flushes = single.flushes = true;
        const Rounder cut(tf32), round(single);
        const auto sum = [&](Line a, Line b) {
          double total = 0;
          for (size_t i = 0; i < a.size(); ++i) total = round(total + round(cut(a[i]) * cut(b[i])));
          return total;
        };
        return Results{
            multiply(call, {sum, [&](double a, double b) { return round(a + round(b)); }})};
      });
  set.correct("saturating_half_sums", "linear cumsum", "a float16 accumulator that stops at 65504")
      .in({kFloat16})
      .declares(R"("accumulate": "storage", "overflow": "saturate")")
      .around([](Request& call, const Variant::Plain&) {
        Format half = Format::of(kFloat16);
        half.overflow = Format::Overflow::kSaturate;
        const auto add = [round = Rounder(half)](double a, double b) { return round(a + b); };
        const auto scan = [&](Values& line) {
          for (size_t i = 1; i < line.size(); ++i) line[i] = add(line[i - 1], line[i]);
        };
        const auto sum = [&](Line a, Line b) {
          double total = 0;
          for (size_t i = 0; i < a.size(); ++i) total = add(total, a[i] * b[i]);
          return total;
        };
        return Results{call.op == "cumsum" ? along_dim(call, scan) : multiply(call, {sum, add})};
      });
}

void add_rows(Set& set) {
  set.correct("online_softmax", "*softmax logsumexp", "rescales its sum at every element")
      .in(kReals)
      .around(by_width(running_softmax<float, 1, false>, running_softmax<double, 1, false>));
  set.correct("base_2_softmax", "*softmax logsumexp", "tiles of 32, with exp2 and log2")
      .in(kReals)
      .around(by_width(running_softmax<float, 32, true>, running_softmax<double, 32, true>));
  set.correct("flash_attention", "attention",
              "tiles of 16 keys in base 2, whose weights are stored before they are normalised")
      .in(kReals)
      .around(by_width(flash_attention<float>, flash_attention<double>));
  set.correct("scale_on_query", "attention", "scales the query, and stores the probabilities")
      .in(kReals)
      .around(by_width(prescaled_attention<float, false>, prescaled_attention<double, false>));
  set.correct("scale_on_both", "attention", "scales query and keys by the scale's square root")
      .in(kReals)
      .around(by_width(prescaled_attention<float, true>, prescaled_attention<double, true>));
  set.correct("welford_lanes", "*_norm",
              "merges eight lanes of Welford's update, and stores a value before its weight")
      .in(kReals)
      .around(by_width(stored_before_weight<float, by_welford<float>>,
                       stored_before_weight<double, by_welford<double>>));
  set.correct("one_pass_variance", "layer_norm group_norm",
              "the mean of squares less the squared mean, and at least 0")
      .in(kReals)
      .declares(R"("variance": "one_pass")")
      .around(by_width(stored_before_weight<float, in_one_pass<float>>,
                       stored_before_weight<double, in_one_pass<double>>));
  set.correct("folded_norm", "*_norm", "folds the moments, weight and bias into one FMA")
      .in(kReals)
      .around(by_width(folded_norm<float>, folded_norm<double>));
}

const Registration kRegistration("correct2", [](Set& set) {
  add_products(set);
  add_rows(set);
});

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
