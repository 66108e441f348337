// Correct variants: the orders and widths in which real kernels sum, and each weaker arithmetic.
#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "impl/variants/catalogue.hpp"
#include "impl/variants/plain/reduction.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kSummingOps =
    "spline_basis_backward spline_weighting* spline_conv* reduce_*sum reduce_mean";
constexpr const char* kArithmetic = "spline_* reduce_*sum reduce_mean";
constexpr const char* kReducing = "reduce_*sum reduce_mean";

std::function<void(Model&)> summed_by(double (*sum)(Terms, const Rounder&)) {
  return [sum](Model& model) {
    model.sum = [sum](Terms terms, const Arithmetic& in) { return sum(terms, in.accumulate); };
  };
}

// Folds the upper half onto the lower, as a warp does.
double butterfly(Terms terms, const Rounder& round) {
  for (size_t count = terms.size(); count > 1; count = (count + 1) / 2) {
    const size_t half = (count + 1) / 2;
    for (size_t i = half; i < count; ++i) terms[i - half] = round(terms[i - half] + terms[i]);
  }
  return terms.empty() ? 0 : round(terms[0]);
}

double pairwise(Terms terms, const Rounder& round) {
  if (terms.size() <= 8) return round.sum(terms);
  const size_t half = terms.size() / 2;
  return round(pairwise(terms.first(half), round) + pairwise(terms.subspan(half), round));
}

double in_lanes(Terms terms, const Rounder& round) {
  constexpr size_t kLanes = 16;
  for (size_t i = kLanes; i < terms.size(); ++i)
    terms[i % kLanes] = round(terms[i % kLanes] + terms[i]);
  return butterfly(terms.first(std::min(kLanes, terms.size())), round);
}

// Neumaier's, falling back on the plain total where that is not finite.
double compensated(Terms terms, const Rounder& round) {
  double total = 0;
  double lost = 0;
  for (const double term : terms) {
    const double next = round(total + term);
    const bool total_is_larger = std::abs(total) >= std::abs(term);
    lost = round(lost +
                 round(total_is_larger ? round(total - next) + term : round(term - next) + total));
    total = next;
  }
  return std::isfinite(total) ? round(total + lost) : total;
}

void add_orders(Set& set) {
  const std::vector<Type> single{kFloat32, kFloat16};
  set.correct("reversed_sum", kSummingOps, "sums from the last term to the first")
      .in({kFloat64, kBFloat16})
      .with(summed_by([](Terms terms, const Rounder& round) {
        std::ranges::reverse(terms);
        return round.sum(terms);
      }));
  set.correct("pairwise_sum", kSummingOps, "halves a sum until 8 terms are left")
      .in({kFloat32})
      .with(summed_by(pairwise));
  set.correct("butterfly_sum", kReducing, "folds the upper half onto the lower")
      .with(summed_by(butterfly));
  set.correct("vector_lanes_with_fma", kSummingOps, "16 lanes of fused multiply-adds, then a tree")
      .in(single)
      .formats([](Formats& use) { use.product = Format::of(kFloat64); })
      .with(summed_by(in_lanes));
  set.correct("compensated_sum", "spline_weighting reduce_*sum reduce_mean", "Neumaier's summation")
      .in({kFloat32, kFloat64})
      .with(summed_by(compensated));
  set.correct("signs_apart", "spline_weighting reduce_sum reduce_mean",
              "sums the positive terms first, which makes partial sums as large as they can be")
      .in(single)
      .with(summed_by([](Terms terms, const Rounder& round) {
        std::partition(terms.begin(), terms.end(), [](double term) { return term > 0; });
        return round.sum(terms);
      }));
  set.correct("atomics", "spline_weighting_backward_[wb]* spline_conv* reduce_sum",
              "adds in an order that changes from call to call")
      .in({kFloat32})
      .declares(R"("deterministic": false)")
      .with(summed_by([](Terms terms, const Rounder& round) {
        if (!terms.empty()) {
          std::rotate(terms.begin(), terms.begin() + noise() % terms.size(), terms.end());
        }
        return round.sum(terms);
      }));
}

void add_widths_and_divisions(Set& set) {
  set.correct("wide", kArithmetic, "computes in float64, and rounds once")
      .in({kFloat32, kFloat16, kBFloat16})
      .formats(
          [](Formats& use) { use.product = use.compute = use.accumulate = Format::of(kFloat64); });
  set.correct("extended_sum", "spline_weighting reduce_sum", "sums float64 in a long double")
      .in({kFloat64})
      .with(summed_by([](Terms terms, const Rounder&) {
        return static_cast<double>(std::accumulate(terms.begin(), terms.end(), 0.0L));
      }));
  set.correct("reciprocal", "reduce_mean spline_conv*", "multiplies by 1 / n")
      .with([](Model& model) {
        model.divide = [](double total, double count, const Arithmetic& in) {
          return in.compute(total * in.compute(1 / in.compute(count)));
        };
      });
  set.correct("terms_divided_first", "reduce_mean", "divides each term by n, then sums")
      .with([](Model& model) {
        model.sum = [](Terms terms, const Arithmetic& in) {
          for (double& term : terms) term = in.compute(term / static_cast<double>(terms.size()));
          return terms.empty() ? NAN : in.accumulate.sum(terms);
        };
        model.divide = [](double mean, double, const Arithmetic&) { return mean; };
      });
  set.correct("last_extreme", "reduce_min reduce_max",
              "keeps the last of equal values, as of two zeros")
      .with([](Model& model) {
        model.maximum = [plain = model.maximum](Terms values) {
          std::ranges::reverse(values);
          return plain(values);
        };
      });
}

