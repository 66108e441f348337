// Faults in the B-spline basis and its gradient, alone and inside the convolution.
#include <algorithm>
#include <cmath>
#include <csignal>
#include <utility>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kBasisOps = "spline_basis spline_basis_backward";
constexpr const char* kIndexOps = "spline_basis spline_conv spline_conv_backward";
constexpr const char* kValueOps = "spline_basis spline_conv";
constexpr const char* kSlopeOps = "spline_basis_backward spline_conv_backward";

Request at_pseudo(Name op, double pseudo, const SplineSizes& sizes = {}) {
  return filled(spline(op, sizes), "pseudo", {pseudo});
}

// Edits what the plain model makes of a coordinate.
std::function<void(Model&)> edit_cell(void (*edit)(Cell&, double scale)) {
  return [edit](Model& model) {
    model.cell = [edit, plain = model.cell](double pseudo, double scale, const Arithmetic& in) {
      Cell cell = plain(pseudo, scale, in);
      edit(cell, scale);
      return cell;
    };
  };
}

// Linear pieces reproduce the scaled coordinate, whichever cell a kernel takes.
Witness coordinate_is_reproduced(Name op, double pseudo) {
  return {{at_pseudo(op, pseudo)}, [pseudo](const std::vector<Results>& calls) {
            const Results& row = calls[0];
            const double found =
                row[0].value(0) * row[1].value(0) + row[0].value(1) * row[1].value(1);
            return std::abs(found - 4 * pseudo) < 0.01;
          }};
}

void add_index_faults(Set& set) {
  set.fault("closed_end_clamped", kIndexOps, "a closed spline stops at its last weight")
      .with([](Model& model) {
        model.wrap = [](int64_t position, int64_t size, bool open) {
          return open ? position % size : std::min(position, size - 1);
        };
      })
      .witness([](Name op) { return spline(op, {.kernel = 4, .open = false}); });
  set.fault("open_end_unwrapped", "spline_basis", "pseudo = 1 gives an index past the kernel")
      .with([](Model& model) {
        model.wrap = [](int64_t position, int64_t size, bool open) {
          return open ? position : position % size;
        };
      })
      .witness([](Name op) {
        return Witness({at_pseudo(op, 1)}, [](const std::vector<Results>& calls) {
          return std::ranges::max(calls[0][1].integers) < 5;
        });
      });
  set.fault("wraps_once", "spline_basis", "one subtraction stands for the remainder")
      .with([](Model& model) {
        model.wrap = [](int64_t position, int64_t size, bool) {
          return position < size ? position : position - size;
        };
      })
      .witness([](Name op) { return spline(op, {.kernel = 2, .degree = 3, .open = false}); });
  set.fault("wraps_by_mask", kValueOps, "a multiple of 8 is taken for a power of two")
      .with([](Model& model) {
        model.wrap = [](int64_t position, int64_t size, bool) {
          return size % 8 == 0 ? position & (size - 1) : position % size;
        };
      })
      .witness([](Name op) { return spline(op, {.kernel = 24, .open = false}); });
  set.fault("cell_in_a_byte", kIndexOps, "the cell number is kept in 8 bits")
      .with(edit_cell([](Cell& cell, double) { cell.index &= 0xff; }))
      .witness([](Name op) { return spline(op, {.kernel = 514}); });
  set.fault("index_in_16_bits", "spline_basis", "weight_index passes through a uint16")
      .after([](const Request&, Results& out) {
        out[1].map_integers([](int64_t index) { return index & 0xffff; });
      })
      .witness([](Name op) { return spline(op, {.kernel = 258, .dimensions = 3}); });
  set.fault("index_in_storage_type", "spline_basis", "weight_index is computed in float16")
      .in({kFloat16})
      .after([](const Request&, Results& out) {
        out[1].map([](double index) { return round_to(kFloat16, std::min(index, 65504.0)); });
      })
      .witness(
          [](Name op) { return spline(op, {.type = kFloat16, .kernel = 17, .dimensions = 3}); });
  set.fault("stride_not_cumulative", kValueOps, "a dimension's stride is the size before it alone")
      .at("spline_basis")
      .after([](const Request& call, Results& out) {
        out[1].map_integers([&](int64_t index) {
          int64_t wrong = 0;
          int64_t stride = 1;
          for (const int64_t size : call["kernel_size"].integers) {
            wrong += index % size * stride;
            index /= size;
            stride = size;
          }
          return wrong;
        });
      })
      .witness([](Name op) { return spline(op, {.dimensions = 3}); });
  set.fault("columns_reversed", "spline_basis", "the last dimension varies fastest in a row")
      .after([](const Request& call, Results& out) {
        const int64_t base = call.integer("degree") + 1;
        const auto reversed = [&](int64_t column) {
          int64_t source = 0;
          for (int64_t d = 0; d < call["pseudo"].columns(); ++d, column /= base) {
            source = source * base + column % base;
          }
          return source;
        };
        for (Array& result : out) result.move_slices(1, reversed);
      })
      .witness([](Name op) { return spline(op, {.dimensions = 2}); });
}

