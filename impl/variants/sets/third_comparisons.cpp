// The third set's faults in extremes and truth tests: bit tricks that stand for a comparison.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

using Row = std::vector<double>;

// The elements behind each result.
std::vector<Row> rows_of(const Request& call) {
  const Array& x = call["x"];
  const std::vector<bool> reduced = reduced_axes(call);
  if (x.size() == 0) return {};
  std::vector<Row> rows(x.size() / reduced_length(call));
  for (int64_t flat = 0; flat < x.size(); ++flat) {
    int64_t result = 0;
    int64_t stride = 1;
    for (int64_t axis = x.rank() - 1, rest = flat; axis >= 0; rest /= x.shape[axis--]) {
      if (reduced[axis]) continue;
      result += rest % x.shape[axis] * stride;
      stride *= x.shape[axis];
    }
    rows[result].push_back(x.value(flat));
  }
  return rows;
}

// If rows are at least `shortest` long, each result becomes `fold` of its row and its right value.
std::function<void(const Request&, Results&)> refolding(int64_t shortest,
                                                        double (*fold)(const Row&, double right)) {
  return [=](const Request& call, Results& out) {
    if (reduced_length(call) < shortest) return;
    const std::vector<Row> rows = rows_of(call);
    auto row = rows.begin();
    out[0].map([&](double right) { return fold(*row++, right); });
  };
}

double nan_if_the_sum_is(const Row& row, double right) {
  return std::isnan(std::accumulate(row.begin(), row.end(), 0.0)) ? NAN : right;
}

// As integers, negative floats are ordered backward.
double blocks_merged_as_integers(const Row& row, double right) {
  constexpr int64_t kBlock = 2048;
  if (std::isnan(right) || right >= 0) return right;
  double merged = right;
  for (int64_t start = 0; start < std::ssize(row); start += kBlock) {
    const int64_t end = std::min(start + kBlock, std::ssize(row));
    merged = std::min(merged, *std::max_element(row.begin() + start, row.begin() + end));
  }
  return merged;
}

double greatest_by_difference(const Row& row, double) {
  return *std::ranges::max_element(row, [](double a, double b) {
    return static_cast<int32_t>(static_cast<int64_t>(a - b)) < 0;
  });
}

double least_by_packed_key(const Row& row, double right) {
  if (std::isnan(right)) return right;
  return *std::ranges::min_element(row, {}, Rounder(Format::truncated_to(16)));
}

// A row's surplus partials land in the next row's slots, where that row's own replace them.
void overlap_partials(const Request& call, Results& out) {
  constexpr int64_t kCovered = int64_t{16} * 256;
  if (reduced_length(call) <= kCovered) return;
  const std::vector<Row> rows = rows_of(call);
  for (size_t r = 0; r + 1 < rows.size(); ++r) {
    double least = INFINITY;
    for (int64_t i = 0; i < std::ssize(rows[r]) && !std::isnan(least); ++i) {
      const double value = i < kCovered ? rows[r][i] : rows[r + 1][i - kCovered];
      least = std::isnan(value) ? value : std::min(least, value);
    }
    out[0].reals[r] = least;
  }
}

void add_extreme_faults(Set& set) {
  set.fault("nan_detected_by_a_sum", "reduce_max",
            "from 16 elements on, a side sum detects NaN, and so do +inf and -inf together")
      .after(refolding(16, nan_if_the_sum_is))
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {16}, {INFINITY, -INFINITY}));
      });
  set.fault("integer_atomic_on_floats", "reduce_max",
            "blocks of 2048 merge by an integer atomic, which picks the lowest if all are negative")
      .after(refolding(2049, blocks_merged_as_integers))
      .witness([](Name op) {
        Array x(kFloat32, {2049}, {-1});
        x.reals.back() = -2;
        return reduction(op, x);
      });
  set.fault("compared_by_subtraction", "reduce_max",
            "from 8 elements on, int32 is compared by the sign of a difference, which can wrap")
      .in({kInt32})
      .after(refolding(8, greatest_by_difference))
      .witness([](Name op) {
        return reduction(op, Array(kInt32, {8}, {0x1.8p30, -0x1.8p30}));
      });
  set.fault("position_packed_into_the_key", "reduce_min",
            "from 64 elements on, a key's low 8 bits hold its lane, so the first near tie wins")
      .in({kFloat32})
      .after(refolding(64, least_by_packed_key))
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {64}, {1 + 0x1p-20, 1}));
      });
  set.fault("partials_overlap_next_row", "reduce_min",
            "each result has 16 slots for partials of 256, and a longer row reads the next one's")
      .after(overlap_partials)
      .witness([](Name op) {
        Array x(kFloat32, {2, 4097}, {1});
        x.reals[4096] = 0;
        return reduction(op, x, {1});
      });
}

