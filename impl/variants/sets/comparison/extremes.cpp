// Faults in finding the least or the greatest value.
#include <algorithm>
#include <cmath>
#include <numeric>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/reductions.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kExtremes = "reduce_min reduce_max";

// Edits the values before their maximum is found, and takes one more value into it.
std::function<void(Model&)> maximum_with(double (*extra)(Terms values)) {
  return [extra](Model& model) {
    model.maximum = [extra, plain = model.maximum](Terms values) {
      const double least = extra(values);
      return std::max(plain(values), least);
    };
  };
}

double forget_nans(Terms values) {
  std::ranges::replace_if(
      values, [](double value) { return std::isnan(value); }, -INFINITY);
  return -INFINITY;
}

void add_extreme_faults(Set& set) {
  set.fault("starts_from_zero", kExtremes, "the identity is 0")
      .with(maximum_with([](Terms) { return 0.0; }))
      .witness([](Name op) {
        return of(op, {-2, -1});
      });
  set.fault("starts_from_lowest", kExtremes, "the identity is float16's largest finite value")
      .in({kFloat16})
      .with(maximum_with([](Terms) { return -65504.0; }))
      .witness([](Name op) {
        return of(op, {-INFINITY, -INFINITY}, kFloat16);
      });
  set.fault("starts_from_1e30", kExtremes, "the identity is 1e30")
      .in({kFloat32})
      .with(maximum_with([](Terms) { return -1e30; }))
      .witness([](Name op) { return of(op, {-2e30}); });
  set.fault("padding_lanes_enter", kExtremes, "past 32 elements, a partial tile is padded with 0")
      .with(maximum_with([](Terms values) -> double {
        return values.size() > 32 && values.size() % 32 != 0 ? 0 : -INFINITY;
      }))
      .witness([](Name op) { return of(op, {-1}, kFloat32, 33); });
  set.fault("nan_only_if_first", kExtremes, "a comparison drops a NaN unless it comes first")
      .with(maximum_with([](Terms values) { return forget_nans(values.subspan(1)); }))
      .witness([](Name op) {
        return of(op, {1, NAN});
      });
  set.fault("nan_lost_between_blocks", kExtremes, "blocks of 1024 are merged by a comparison")
      .with(maximum_with([](Terms values) {
        return forget_nans(values.subspan(std::min(values.size(), 1024UL)));
      }))
      .witness([](Name op) {
        Request call = of(op, {1}, kFloat32, 1025);
        call["x"].reals.back() = NAN;
        return call;
      });
  set.fault("nan_ordered_by_its_bits", kExtremes,
            "values are compared as integers, a NaN by its sign")
      .with(maximum_with([](Terms values) -> double {
        for (double& value : values)
          value = std::isnan(value) && std::signbit(value) ? -INFINITY : value;
        return -INFINITY;
      }))
      .witness([](Name op) {
        return of(op, {1, -NAN});
      });
  set.fault("integers_through_double", "reduce_min reduce_max reduce_sum",
            "int64 passes through float64")
      .in({kInt64})
      .before([](Request& call) {
        call["x"].map_integers([](int64_t value) {
          return static_cast<int64_t>(std::min(static_cast<double>(value), 0x1p63 - 1024));
        });
      })
      .witness([](Name op) { return of_integers(op, {(int64_t{1} << 53) + 1}); });
  set.fault("vector_path_is_signed", kExtremes, "from 32 elements on, uint8 is compared as int8")
      .in({kUInt8})
      .around([](Request& call, const Variant::Plain& plain) {
        const auto flip = [mask = reduced_length(call) < 32 ? 0 : 0x80](int64_t v) {
          return v ^ mask;
        };
        call["x"].map_integers(flip);
        Results out = plain(call);
        out[0].map_integers(flip);
        return out;
      })
      .witness([](Name op) {
        return reduction(op, Array(kUInt8, {32}, {1, 200}));
      });
  set.fault("negation_wraps", "reduce_min", "the minimum negates, and the least int32 stays itself")
      .in({kInt32})
      .around([](Request& call, const Variant::Plain& plain) {
        call["x"].map_integers([](int64_t v) { return v == INT32_MIN ? -v : v; });
        return plain(call);
      })
      .witness([](Name op) {
        return of_integers(op, {INT32_MIN, 0}, kInt32);
      });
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

void add_vector_faults(Set& set) {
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
}

const Registration kExtremesSet("comparison", [](Set& set) {
  add_extreme_faults(set);
  add_vector_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
