// Faults in the cell and the indices of the B-spline basis, alone and inside the convolution.
#include <algorithm>
#include <cmath>
#include <csignal>

#include "impl/variants/sets/basis/constants.hpp"
#include "impl/variants/splines.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kIndexOps = "spline_basis spline_conv spline_conv_backward";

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
  set.fault("remainder_by_reciprocal", "spline_basis",
            "the wrap multiplies by a float32 1 / K, which falls short for K = 41, 47, 55, ...")
      .with([](Model& model) {
        model.wrap = [](int64_t position, int64_t size, bool) {
          const float turns = static_cast<float>(position) * (1 / static_cast<float>(size));
          return position - size * static_cast<int64_t>(turns);
        };
      })
      .witness([](Name op) {
        return filled(spline(op, {.kernel = 41, .open = false}), "pseudo", {0.984375});
      });
  set.fault("third_by_multiply_and_shift", "spline_basis",
            "a column's digit uses s * 86 >> 8 for s / 3, and from column 128 can match no piece")
      .after([](const Request& call, Results& out) {
        if (call.integer("degree") != 2) return;
        out[0].scale_slices(1, [](int64_t s) { return (s * 86 >> 8) == s / 3; });
      })
      .witness([](Name op) { return spline(op, {.kernel = 3, .dimensions = 5, .degree = 2}); });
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
  set.fault("cube_shares_one_flag", "spline_basis",
            "the path for three equal kernel sizes reads the first open flag alone")
      .before([](Request& call) {
        const Shape& sizes = call["kernel_size"].integers;
        if (sizes != Shape(3, sizes[0])) return;
        call["is_open_spline"].move_slices(0, [](int64_t) { return 0; });
      })
      .witness([](Name op) {
        return filled(spline(op, {.dimensions = 3}), "is_open_spline", {1, 1, 0});
      });
  set.fault("previous_row_reused", "spline_basis",
            "an edge reuses the row before it if their first two coordinates are equal")
      .before([](Request& call) {
        Array& pseudo = call["pseudo"];
        if (pseudo.columns() > 2) reuse_like_rows(pseudo.reals, pseudo.columns(), 2);
      })
      .witness([](Name op) {
        return filled(spline(op, {.dimensions = 3}), "pseudo",
                      {0.0625, 0.3125, 0.5625, 0.0625, 0.3125, 0.9375});
      });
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

void floor_by_sign_bit(Model& model) {
  model.cell = [plain = model.cell](double pseudo, double scale, const Arithmetic& in) {
    return std::signbit(pseudo) ? Cell{-1, 1} : plain(pseudo, scale, in);
  };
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
  set.fault("floor_by_sign_bit", "spline_basis",
            "the floor subtracts the sign bit, so a pseudo of -0 gets a negative index")
      .with(floor_by_sign_bit)
      .witness([](Name op) {
        return Witness({filled(spline(op), "pseudo", {-0.0})},
                       [](Calls calls) { return std::ranges::min(calls[0][1].integers) >= 0; });
      });
}

const Registration kCellsSet("basis", [](Set& set) {
  add_index_faults(set);
  add_argument_faults(set);
  add_knot_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
