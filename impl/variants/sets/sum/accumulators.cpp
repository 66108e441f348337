// Running sums and counters that are too narrow.
#include <algorithm>
#include <cmath>
#include <utility>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/reductions.hpp"
#include "impl/variants/sums.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kSums = "spline_weighting* spline_conv* reduce_*sum reduce_mean";
// One op of each family, and a gradient.
constexpr const char* kSomeSums =
    "spline_weighting spline_weighting_backward_weight spline_conv reduce_sum reduce_mean";

// Sums blocks as the contract says, and passes each block's total through `keep`.
std::function<void(Model&)> in_blocks(size_t block, double (*keep)(double, const Arithmetic&)) {
  return [=](Model& model) {
    model.sum = [=](Terms terms, const Arithmetic& in) {
      if (terms.size() <= block) return in.accumulate.sum(terms);
      double total = 0;
      for (size_t start = 0; start < terms.size(); start += block) {
        const Terms part = terms.subspan(start, std::min(block, terms.size() - start));
        total = in.accumulate(total + keep(in.accumulate.sum(part), in));
      }
      return total;
    };
  };
}

// The first of `count` terms is `first`, and so is the negative of the last. The second is 1.
std::vector<double> cancelling(double first, size_t count) {
  std::vector<double> terms(count);
  terms.front() = first;
  terms[1] = 1;
  terms.back() = -first;
  return terms;
}

void difference_a_running_sum(const Request&, Results& out) {
  Array& totals = out[0];
  std::vector<double> running(totals.columns());
  for (int64_t i = 0; i < totals.size(); ++i) {
    double& sum = running[i % totals.columns()];
    const double before = std::exchange(sum, sum + totals.reals[i]);
    totals.reals[i] = sum - before;
  }
}