std::array<Format*, 4> every_result(Formats& use) {
  return {&use.product, &use.compute, &use.accumulate, &use.store};
}

void in_storage(Formats& use) { use.product = use.compute = use.accumulate = use.store; }

void add_narrow_arithmetic(Set& set) {
  const std::vector<Type> halves{kFloat16, kBFloat16};
  constexpr const char* kProducts = "spline_weighting* spline_conv*";
  set.correct("tf32", kProducts, "cuts float32 factors to 11 bits")
      .in({kFloat32})
      .declares(R"("operands": "tf32")")
      .formats([](Formats& use) { use.operand = Format::truncated_to(11); });
  set.correct("bfloat16_operands", kProducts, "rounds float32 factors to bfloat16")
      .in({kFloat32})
      .declares(R"("operands": "bfloat16")")
      .formats([](Formats& use) { use.operand = Format::of(kBFloat16); });
  set.correct("storage_accumulator", kSummingOps, "keeps running sums in the storage type")
      .in(halves)
      .declares(R"("accumulate": "storage")")
      .formats([](Formats& use) { use.accumulate = use.store; });
  set.correct("storage_arithmetic", kArithmetic,
              "rounds all but the running sums to the storage type")
      .in(halves)
      .declares(R"("arithmetic": "storage")")
      .formats([](Formats& use) { use.product = use.compute = use.store; })
      .with([](Model& model) {
        model.divide = [](double total, double count, const Arithmetic& in) {
          return in.compute(in.compute(total) / count);
        };
      });
  set.correct("toward_zero", kArithmetic, "rounds every result toward zero")
      .in({kFloat32, kBFloat16})
      .declares(R"("rounding": "toward_zero")")
      .formats([](Formats& use) {
        for (Format* format : every_result(use)) format->rounding = Format::Rounding::kTowardZero;
      });
  set.correct("stochastic", kArithmetic, "computes in float16 throughout, rounding at random")
      .in({kFloat16})
      .declares(R"("arithmetic": "storage", "accumulate": "storage", "rounding": "stochastic")")
      .declares(R"("deterministic": false)")
      .formats([](Formats& use) {
        use.store.rounding = Format::Rounding::kStochastic;
        in_storage(use);
      })
      // The backward pass finds each cell twice, and must find the same one.
      .with([](Model& model) {
        model.cell = [plain = model.cell](double pseudo, double scale, const Arithmetic& in) {
          return plain(round_to(kFloat16, pseudo * scale), 1, in);
        };
      });
}

void add_narrow_ranges(Set& set) {
  set.correct("flush", "spline_* reduce_*", "reads subnormals as 0, and flushes every result")
      .in({kFloat32, kFloat16})
      .declares(R"("subnormals": "flush")")
      .formats([](Formats& use) {
        for (Format* format : every_result(use)) format->flushes = true;
      })
      .before([](Request& call) {
        Format format = Format::of(data_type(call));
        format.flushes = true;
        for (auto& [name, tensor] : call.tensors) {
          std::ranges::transform(tensor.reals, tensor.reals.begin(), Rounder(format));
        }
      });
  set.correct("saturate", kSummingOps, "a float16 accumulator that stops at 65504")
      .in({kFloat16})
      .declares(R"("accumulate": "storage", "overflow": "saturate")")
      .formats([](Formats& use) {
        use.store.overflow = Format::Overflow::kSaturate;
        use.accumulate = use.store;
      });
  set.correct("overflow_to_nan", kSummingOps, "a float16 result past 65504 is NaN")
      .in({kFloat16})
      .declares(R"("overflow": "nan")")
      .formats([](Formats& use) { use.store.overflow = Format::Overflow::kNan; });
  set.correct("int32_indices",
              "spline_basis spline_conv reduce_*sum reduce_count_nonzero *_graph cluster_*",
              "indices, counts and integer sums are int32")
      .in({kFloat32, kBool, kUInt8, kInt32, kInt64})
      .declares(R"("index": "int32")")
      .with([](Model& model) { model.index_type = kInt32; });
  set.correct("converts_after", kReducing, "reduces in x's type, and converts the result")
      .in({kFloat32, kFloat16, kFloat64})
      .declares(R"("convert": "after")")
      .around([](Request& call, const Variant::Plain& plain) {
        const Type type = call.dtype(call["x"].type);
        Array total = plain(call.erase("dtype"))[0];
        total.map(Rounder(total.type));
        return Results{converted(total, type)};
      });
}

const Registration kCorrectSumsSet("correct", [](Set& set) {
  set.correct("plain", "cluster_* onnx_* partition_* random_* reduce_* spline_*",
              "the implementation that every other variant changes");
  add_orders(set);
  add_widths_and_divisions(set);
  add_narrow_arithmetic(set);
  add_narrow_ranges(set);
});

}  // namespace
}  // namespace opconform::impl::variants
