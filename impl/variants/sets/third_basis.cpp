// The third set's faults in the basis and its gradient: cheap arithmetic, tables and shortcuts.
#include <algorithm>
#include <cmath>
#include <memory>
#include <numeric>
#include <utility>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

void floor_by_sign_bit(Model& model) {
  model.cell = [plain = model.cell](double pseudo, double scale, const Arithmetic& in) {
    return std::signbit(pseudo) ? Cell{-1, 1} : plain(pseudo, scale, in);
  };
}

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

void add_basis_faults(Set& set) {
  set.fault("third_by_multiply_and_shift", "spline_basis",
            "a column's digit uses s * 86 >> 8 for s / 3, and from column 128 can match no piece")
      .after([](const Request& call, Results& out) {
        if (call.integer("degree") != 2) return;
        out[0].scale_slices(1, [](int64_t s) { return (s * 86 >> 8) == s / 3; });
      })
      .witness([](Name op) { return spline(op, {.kernel = 3, .dimensions = 5, .degree = 2}); });
  set.fault("unit_axis_squeezed", "spline_basis",
            "axes of kernel size 1 are squeezed out, and the later ones read an earlier coordinate")
      .before([](Request& call) {
        const Shape& sizes = call["kernel_size"].integers;
        call["pseudo"].move_slices(1, [&](int64_t d) {
          return sizes[d] == 1 ? d : d - std::count(sizes.begin(), sizes.begin() + d, 1);
        });
      })
      .witness([](Name op) {
        return filled(spline(op, {.dimensions = 2, .open = false}), "kernel_size", {1, 5});
      });
  set.fault("floor_by_sign_bit", "spline_basis",
            "the floor subtracts the sign bit, so a pseudo of -0 gets a negative index")
      .with(floor_by_sign_bit)
      .witness([](Name op) {
        return Witness({filled(spline(op), "pseudo", {-0.0})},
                       [](Calls calls) { return std::ranges::min(calls[0][1].integers) >= 0; });
      });
  set.fault("cubic_from_a_table", "spline_basis",
            "from 4096 edges on, cubic pieces are interpolated in a table of 256 steps")
      .in({kFloat32})
      .around(interpolating_a_table)
      .witness([](Name op) {
        return filled(spline(op, {.edges = 4096, .kernel = 4, .degree = 3}), "pseudo", {0x1p-9});
      });
  set.fault("staged_for_three_dimensions", "spline_basis",
            "a block of 256 edges stages 768 coordinates, and reads any later one as 0")
      .before([](Request& call) {
        Array& pseudo = call["pseudo"];
        for (int64_t i = 0; i < pseudo.size(); ++i) {
          if (i % (256 * pseudo.columns()) >= 768) pseudo.reals[i] = 0;
        }
      })
      .witness([](Name op) { return spline(op, {.edges = 193, .dimensions = 4}); });
}

void specialise_by_row_width(Model& model) {
  const auto compiled_degree = std::make_shared<int64_t>();
  model.admit = [compiled_degree, width = int64_t{0}](Request& call) mutable {
    const int64_t wanted = call["grad_basis"].columns();
    if (std::exchange(width, wanted) != wanted) *compiled_degree = call.integer("degree");
  };
  for (auto* polynomial : {&model.piece, &model.slope}) {
    *polynomial = [compiled_degree, plain = *polynomial](int64_t, int64_t k, Rounded f) {
      return plain(*compiled_degree, k, f);
    };
  }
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
  set.fault("specialised_by_row_width", "spline_basis_backward",
            "polynomials are recompiled only for a new row width, which degrees 1 and 3 can share")
      .with(specialise_by_row_width)
      .witness([](Name op) {
        return Witness({spline(op, {.dimensions = 2}), spline(op, {.kernel = 7, .degree = 3})});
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
  set.fault("cancelling_rows_skipped", "spline_basis_backward",
            "from 64 edges on, a row of grad_basis that sums to 0 is taken to be all zeros")
      .before([](Request& call) {
        Array& grad = call["grad_basis"];
        if (grad.rows() < 64) return;
        grad.scale_slices(0, [&](int64_t e) {
          const auto row = grad.reals.begin() + e * grad.columns();
          return std::accumulate(row, row + grad.columns(), 0.0) != 0;
        });
      })
      .witness([](Name op) {
        return filled(spline(op, {.edges = 64}), "grad_basis", {1, -1});
      });
  set.fault("stored_before_chain_factor", "spline_basis_backward",
            "the sum is stored as float16, and a second kernel multiplies it by the scale")
      .in({kFloat16})
      .after(store_before_scaling)
      .witness([](Name op) {
        return filled(spline(op, {.type = kFloat16, .kernel = 4}), "grad_basis", {-1, 2048});
      });
}

const Registration kRegistration("third", [](Set& set) {
  add_basis_faults(set);
  add_gradient_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