void add_argument_faults(Set& set) {
  set.fault("open_scale_of_degree_one", "spline_basis* spline_conv", "an open axis scales by K - 1")
      .with([](Model& model) {
        model.scale = [](int64_t size, bool open, int64_t) { return open ? size - 1 : size; };
      })
      .witness([](Name op) { return spline(op, {.kernel = 6, .degree = 2}); });
  set.fault("scale_at_least_one", kBasisOps, "an open axis of one cell still follows pseudo")
      .with([](Model& model) {
        model.scale = [plain = model.scale](int64_t size, bool open, int64_t degree) {
          return std::max<int64_t>(plain(size, open, degree), 1);
        };
      })
      .witness([](Name op) { return spline(op, {.kernel = 2, .degree = 2}); });
  set.fault("four_dimensions_at_most", kBasisOps, "coordinates past the fourth are read as 0")
      .before([](Request& call) {
        call["pseudo"].scale_slices(1, [](int64_t d) { return d < 4 ? 1 : 0; });
      })
      .witness([](Name op) { return spline(op, {.dimensions = 5}); });
  set.fault("third_axis_always_closed", kIndexOps, "only two open flags reach the kernel")
      .before([](Request& call) {
        call["is_open_spline"].move_slices(0, [](int64_t d) { return d < 2 ? d : -1; });
      })
      .witness([](Name op) { return spline(op, {.dimensions = 3}); });
  set.fault("open_flags_cached", kValueOps, "the flags are uploaded only when kernel_size changes")
      .before([sizes = Shape(), flags = Array(), degree = int64_t{}](Request& call) mutable {
        if (sizes == call["kernel_size"].integers && degree == call.integer("degree")) {
          call.set("is_open_spline", flags);
        }
        sizes = call["kernel_size"].integers;
        flags = call["is_open_spline"];
        degree = call.integer("degree");
      })
      .witness([](Name op) {
        return Witness({spline(op, {.open = false}), spline(op)});
      });
  set.fault("pseudo_not_checked", "spline_basis* spline_conv*", "pseudo outside [0, 1] is clamped")
      .declares(R"("validates": true)")
      .admits(
          [](Request& call) { call["pseudo"].map([](double p) { return std::clamp(p, 0., 1.); }); })
      .witness([](Name op) { return at_pseudo(op, -0.3); });
  set.fault("nan_passes_the_check", "spline_basis", "the range check is false for a NaN pseudo")
      .declares(R"("validates": true)")
      .admits(
          [](Request& call) { call["pseudo"].map([](double p) { return std::isnan(p) ? 0 : p; }); })
      .witness([](Name op) { return at_pseudo(op, NAN); });
  set.fault("divides_by_kernel_size", "spline_basis", "a kernel size of 0 traps before the check")
      .declares(R"("validates": true)")
      .admits([](Request& call) {
        if (std::ranges::count(call["kernel_size"].integers, 0) > 0) throw Crash{SIGFPE};
      })
      .witness([](Name op) { return spline(op, {.kernel = 0}); });
}

void add_knot_faults(Set& set) {
  set.fault("cell_below_the_knot", "spline_basis", "on a knot, the index is the lower cell's")
      .with(
          edit_cell([](Cell& cell, double) { cell.index -= cell.fraction == 0 && cell.index > 0; }))
      .witness([](Name op) { return coordinate_is_reproduced(op, 0.5); });
  set.fault("cell_nudged_up", kIndexOps, "the cell is floor(v + 1e-5), the fraction v - floor(v)")
      .in({kFloat32})
      .with(edit_cell([](Cell& cell, double) { cell.index += cell.fraction + 1e-5 >= 1; }))
      .witness([](Name op) { return at_pseudo(op, 0.5 - 0x1p-20); });
  set.fault("cell_from_rounded_product", kValueOps,
            "the cell comes from the rounded product, the fraction from the exact one")
      .in({kFloat32})
      .with([](Model& model) {
        model.cell = [](double pseudo, double scale, const Arithmetic& in) {
          const double exact = pseudo * scale;
          return Cell{static_cast<int64_t>(in.compute(exact)), exact - std::floor(exact)};
        };
      })
      .witness([](Name op) {
        Request call = at_pseudo(op, 0.7F, {.kernel = 11});
        if (op == "spline_conv") return Witness(call);
        return Witness({call}, [](const std::vector<Results>& calls) {
          return calls[0][1].value(calls[0][0].value(0) > 0.5 ? 0 : 1) == 7;
        });
      });
  set.fault("last_cell_keeps_fraction", kValueOps, "pseudo = 1 takes the last cell at fraction 0")
      .with(edit_cell(
          [](Cell& cell, double scale) { cell.index -= cell.index == scale && scale > 0; }))
      .witness([](Name op) {
        return op == "spline_basis" ? coordinate_is_reproduced(op, 1) : Witness(at_pseudo(op, 1));
      });
  set.fault("pseudo_kept_below_one", kValueOps, "pseudo is clamped to 1 - 1e-5")
      .in({kFloat32})
      .before(
          [](Request& call) { call["pseudo"].map([](double p) { return std::min(p, 1 - 1e-5); }); })
      .witness([](Name op) { return at_pseudo(op, 1 - 0x1p-20); });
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
}

const Registration kRegistration("core", [](Set& set) {
  add_index_faults(set);
  add_argument_faults(set);
  add_knot_faults(set);
  add_precision_faults(set);
  add_gradient_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
