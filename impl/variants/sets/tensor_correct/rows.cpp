// Correct softmax, attention and norms, written as real kernels are.
#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <numbers>

#include "impl/variants/sets/tensor_correct/widths.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

template <class T>
constexpr T kLowest = -std::numeric_limits<T>::infinity();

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

// A balanced tree, whose shape depends on nothing but the number of terms.
template <class T>
double dot_in_pairs(Line a, Line b) {
  if (a.size() <= 1) return a.empty() ? 0 : T(a[0]) * T(b[0]);
  const size_t half = a.size() / 2;
  return T(dot_in_pairs<T>(a.first(half), b)) +
         T(dot_in_pairs<T>(a.subspan(half), b.subspan(half)));
}

template <class T>
Moments in_pairs(Line row, bool centred) {
  const T count = row.size();
  const T mean = centred ? T(dot_in_pairs<T>(row, Values(row.size(), 1))) / count : 0;
  Values rest(row.begin(), row.end());
  for (double& x : rest) x = T(x) - mean;
  return {mean, T(dot_in_pairs<T>(rest, rest)) / count};
}

template <class T>
Array in_fixed_order(const Request& call) {
  if (call.op == "attention") return flash_attention<T>(call);
  if (call.op.ends_with("_norm")) return stored_before_weight<T, in_pairs<T>>(call);
  if (call.has("dim")) return running_softmax<T, 128, false>(call);
  return multiply(call, {dot_in_pairs<T>, std::plus<T>()});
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
  set.correct("batch_invariant", "matmul linear attention *softmax logsumexp *_norm",
              "trees and tiles whose order depends only on the length of a row")
      .in(kReals)
      .declares(R"("batch_invariant": true)")
      .around(by_width(in_fixed_order<float>, in_fixed_order<double>));
}

const Registration kRowsSet("tensor_correct", add_rows);

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