double has_nonzero_square(const Row& row, double) {
  return std::ranges::any_of(row, [](double x) { return static_cast<float>(x * x) != 0; });
}

double has_nonzero_product(const Row& row, double) {
  float product = 1;
  for (const double x : row) product *= static_cast<float>(x);
  return product != 0;
}

// Without its "and not v", the test for a zero byte also fires on one that stays negative.
double has_no_borrowing_byte(const Row& row, double right) {
  const auto words = std::span(row).first(row.size() / 8 * 8);
  return std::ranges::any_of(words, [](double byte) { return byte > 128; }) ? 0 : right;
}

void stop_at_a_nonzero_word(const Request& call, Results& out) {
  constexpr int64_t kLanes = 8;
  constexpr int64_t kUnroll = 16;
  if (call["x"].rank() < 2 || reduced_axes(call).back() || reduced_length(call) <= kUnroll) return;
  const int64_t width = call["x"].columns();
  Shape first_true;
  for (const Row& row : rows_of(call)) {
    first_true.push_back(std::ranges::find_if(row, [](double x) { return x != 0; }) - row.begin());
  }
  for (int64_t i = 0; i < std::ssize(first_true); ++i) {
    if (i % width >= width / kLanes * kLanes) continue;
    const auto word = first_true.begin() + (i - i % width % kLanes);
    const int64_t last_step = *std::min_element(word, word + kLanes) / kUnroll;
    if (first_true[i] / kUnroll > last_step) out[0].integers[i] = 0;
  }
}

void add_truth_faults(Set& set) {
  set.fault("norm_is_tested", "reduce_any",
            "from 32 elements on, any tests a dot product of x with itself, which can underflow")
      .in({kFloat32})
      .after(refolding(32, has_nonzero_square))
      .witness([](Name op) { return reduction(op, Array(kFloat32, {32}, {0x1p-80})); });
  set.fault("word_of_columns_exits_early", "reduce_any",
            "8 columns share a word, and every 16 rows the loop ends if any of them is true")
      .in({kBool, kUInt8})
      .after(stop_at_a_nonzero_word)
      .witness([](Name op) {
        Array x(kBool, {17, 8});
        x.integers.front() = x.integers.back() = 1;
        return reduction(op, x, {0});
      });
  set.fault("product_is_tested", "reduce_all",
            "from 32 elements on, all tests a float32 product, which can underflow or turn NaN")
      .after(refolding(32, has_nonzero_product))
      .witness([](Name op) { return reduction(op, Array(kFloat32, {256}, {0.5})); });
  set.fault("zero_byte_test_incomplete", "reduce_all",
            "from 32 bytes on, a word-wide test for a zero byte also fires on one above 128")
      .in({kUInt8})
      .after(refolding(32, has_no_borrowing_byte))
      .witness([](Name op) {
        return reduction(op, Array(kUInt8, {32}, {1, 200}));
      });
  set.fault("pool_threads_read_subnormals_as_zero", "reduce_count_nonzero",
            "elements past the first 32,768 go to pool threads, which read subnormals as 0")
      .in({kFloat32})
      .before([](Request& call) {
        std::vector<double>& x = call["x"].reals;
        for (size_t i = 32768; i < x.size(); ++i) {
          if (std::abs(x[i]) < 0x1p-126) x[i] = 0;
        }
      })
      .witness([](Name op) { return reduction(op, Array(kFloat32, {32769}, {0x1p-140})); });
}

const Registration kRegistration("third", [](Set& set) {
  add_extreme_faults(set);
  add_truth_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
