// Faults in telling zero from the rest.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/reductions.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kTruths = "reduce_any reduce_all reduce_count_nonzero";

void add_truth_faults(Set& set) {
  set.fault("only_positive_is_true", kTruths, "the test is x > 0")
      .before(reads_as([](double x) { return x > 0 ? 1.0 : 0.0; }))
      .witness([](Name op) { return of(op, {-1}); });
  set.fault("negative_zero_is_true", kTruths, "the bits are compared with zero")
      .before(reads_as([](double x) { return std::signbit(x) ? 1 : x; }))
      .witness([](Name op) { return of(op, {-0.0}); });
  set.fault("subnormal_is_false", kTruths, "the comparison flushes float32 subnormals")
      .in({kFloat32})
      .before(reads_as([](double x) { return std::abs(x) < 0x1p-126 ? 0 : x; }))
      .witness([](Name op) { return of(op, {0x1p-140}); });
  set.fault("low_word_decides", kTruths, "an int64 is narrowed to 32 bits before the test")
      .in({kInt64})
      .before(
          [](Request& call) { call["x"].map_integers([](int64_t x) { return x & 0xffffffff; }); })
      .witness([](Name op) { return of_integers(op, {int64_t{1} << 32}); });
  set.fault("absolute_value_wraps", "reduce_any",
            "max |x| is tested, and |least int32| is negative")
      .in({kInt32})
      .before(reads_as([](double x) { return x == INT32_MIN ? 0 : x; }))
      .witness([](Name op) {
        return of_integers(op, {INT32_MIN, 0}, kInt32);
      });
  const auto by_sum = [](Request& call, const Variant::Plain&) {
    call.op = "reduce_sum";
    Results out = Model().run(call);
    return out;
  };
  set.fault("sum_is_tested", "reduce_any", "any is a sum that is not zero, so values can cancel")
      .around(by_sum)
      .after([](const Request&, Results& out) { out[0] = converted(out[0], kBool); })
      .witness([](Name op) {
        return of(op, {1, -1});
      });
  set.fault("trues_counted_in_a_byte", "reduce_any", "trues are summed in 8 bits")
      .in({kBool})
      .around(by_sum)
      .after([](const Request&, Results& out) {
        out[0].map_integers([](int64_t trues) { return trues % 256 != 0; });
        out[0].type = kBool;
      })
      .witness([](Name op) { return of(op, {1}, kBool, 256); });
  set.fault("bytes_are_summed", "reduce_count_nonzero", "a uint8 is taken to be 0 or 1")
      .in({kUInt8})
      .around(by_sum)
      .witness([](Name op) {
        return of(op, {0, 2, 0, 3}, kUInt8);
      });
  set.fault("padding_lanes_enter", "reduce_all",
            "past 32 elements, a partial tile is padded with false")
      .in({kBool, kFloat32})
      .after([](const Request& call, Results& out) {
        const int64_t length = reduced_length(call);
        if (length > 32 && length % 32 != 0) std::ranges::fill(out[0].integers, 0);
      })
      .witness([](Name op) { return of(op, {1}, kBool, 33); });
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

void add_truth_vector_faults(Set& set) {
  set.fault("bytes_joined_bitwise", "reduce_all",
            "from 64 adjacent bytes on, they are joined by a bitwise and, so 1 and 2 give false")
      .in({kUInt8})
      .before(each_long_row(64,
                            [](std::span<int64_t> row) {
                              row[0] = std::reduce(row.begin(), row.end(), row[0], std::bit_and());
                            }))
      .witness([](Name op) {
        return reduction(op, Array(kUInt8, {64}, {1, 2}));
      });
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

const Registration kTruthsSet("comparison", [](Set& set) {
  add_truth_faults(set);
  add_truth_vector_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
