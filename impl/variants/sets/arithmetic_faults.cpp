// Arithmetic that is weaker than the contract declares, on every op that sums.
#include <algorithm>
#include <cmath>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kProducts = "spline_weighting* spline_conv* spline_basis_backward";
constexpr const char* kSums = "spline_weighting* spline_conv* reduce_*sum reduce_mean";
// One op of each family, and a gradient.
constexpr const char* kSomeSums =
    "spline_weighting spline_weighting_backward_weight spline_conv reduce_sum reduce_mean";

// A call in which some result is the sum of these terms, or that sum times a power of two.
Request summing(Name op, Type type, const std::vector<double>& terms, int64_t count = 0) {
  count = std::max<int64_t>(count, std::ssize(terms));
  if (op.starts_with("reduce_")) return reduction(op, Array(type, {count}, terms));
  const bool over_edges = op.ends_with("_weight");
  const bool over_outputs = op.ends_with("_x") || op.ends_with("backward");
  const bool has_pseudo = !op.starts_with("spline_weighting");
  Request call = spline(op, {.type = type,
                             .edges = over_edges ? count : 1,
                             .nodes = 1,
                             .inputs = over_edges || over_outputs ? 1 : count,
                             .outputs = over_outputs ? count : 1,
                             .splines = 1,
                             .kernel = has_pseudo ? 2 : 1});
  call.erase("root_weight").erase("bias");
  for (auto& [name, tensor] : call.tensors)
    std::ranges::fill(tensor.reals, name == "pseudo" ? 0 : 1);
  if (op == "spline_basis_backward") return filled(call, "grad_basis", {0, terms[0]});
  return filled(call, over_outputs ? "grad_out" : "x", terms);
}

std::function<Witness(Name)> sum_of(Type type, const std::vector<double>& terms,
                                    int64_t count = 0) {
  return [=](Name op) { return summing(op, type, terms, count); };
}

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

void add_operand_faults(Set& set) {
  set.fault("tf32_operands", kProducts, "float32 factors are cut to 11 bits")
      .in({kFloat32})
      .formats([](Formats& use) { use.operand = Format::truncated_to(11); })
      .witness(sum_of(kFloat32, {1 + 0x1p-12}));
  set.fault("split_operands", kProducts, "float32 factors are two bfloat16 halves, 17 bits in all")
      .in({kFloat32})
      .formats([](Formats& use) {
        use.operand = {17, -126};
      })
      .witness(sum_of(kFloat32, {1 + 0x1p-18}));
  set.fault("tf32_on_the_matrix_path",
            "spline_weighting spline_weighting_backward_[xb]* spline_conv",
            "with 16 or more channels each way, weights are rounded to 11 bits")
      .in({kFloat32})
      .before([](Request& call) {
        Array& weight = call["weight"];
        if (std::min(weight.shape[1], weight.shape[2]) >= 16) weight.map(Rounder(Format{11, -126}));
      })
      .witness([](Name op) {
        return filled(spline(op, {.inputs = 16, .outputs = 16}), "weight", {1 + 0x1p-12});
      });
  set.fault("products_in_storage", "spline_weighting*", "each product is rounded to float16")
      .in({kFloat16})
      .formats([](Formats& use) { use.product = use.compute = use.store; })
      .witness([](Name op) {
        Request call = summing(op, kFloat16, {47, -46});
        return filled(call, call.has("weight") ? "weight" : "grad_out", {47, 48});
      });
  set.fault("bfloat16_under_tf32", "spline_weighting*", "declares tf32 operands, and uses bfloat16")
      .in({kFloat32})
      .declares(R"("operands": "tf32")")
      .formats([](Formats& use) { use.operand = Format::truncated_to(8); })
      .witness(sum_of(kFloat32, {1 + 0x1p-8}));
}

void add_rounding_faults(Set& set) {
  set.fault("store_truncates", kSomeSums, "a result is cut to 16 bits, not rounded")
      .in({kBFloat16, kFloat16})
      .formats([](Formats& use) { use.store.rounding = Format::Rounding::kTowardZero; })
      .witness(sum_of(kBFloat16, {512, 3}));
  set.fault("truncates_under_stochastic", kSums, "declares stochastic rounding, and truncates")
      .in({kFloat16})
      .declares(R"("rounding": "stochastic")")
      .formats([](Formats& use) { use.store.rounding = Format::Rounding::kTowardZero; })
      .witness([](Name op) {
        const auto rounds_up = [](const Results& out) { return std::fmod(out[0].reals[0], 1024); };
        return Witness(std::vector(16, summing(op, kFloat16, {2048, 1.875})),
                       [=](const auto& calls) { return std::ranges::any_of(calls, rounds_up); });
      });
  set.fault("ties_round_away", "reduce_sum spline_weighting", "bfloat16 adds half a place and cuts")
      .in({kBFloat16})
      .formats([](Formats& use) { use.store.rounding = Format::Rounding::kNearestAway; })
      .witness(sum_of(kBFloat16, {256, 1}));
  set.fault("float16_results_flushed", kSomeSums,
            "float16 subnormals are flushed, under flush_float32")
      .in({kFloat16})
      .declares(R"("subnormals": "flush_float32")")
      .formats([](Formats& use) { use.store.flushes = true; })
      .witness(sum_of(kFloat16, {0x1p-20}));
  set.fault("flushes_subnormals", "spline_weighting* reduce_sum reduce_max",
            "subnormal results become 0")
      .in({kFloat32})
      .formats([](Formats& use) { use.store.flushes = true; })
      .witness(sum_of(kFloat32, {0x1p-130}));
  set.fault("overflow_saturates", "spline_weighting* spline_conv reduce_*sum",
            "overflow gives 65504")
      .in({kFloat16})
      .formats([](Formats& use) { use.store.overflow = Format::Overflow::kSaturate; })
      .witness(sum_of(kFloat16, {60000, 60000}));
  set.fault("nan_under_saturate", "spline_weighting reduce_sum",
            "declares saturation, and gives NaN")
      .in({kFloat16})
      .declares(R"("overflow": "saturate")")
      .formats([](Formats& use) { use.store.overflow = Format::Overflow::kNan; })
      .witness(sum_of(kFloat16, {60000, 60000}));
  set.fault("nan_clamped_away",
            "spline_weighting* spline_conv* spline_basis_backward reduce_sum reduce_mean",
            "a clamp before the store turns NaN into infinity")
      .after([](const Request&, Results& out) {
        for (Array& result : out)
          result.map([](double value) { return std::fmin(value, INFINITY); });
      })
      .witness(sum_of(kFloat32, {NAN}));
}

const Registration kRegistration("core", [](Set& set) {
  add_accumulator_faults(set);
  add_inner_sum_faults(set);
  add_operand_faults(set);
  add_rounding_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
