// Faults in what a reduction makes of particular values and types.
#include <algorithm>
#include <cmath>

#include "impl/variants/plain/reduction.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kExtremes = "reduce_min reduce_max";
constexpr const char* kTruths = "reduce_any reduce_all reduce_count_nonzero";

// The values, repeated up to `length`. They are negated for a minimum.
Request of(Name op, const std::vector<double>& values, Type type = kFloat32, int64_t length = 0) {
  Array x(type, {std::max<int64_t>(length, std::ssize(values))}, values);
  if (op == "reduce_min") x.map(std::negate<>());
  return reduction(op, x);
}

Request of_integers(Name op, const Shape& values, Type type = kInt64) {
  Array x(type, {std::ssize(values)});
  x.integers = values;
  return reduction(op, x);
}

Request as(Request call, const char* dtype) { return call.set("dtype", std::string(dtype)); }

std::function<void(Request&)> reads_as(double (*read)(double)) {
  return [read](Request& call) { call["x"].map(read); };
}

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

void add_truth_faults(Set& set) {
  set.fault("only_positive_is_true", kTruths, "the test is x > 0")
      .before(reads_as([](double x) { return x > 0 ? 1.0 : 0.0; }))
      .witness([](Name op) { return of(op, {-1}); });
  set.fault("nan_is_false", kTruths, "the test is |x| > 0")
      .before(reads_as([](double x) { return std::abs(x) > 0 ? 1.0 : 0.0; }))
      .witness([](Name op) { return of(op, {NAN}); });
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
}

void add_mean_faults(Set& set) {
  const auto dividing = [](double (*divide)(double total, double count, const Arithmetic&)) {
    return [divide](Model& model) { model.divide = divide; };
  };
  set.fault("overflows_before_dividing", "reduce_mean", "the sum is stored before it is divided")
      .in({kFloat16})
      .with(dividing([](double total, double count, const Arithmetic& in) {
        return (std::isinf(in.store(total)) ? in.store(total) : total) / count;
      }))
      .witness([](Name op) { return of(op, {1}, kFloat16, 100000); });
  set.fault("reciprocal_in_storage_type", "reduce_mean", "1 / n is rounded to the storage type")
      .in({kFloat16, kBFloat16})
      .with(dividing([](double total, double count, const Arithmetic& in) {
        return total * in.store(1 / count);
      }))
      .witness([](Name op) { return of(op, {2047}, kFloat16, 61); });
  set.fault("count_in_storage_type", "reduce_mean", "n is rounded to bfloat16")
      .in({kBFloat16})
      .with(dividing(
          [](double total, double count, const Arithmetic& in) { return total / in.store(count); }))
      .witness([](Name op) { return of(op, {255}, kBFloat16, 257); });
  set.fault("approximate_reciprocal", "reduce_mean", "1 / n comes from an estimate of 14 bits")
      .in({kFloat32})
      .with(dividing([](double total, double count, const Arithmetic&) {
        return total * Rounder(Format{14, -126})(1 / count);
      }))
      .witness([](Name op) {
        return of(op, {1, 1, 1});
      });
  set.fault("padded_count", "reduce_mean",
            "past 1024, the divisor includes the last tile's padding")
      .with(dividing([](double total, double count, const Arithmetic&) {
        return total / (count > 1024 ? std::ceil(count / 4) * 4 : count);
      }))
      .witness([](Name op) { return of(op, {1}, kFloat32, 1025); });
}

void add_special_value_faults(Set& set) {
  set.fault("infinity_removed_too", "reduce_nansum", "every value that is not finite is removed")
      .before(reads_as([](double x) { return std::isinf(x) ? 0 : x; }))
      .witness([](Name op) {
        return of(op, {INFINITY, 1});
      });
  set.fault("nan_result_removed", "reduce_nansum", "the NaN of inf - inf is removed as well")
      .after([](const Request&, Results& out) {
        out[0].map([](double total) { return std::isnan(total) ? 0 : total; });
      })
      .witness([](Name op) {
        return of(op, {INFINITY, -INFINITY});
      });
  set.fault("tail_keeps_nan", "reduce_nansum", "past 64, the remainder loop does not test for NaN")
      .after([](const Request& call, Results& out) {
        Model tail;
        tail.plan = [](const Request&, Plan& plan) {
          const size_t length = plan.offsets.size();
          plan.offsets.erase(plan.offsets.begin(),
                             plan.offsets.end() - (length > 64 ? length % 8 : 0));
        };
        Request plain_sum = call;
        plain_sum.op = "reduce_sum";
        const Array tails = tail.run(plain_sum)[0];
        for (size_t i = 0; i < tails.reals.size(); ++i) {
          if (std::isnan(tails.reals[i])) out[0].reals[i] = NAN;
        }
      })
      .witness([](Name op) {
        return of(op, {NAN, 1}, kFloat32, 65);
      });
}

void add_conversion_faults(Set& set) {
  set.fault("dtype_discarded", "reduce_sum reduce_mean reduce_nansum", "the result has x's type")
      .before([](Request& call) { call.erase("dtype"); })
      .witness([](Name op) { return as(of(op, {1}), "float16"); });
  set.fault("converts_late", "reduce_sum reduce_nansum",
            "sums in x's type, and converts the result")
      .around([](Request& call, const Variant::Plain& plain) {
        const Type type = call.dtype(call["x"].type);
        if (!is_real(type)) return plain(call);
        const Array total = plain(call.erase("dtype"))[0];
        return Results{converted(converted(total, kFloat64), type)};
      })
      .witness([](Name op) {
        return as(of(op, {2049, -2048}), "float16");
      });
  set.fault("widens_after_rounding", "reduce_sum reduce_mean",
            "a wider dtype gets the float16 result")
      .in({kFloat16})
      .after([](const Request&, Results& out) {
        if (is_real(out[0].type)) out[0].map(Rounder(kFloat16));
      })
      .witness([](Name op) {
        return as(of(op, {2048, 1}, kFloat16), "float32");
      });
  set.fault("rounds_to_integer", "reduce_sum", "an integer dtype rounds each term to nearest")
      .before([](Request& call) {
        const Type type = call.dtype(call["x"].type);
        if (type > kBool) call["x"].map([](double x) { return std::nearbyint(x); });
      })
      .witness([](Name op) {
        return as(of(op, {0.75, 0.75}), "int32");
      });
}

const Registration kRegistration("core", [](Set& set) {
  add_extreme_faults(set);
  add_truth_faults(set);
  add_counter_faults(set);
  add_mean_faults(set);
  add_special_value_faults(set);
  add_conversion_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
