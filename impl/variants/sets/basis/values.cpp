// Faults in the values of the B-spline basis and in its gradient.
#include <cmath>
#include <utility>

#include "impl/variants/sets/basis/constants.hpp"
#include "impl/variants/splines.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kSlopeOps = "spline_basis_backward spline_conv_backward";

Results interpolating_a_table(Request& call, const Variant::Plain& plain) {
  constexpr double kEntries = 256;
  if (call["pseudo"].rows() < 4096 || call.integer("degree") != 3) return plain(call);
  Model tabled;
  tabled.piece = [piece = tabled.piece](int64_t degree, int64_t k, Rounded f) {
    const double below = std::floor(f.value * kEntries);
    const auto entry = [&](double i) { return piece(degree, k, f.constant(i / kEntries)).value; };
    return f.constant(std::lerp(entry(below), entry(below + 1), f.value * kEntries - below));
  };
  return tabled.run(call);
}

void add_precision_faults(Set& set) {
  set.fault("fraction_in_16_bits", "spline_basis* spline_conv",
            "the fraction is 16-bit fixed point")
      .in({kFloat32})
      .with(edit_cell(
          [](Cell& cell, double) { cell.fraction = std::floor(cell.fraction * 0x1p16) * 0x1p-16; }))
      .witness([](Name op) { return at_pseudo(op, 0x1p-4 + 0x1.cp-19, {.dimensions = 2}); });
  set.fault("scaled_in_storage_type", kBasisOps, "pseudo times the scale is rounded to float16")
      .in({kFloat16})
      .with([](Model& model) {
        model.cell = [plain = model.cell](double pseudo, double scale, const Arithmetic& in) {
          return plain(in.store(pseudo * scale), 1, in);
        };
      })
      .witness([](Name op) {
        return at_pseudo(op, 1 - 0x1p-11, {.type = kFloat16, .kernel = 302, .degree = 2});
      });
  const auto sixth_as = [](double sixth) {
    return [sixth](Model& model) {
      model.piece = [sixth, plain = model.piece](int64_t degree, int64_t k, Rounded f) {
        return f.constant(plain(degree, k, f).value * (degree == 3 ? 6 * sixth : 1));
      };
    };
  };
  set.fault("sixth_in_five_digits", kValueOps, "the cubic pieces are multiplied by 0.16667")
      .in({kFloat32})
      .with(sixth_as(0.16667))
      .witness([](Name op) { return spline(op, {.kernel = 7, .degree = 3}); });
  set.fault("sixth_in_float32", kValueOps, "the float64 cubic uses the literal 1.0f / 6")
      .in({kFloat64})
      .with(sixth_as(1.0F / 6))
      .witness([](Name op) { return spline(op, {.type = kFloat64, .kernel = 7, .degree = 3}); });
  set.fault("small_values_pruned", kValueOps, "basis values under 1e-4 become 0")
      .in({kFloat32})
      .at("spline_basis")
      .after([](const Request&, Results& out) {
        out[0].map([](double value) { return value < 1e-4 ? 0 : value; });
      })
      .witness([](Name op) { return at_pseudo(op, 0x1p-16); });
  set.fault("cubic_middle_swapped", kValueOps, "the two inner cubic pieces change places")
      .with([](Model& model) {
        model.piece = [plain = model.piece](int64_t degree, int64_t k, Rounded f) {
          return plain(degree, degree == 3 && (k == 1 || k == 2) ? 3 - k : k, f);
        };
      })
      .witness([](Name op) { return spline(op, {.kernel = 7, .degree = 3}); });
  set.fault("cubic_from_a_table", "spline_basis",
            "from 4096 edges on, cubic pieces are interpolated in a table of 256 steps")
      .in({kFloat32})
      .around(interpolating_a_table)
      .witness([](Name op) {
        return filled(spline(op, {.edges = 4096, .kernel = 4, .degree = 3}), "pseudo", {0x1p-9});
      });
}

void store_before_scaling(const Request& call, Results& out) {
  const Rounder store(kFloat16);
  const auto degree = static_cast<double>(call.integer("degree"));
  for (int64_t i = 0; i < out[0].size(); ++i) {
    const int64_t d = i % out[0].columns();
    const double scale = call["kernel_size"].value(d) - degree * call["is_open_spline"].value(d);
    if (scale != 0) out[0].reals[i] = store(out[0].reals[i] / scale) * scale;
  }
}

