// The second set's reduction faults: vector tricks, early exits and paths chosen by shape.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

// The elements behind each result if they are adjacent in x, and otherwise 0.
int64_t dense_row_length(const Request& call) {
  const std::vector<bool> reduced = reduced_axes(call);
  return std::is_sorted(reduced.begin(), reduced.end()) ? reduced_length(call) : 0;
}

// Edits each dense row of an integer x, if rows are at least `shortest` long.
std::function<void(Request&)> each_long_row(int64_t shortest, void (*edit)(std::span<int64_t>)) {
  return [=](Request& call) {
    const int64_t length = dense_row_length(call);
    if (length < shortest) return;
    const std::span<int64_t> all(call["x"].integers);
    for (size_t start = 0; start < all.size(); start += length) edit(all.subspan(start, length));
  };
}

// Another reduction over the call's own axes, done right.
Array plainly_reduced(Name op, Request call) {
  static const Model plain;
  call.op = op;
  return plain.run(call.erase("dtype"))[0];
}

// The extents of the runs of reduced axes, once axes of extent 1 are gone.
Shape reduced_groups(const Request& call) {
  const std::vector<bool> reduced = reduced_axes(call);
  Shape groups;
  bool in_group = false;
  for (size_t axis = 0; axis < reduced.size(); ++axis) {
    const int64_t extent = call["x"].shape[axis];
    if (extent == 1) continue;
    if (reduced[axis] && !in_group) groups.push_back(1);
    if (reduced[axis]) groups.back() *= extent;
    in_group = reduced[axis];
  }
  return groups;
}

void write_in_memory_order(const Request& call, Plan& plan) {
  const Array& x = call["x"];
  if (x.strides.empty() || x.size() == 0 || std::ranges::count(x.strides, 0) > 0) return;
  std::ranges::stable_sort(plan.starts, {}, [&](int64_t flat) {
    int64_t address = 0;
    for (int64_t axis = x.rank() - 1; axis >= 0; flat /= x.shape[axis--]) {
      address += flat % x.shape[axis] * std::abs(x.strides[axis]);
    }
    return address;
  });
}

void add_layout_faults(Set& set) {
  set.fault("two_reduced_loops", "reduce_sum",
            "adjacent axes are merged, and the kernel has loops for two reduced groups of three")
      .plan([](const Request& call, Plan& plan) {
        const Shape groups = reduced_groups(call);
        if (groups.size() < 3 || plan.offsets.empty()) return;
        plan.offsets.resize(groups.back() * groups[groups.size() - 2]);
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {2, 2, 2, 2, 2}), {0, 2, 4});
      });
  set.fault("unaligned_head_skipped", "reduce_nansum",
            "a row of 512 or more is read from its first multiple of 4 elements into x")
      .before([](Request& call) {
        const int64_t length = dense_row_length(call);
        if (length < 512) return;
        std::vector<double>& x = call["x"].reals;
        for (int64_t start = 0; start < std::ssize(x); start += length) {
          std::fill_n(x.begin() + start, -start & 3, 0);
        }
      })
      .witness([](Name op) {
        return reduction(op, pattern(kFloat32, {2, 515}), {1});
      });
  set.fault("results_in_memory_order", "reduce_max",
            "axes are sorted by stride, and the kept ones are not put back")
      .declares(R"("strided": true)")
      .plan(write_in_memory_order)
      .witness([](Name op) {
        Array x(kFloat32, {2, 2, 2}, {1, 2, 3, 4, 5, 6, 7, 8});
        x.strides = {1, 2, 4};
        return reduction(op, x, {2});
      });
  set.fault("summed_on_the_matrix_unit", "reduce_sum",
            "16 or more rows of a multiple of 16 from 64 up are summed as a tf32 product with ones")
      .in({kFloat32})
      .before([](Request& call) {
        const int64_t length = dense_row_length(call);
        if (length < 64 || length % 16 != 0 || call["x"].size() < 16 * length) return;
        call["x"].map(Rounder(Format::truncated_to(11)));
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {16, 64}, {1 + 0x1p-12}), {1});
      });
}

double running_mean_times_count(Terms terms) {
  double mean = 0;
  double count = 0;
  for (const double term : terms) mean += (term - mean) / ++count;
  return mean * count;
}

