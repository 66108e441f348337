// Correct matrix products and convolutions, written as real kernels are.
#include <algorithm>
#include <cmath>

#include "impl/variants/sets/tensor_correct/widths.hpp"

namespace opconform::impl::variants::tensor_ops {
namespace {

template <class T, size_t kSplits = 4>
double dot_in_splits(Line a, Line b) {
  const size_t split = (a.size() + kSplits - 1) / kSplits;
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

// Few rows need more splits to fill a device, so this is not batch invariant.
template <class T>
Array split_k(const Request& call) {
  const Array& rows = call[call.has("x") ? "x" : "a"];
  const bool are_few = rows.size() <= 4 * rows.columns();
  return multiply(call, {are_few ? dot_in_splits<T, 16> : dot_in_splits<T, 3>, std::plus<T>()});
}

// A float8 matrix unit cuts 32 products and the running sum to the 14 bits of the largest.
double dot_in_14_bits(Line a, Line b) {
  const Format format = Format::truncated_to(14);
  const Rounder cut(format);
  double total = 0;
  for (size_t start = 0; start < a.size(); start += 32) {
    Values terms{total};
    for (size_t i = start; i < std::min(start + 32, a.size()); ++i) terms.push_back(a[i] * b[i]);
    double step = 0;
    for (const double term : terms) {
      if (std::isfinite(term)) step = std::max(step, format.spacing(term));
    }
    total = 0;
    for (const double term : terms)
      total += std::isfinite(term) ? term - std::fmod(term, step) : term;
    total = cut(total);
  }
  return total;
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

// Winograd's F(2, 3): a tile is A((G filter) * (B input)), with each matrix applied on each axis.
using Matrix = std::vector<Values>;
constexpr int64_t kTile = 2;
const Matrix kA{{1, 1, 1, 0}, {0, 1, -1, -1}};
const Matrix kG{{1, 0, 0}, {0.5, 0.5, 0.5}, {0.5, -0.5, 0.5}, {0, 0, 1}};
const Matrix kB{{1, 0, -1, 0}, {0, 1, 1, 0}, {0, -1, 1, 0}, {0, 1, 0, -1}};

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

template <class T>
Array winograd(const Request& call) {
  const Windows windows(call);
  const size_t rank = windows.input.size();
  const Shape ones(rank, 1);
  if (rank > 2 || windows.kernel != Shape(rank, 3) || windows.stride != ones ||
      windows.dilation != ones) {
    return im2col<T>(call);
  }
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
    filters.push_back(transformed<T>({filter, filter + size}, kG, rank));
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
        patches[c] = transformed(std::move(patch), kB, rank);
      }
      for (int64_t o = 0; o < outputs; ++o) {
        const int64_t channel = slab % groups * outputs + o;
        std::vector<T> sums(from.size());
        for (int64_t c = 0; c < inputs; ++c) {
          const std::vector<T>& filter = filters[channel * inputs + c];
          for (size_t k = 0; k < sums.size(); ++k) sums[k] += filter[k] * patches[c][k];
        }
        sums = transformed(std::move(sums), kA, rank);
        for (size_t k = 0; k < to.size(); ++k) {
          if (to[k] < 0) continue;
          out.reals[(slab * outputs + o) * positions + to[k]] = sums[k] + T(bias[channel]);
        }
      }
    }
  }
  return out;
}

void add_products(Set& set) {
  set.correct("split_k", "matmul linear scaled_matmul",
              "chains of FMAs, summed at the end: 16 for up to 4 rows, and otherwise 3")
      .in({kFloat32, kFloat16, kBFloat16, kFloat64, kFloat8E4M3, kFloat8E5M2})
      .around(by_width(split_k<float>, split_k<double>));
  set.correct("float8_unit", "scaled_matmul", "aligns each 32 products to 14 bits, and truncates")
      .in({kFloat8E4M3, kFloat8E5M2})
      .declares(R"("float8_sums": "14_bits")")
      .around([](Request& call, const Variant::Plain&) {
        return Results{multiply(call, {dot_in_14_bits})};
      });
  set.correct("stored_before_bias", "linear conv conv_transpose",
              "sums in eight lanes, and stores the product before it adds the bias")
      .in(kReals)
      .around(by_width(stored_before_bias<float>, stored_before_bias<double>));
  set.correct("im2col", "conv", "a matrix product of patches, which multiplies by the padding")
      .in(kReals)
      .around(by_width(im2col<float>, im2col<double>));
  set.correct("winograd", "conv", "F(2, 3) for 3-wide kernels of stride 1, on one or two axes")
      .in(kReals)
      .declares(R"("convolution": "winograd")")
      .around(by_width(winograd<float>, winograd<double>));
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

const Registration kProductsSet("tensor_correct", add_products);

}  // namespace
}  // namespace opconform::impl::variants::tensor_ops