void add_accumulator_faults(Set& set) {
  set.fault("accumulates_in_storage", kSums, "the running sum has the 16-bit storage type")
      .in({kFloat16, kBFloat16})
      .formats([](Formats& use) { use.accumulate = use.store; })
      .witness(sum_of(kFloat16, {1}, 4096));
  const auto stored = [](double partial, const Arithmetic& in) { return in.store(partial); };
  // The convolution may store its intermediates.
  set.fault("partials_rounded", "spline_weighting* reduce_*sum reduce_mean",
            "partial sums of 256 terms pass through the storage type")
      .in({kFloat16, kBFloat16})
      .with(in_blocks(256, stored))
      .witness(sum_of(kFloat16, cancelling(2048, 512)));
  set.fault("thread_partials_rounded", "reduce_*sum reduce_mean spline_weighting_backward_weight",
            "each thread's sum of 32,768 terms passes through bfloat16")
      .in({kBFloat16})
      .with(in_blocks(32768, stored))
      .witness(sum_of(kBFloat16, cancelling(256, 65536)));
  set.fault("float64_in_float32", "spline_* reduce_*sum reduce_mean",
            "float64 is computed in float32")
      .in({kFloat64})
      .formats(
          [](Formats& use) { use.product = use.compute = use.accumulate = Format::of(kFloat32); })
      .witness([](Name op) {
        if (op != "spline_basis") return summing(op, kFloat64, {1 + 0x1p-30});
        return filled(spline(op, {.type = kFloat64}), "pseudo", {0x1p-4 + 0x1p-40});
      });
  set.fault("float64_partials_in_float32", "reduce_sum spline_weighting",
            "the buffer of partial sums, one for 1024 terms, is float32")
      .in({kFloat64})
      .with(in_blocks(
          1024,
          [](double partial, const Arithmetic&) -> double { return static_cast<float>(partial); }))
      .witness(sum_of(kFloat64, cancelling(0x1p30, 2048)));
  set.fault("accumulator_of_20_bits", kSomeSums,
            "the running sum keeps four bits fewer than float32")
      .in({kFloat32})
      .formats([](Formats& use) { use.accumulate.precision = 20; })
      .witness(sum_of(kFloat32, {0x1p20, 1}));
  set.fault("compensation_meets_infinity", "reduce_sum spline_weighting",
            "a compensated sum turns an infinity into NaN")
      .with([](Model& model) {
        model.sum = [](Terms terms, const Arithmetic& in) {
          const bool spoiled =
              terms.size() > 1 && std::isinf(in.accumulate.sum(terms.first(terms.size() - 1)));
          return spoiled ? NAN : in.accumulate.sum(terms);
        };
      })
      .witness(sum_of(kFloat32, {INFINITY, 1}));
  set.fault("fixed_point_atomics", "spline_weighting_backward_weight",
            "to be repeatable, terms are added in fixed point with 40 fraction bits")
      .in({kFloat32, kBFloat16})
      .with([](Model& model) {
        model.sum = [](Terms terms, const Arithmetic& in) {
          double units = 0;
          for (const double term : terms) units += std::nearbyint(term * 0x1p40);
          return in.accumulate(units * 0x1p-40);
        };
      })
      .witness([](Name op) { return filled(spline(op), "grad_out", {0x1p-46}); });
  set.fault("segments_from_a_running_sum", "spline_conv",
            "a node's sum is a difference of float64 prefix sums, so earlier nodes can spoil it")
      .at("scatter_rows")
      .after(difference_a_running_sum)
      .witness([](Name op) {
        Request call = spline(op, {.edges = 6, .nodes = 6});
        call["x"].scale_slices(0, [](int64_t node) { return node == 1 ? NAN : 1.0; });
        return call;
      });
  set.fault("column_kernel_ignores_float64", "reduce_nansum",
            "when the last axis is kept, a dtype of float64 still accumulates in float32")
      .around([](Request& call, const Variant::Plain& plain) {
        const bool is_by_column = call["x"].rank() > 1 && !reduced_axes(call).back();
        if (!is_by_column || call.dtype(kFloat32) != kFloat64) return plain(call);
        return Results{converted(plain(call.set("dtype", std::string("float32")))[0], kFloat64)};
      })
      .witness([](Name op) {
        return as(reduction(op, Array(kFloat32, {2, 2}, {0x1p24, 0x1p24, 1, 1}), {0}), "float64");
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

// The sum over input channels of x times one slot's weight, for one edge and output channel.
double slot_product(const Request& call, int64_t slot, int64_t output) {
  const Array& x = call["x"];
  const Array& weight = call["weight"];
  const int64_t edge = slot / call["weight_index"].columns();
  const int64_t first_row = call["weight_index"].integers[slot] * x.columns();
  double total = 0;
  for (int64_t i = 0; i < x.columns(); ++i) {
    total +=
        x.reals[edge * x.columns() + i] * weight.reals[(first_row + i) * weight.columns() + output];
  }
  return total;
}

// A convolution may store an intermediate, but not a running sum.
void add_inner_sum_faults(Set& set) {
  set.fault("slots_summed_in_storage", "spline_conv",
            "each slot's matrix product is added to a float16 message")
      .in({kFloat16})
      .at("spline_weighting")
      .after([](const Request& call, Results& out) {
        const Array& basis = call["basis"];
        const Rounder round(kFloat16);
        std::ranges::fill(out[0].reals, 0);
        for (int64_t slot = 0; slot < basis.size(); ++slot) {
          for (int64_t o = 0; o < out[0].columns(); ++o) {
            double& total = out[0].reals[slot / basis.columns() * out[0].columns() + o];
            total = round(total + basis.reals[slot] * slot_product(call, slot, o));
          }
        }
      })
      .witness([](Name op) {
        Request call = spline(op, {.type = kFloat16, .inputs = 1, .kernel = 2, .dimensions = 8});
        call.erase("root_weight").erase("bias");
        return filled(filled(filled(call, "pseudo", {0.5}), "x", {1}), "weight", {1 + 0x1p-5});
      });
  set.fault("basis_gradient_summed_in_storage", "spline_conv_backward",
            "the gradient of the basis is summed in float16, and stalls at 2048")
      .in({kFloat16})
      .at("spline_weighting_backward_basis")
      .around([](Request& call, const Variant::Plain&) {
        Model narrow;
        narrow.formats = [](Formats& use) { use.accumulate = use.store; };
        return narrow.run(call);
      })
      .witness([](Name op) {
        Request call = summing(op, kFloat16, {1}, 4096);
        call["weight"].scale_slices(0, [](int64_t k) { return k; });
        return call;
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

void add_counter_faults(Set& set) {
  const auto wraps_at = [](int64_t limit) {
    return [limit](const Request&, Results& out) {
      out[0].map_integers([limit](int64_t total) { return total % limit; });
    };
  };
  set.fault("sums_in_a_byte", "reduce_sum reduce_nansum", "bytes are summed in their own type")
      .in({kUInt8, kBool})
      .after(wraps_at(256))
      .witness([](Name op) { return of(op, {1}, kUInt8, 256); });
  set.fault("counts_in_16_bits", "reduce_count_nonzero reduce_sum", "the counter has 16 bits")
      .in({kBool})
      .after(wraps_at(65536))
      .witness([](Name op) { return of(op, {1}, kBool, 65536); });
  set.fault("sums_in_32_bits", "reduce_sum", "int32 is summed in its own type")
      .in({kInt32})
      .after([](const Request&, Results& out) {
        out[0].map_integers([](int64_t total) { return static_cast<int32_t>(total); });
      })
      .witness([](Name op) {
        return of_integers(op, {INT32_MAX, 1}, kInt32);
      });
  set.fault("counts_in_storage_type", "reduce_count_nonzero", "the count is a float16 sum")
      .in({kFloat16})
      .after([](const Request&, Results& out) {
        out[0].map([](double count) { return round_to(kFloat16, std::min(count, 65504.0)); });
      })
      .witness([](Name op) { return of(op, {1}, kFloat16, 2049); });
  set.fault("unit_axis_is_copied", "reduce_nansum",
            "an axis of extent 1 is dropped without a kernel")
      .before([](Request& call) {
        if (reduced_length(call) == 1) call.op = "reduce_sum";
      })
      .witness([](Name op) { return of(op, {NAN}); });
  set.fault("byte_lanes_drained_late", "reduce_count_nonzero",
            "32 byte counters are drained every 256 steps, one too late for a lane of trues")
      .in({kBool, kUInt8})
      .before(each_long_row(8192, wrap_full_lanes))
      .witness([](Name op) { return reduction(op, Array(kBool, {8192}, {1})); });
}

const Registration kAccumulatorsSet("sum", [](Set& set) {
  add_accumulator_faults(set);
  add_inner_sum_faults(set);
  add_counter_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