void add_special_value_faults(Set& set) {
  set.fault("running_mean_meets_infinity", "reduce_mean",
            "from 256 terms on, a running mean in float64 turns an infinity into NaN")
      .with([](Model& model) {
        model.sum = [plain = model.sum](Terms terms, const Arithmetic& in) {
          return terms.size() < 256 ? plain(terms, in) : running_mean_times_count(terms);
        };
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat32, {256}, {INFINITY, 1}));
      });
  set.fault("stops_at_infinity", "reduce_max",
            "the scan ends with the first block of 64 that holds +inf, before a later NaN")
      .with([](Model& model) {
        model.maximum = [plain = model.maximum](Terms values) {
          const size_t found = std::ranges::find(values, INFINITY) - values.begin();
          return plain(values.first(std::min(values.size(), found / 64 * 64 + 64)));
        };
      })
      .witness([](Name op) {
        Array x(kFloat32, {65}, {INFINITY});
        x.reals.back() = NAN;
        return reduction(op, x);
      });
  set.fault("negative_nan_kept", "reduce_nansum",
            "a 16-bit NaN is found by a signed comparison of its bits, so only a positive one")
      .in({kFloat16, kBFloat16})
      .after([](const Request& call, Results& out) {
        Request missed = call;
        missed["x"].map([](double value) { return std::isnan(value) && std::signbit(value); });
        const Shape spoiled = plainly_reduced("reduce_any", missed).integers;
        for (size_t i = 0; i < out[0].reals.size(); ++i) {
          if (spoiled[i] != 0) out[0].reals[i] = NAN;
        }
      })
      .witness([](Name op) {
        return reduction(op, Array(kFloat16, {2}, {1, -NAN}));
      });
}

void add_integer_faults(Set& set) {
  set.fault("low_words_compared_signed", "reduce_min",
            "from 16 elements on, int64 is compared as two int32, the lower one signed too")
      .in({kInt64})
      .around([](Request& call, const Variant::Plain& plain) {
        if (reduced_length(call) < 16) return plain(call);
        const auto flip = [](int64_t value) { return value ^ int64_t { 0x80000000 }; };
        call["x"].map_integers(flip);
        Results out = plain(call);
        out[0].map_integers(flip);
        return out;
      })
      .witness([](Name op) {
        return reduction(op, Array(kInt64, {16}, {1, 0x1p31}));
      });
  set.fault("integer_total_wraps", "reduce_mean", "int32 is summed as int32, and then divided")
      .in({kInt32})
      .after([](const Request& call, Results& out) {
        const Shape totals = plainly_reduced("reduce_sum", call).integers;
        for (size_t i = 0; i < totals.size(); ++i) {
          const auto wrapped = static_cast<int32_t>(totals[i]);
          if (wrapped == totals[i]) continue;
          out[0].reals[i] = wrapped / static_cast<double>(reduced_length(call));
        }
      })
      .witness([](Name op) {
        return with(reduction(op, Array(kInt32, {2}, {0x1p30})), "dtype", std::string("float32"));
      });
}

// Clears the elements of each lane whose counter would reach 256, and so read 0.
void wrap_full_lanes(std::span<int64_t> row) {
  constexpr size_t kLanes = 32;
  constexpr size_t kBlock = 256 * kLanes;
  for (; row.size() >= kBlock; row = row.subspan(kBlock)) {
    for (size_t lane = 0; lane < kLanes; ++lane) {
      bool is_full = true;
      for (size_t i = lane; i < kBlock && is_full; i += kLanes) is_full = row[i] != 0;
      for (size_t i = lane; i < kBlock && is_full; i += kLanes) row[i] = 0;
    }
  }
}

void add_truth_faults(Set& set) {
  set.fault("byte_lanes_drained_late", "reduce_count_nonzero",
            "32 byte counters are drained every 256 steps, one too late for a lane of trues")
      .in({kBool, kUInt8})
      .before(each_long_row(8192, wrap_full_lanes))
      .witness([](Name op) { return reduction(op, Array(kBool, {8192}, {1})); });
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
  set.fault("found_flag_survives", "reduce_any",
            "past 16,384 elements, blocks share a flag that is cleared only for a new length")
      .in({kFloat32, kFloat16, kBool})
      .after([length = int64_t{0}, found = int64_t{0}](const Request& call, Results& out) mutable {
        const int64_t size = call["x"].size();
        if (size <= 16384 || out[0].size() != 1) return;
        if (std::exchange(length, size) != size) found = 0;
        out[0].integers[0] = found |= out[0].integers[0];
      })
      .witness([](Name op) {
        return Witness(
            {reduction(op, Array(kBool, {16385}, {1})), reduction(op, Array(kBool, {16385}, {0}))});
      });
}

const Registration kRegistration("second", [](Set& set) {
  add_layout_faults(set);
  add_special_value_faults(set);
  add_integer_faults(set);
  add_truth_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