void add_gradient_faults(Set& set) {
  set.fault("gradient_rows_collide", kSlopeOps,
            "row e of grad_pseudo is written at offset e, not e D")
      .at("spline_basis_backward")
      .after([](const Request&, Results& out) {
        const Array right = std::exchange(out[0], Array(out[0].type, out[0].shape));
        const int64_t width = right.columns();
        for (int64_t i = 0; i < right.size(); ++i)
          out[0].reals[i / width + i % width] = right.reals[i];
      })
      .witness([](Name op) { return spline(op, {.dimensions = 2}); });
  set.fault("chain_rule_ignores_open", kSlopeOps, "the gradient is scaled by K on an open axis too")
      .at("spline_basis_backward")
      .after([](const Request& call, Results& out) {
        out[0].scale_slices(1, [&](int64_t d) {
          const double size = call["kernel_size"].value(d);
          const double scale = size - call["is_open_spline"].value(d) * call.integer("degree");
          return scale == 0 ? 1 : size / scale;
        });
      })
      .witness([](Name op) { return spline(op); });
  set.fault("no_gradient_at_the_ends", kSlopeOps, "a clamp gives pseudo = 0 and 1 no gradient")
      .at("spline_basis_backward")
      .after([](const Request& call, Results& out) {
        for (int64_t i = 0; i < out[0].size(); ++i) {
          if (const double p = call["pseudo"].reals[i]; p == 0 || p == 1) out[0].reals[i] = 0;
        }
      })
      .witness([](Name op) { return at_pseudo(op, 0); });
  set.fault("slope_by_division", kSlopeOps, "divides the product by a factor, which is 0 on a knot")
      .with([](Model& model) {
        model.slope = [plain = model.slope, piece = model.piece](int64_t m, int64_t k, Rounded f) {
          return piece(m, k, f).value == 0 ? Rounded(NAN) : plain(m, k, f);
        };
      })
      .witness([](Name op) { return at_pseudo(op, 0); });
  set.fault("quadratic_slope_sign", kSlopeOps, "the middle quadratic piece's slope is 2f - 1")
      .with([](Model& model) {
        model.slope = [plain = model.slope](int64_t degree, int64_t k, Rounded f) {
          return degree == 2 && k == 1 ? 2 * f - 1 : plain(degree, k, f);
        };
      })
      .witness([](Name op) { return spline(op, {.kernel = 6, .degree = 2}); });
  set.fault("slope_by_differences", kSlopeOps, "slopes are central differences of step 0.01")
      .in({kFloat32})
      .with([](Model& model) {
        model.slope = [piece = model.piece](int64_t degree, int64_t k, Rounded f) {
          const Rounder exact(kFloat64);
          const auto at = [&](double step) { return piece(degree, k, {f.value + step, &exact}); };
          return f.constant((at(0.01) - at(-0.01)).value / 0.02);
        };
      })
      .witness([](Name op) { return spline(op, {.kernel = 7, .degree = 3}); });
  set.fault("chain_factor_in_storage_type", "spline_basis_backward",
            "the chain rule's factor is rounded to 16 bits, which hold a small kernel's exactly")
      .in({kFloat16, kBFloat16})
      .after([](const Request& call, Results& out) {
        const auto degree = static_cast<double>(call.integer("degree"));
        out[0].scale_slices(1, [&](int64_t d) {
          const double scale =
              call["kernel_size"].value(d) - degree * call["is_open_spline"].value(d);
          return scale == 0 ? 1 : round_to(out[0].type, scale) / scale;
        });
      })
      .witness([](Name op) {
        return filled(spline(op, {.type = kBFloat16, .kernel = 257, .open = false}), "grad_basis",
                      {1, 4});
      });
  set.fault("tent_peak_is_flat", "spline_basis_backward",
            "a linear piece is 1 - |t|, and its slope on a knot is sign(0) = 0")
      .with([](Model& model) {
        model.slope = [plain = model.slope](int64_t degree, int64_t k, Rounded f) {
          return degree == 1 && k == 0 && f.value == 0 ? Rounded(0) : plain(degree, k, f);
        };
      })
      .witness([](Name op) {
        // In either cell the slopes sum to 0.
        return Witness({filled(filled(spline(op), "pseudo", {0.5}), "grad_basis", {1})},
                       [](Calls calls) { return calls[0][0].reals[0] == 0; });
      });
  set.fault("stored_before_chain_factor", "spline_basis_backward",
            "the sum is stored as float16, and a second kernel multiplies it by the scale")
      .in({kFloat16})
      .after(store_before_scaling)
      .witness([](Name op) {
        return filled(spline(op, {.type = kFloat16, .kernel = 4}), "grad_basis", {-1, 2048});
      });
  set.fault("unrolled_term_mistyped", "spline_conv_backward",
            "the unrolled grad_pseudo of degree 2 in three dimensions reads term 22 for term 23")
      .at("spline_basis_backward")
      .before([](Request& call) {
        Array& grad = call["grad_basis"];
        if (grad.columns() == 27) grad.move_slices(1, [](int64_t s) { return s == 23 ? 22 : s; });
      })
      .witness([](Name op) { return spline(op, {.dimensions = 3, .degree = 2}); });
}

const Registration kValuesSet("basis", [](Set& set) {
  add_precision_faults(set);
  add_gradient_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
