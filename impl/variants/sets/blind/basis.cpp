// The spline basis and its gradient: special cases, narrow indices and cached scales.
#include "impl/variants/sets/blind/paths.hpp"

namespace opconform::impl::variants::blind {
namespace {

// Clear of the knots, where correct kernels may choose either cell.
Request off_knots(Name op, const SplineSizes& sizes) {
  return filled(spline(op, sizes), "pseudo", {0.3125});
}

double scale_of(const Request& call, int64_t axis) {
  return static_cast<double>(call["kernel_size"].integers[axis] -
                             call.integer("degree") * call["is_open_spline"].integers[axis]);
}

struct CachedAxes {
  Shape sizes;
  int64_t degree = 0;
  Shape open;
};

Results basis_by_cached_scales(CachedAxes& cached, Request& call, const Variant::Plain& plain) {
  Shape& open = call["is_open_spline"].integers;
  if (cached.sizes != call["kernel_size"].integers || cached.degree != call.integer("degree")) {
    cached = {call["kernel_size"].integers, call.integer("degree"), open};
  }
  open = cached.open;
  return plain(call);
}

void add_forward_basis(Set& set) {
  set.fault("trilinear_path_repeats_open_flag", "spline_basis",
            "when the degree is 1 in three dimensions and only one of the last two axes is open, "
            "the unrolled path gives the third the second's flag")
      .before([](Request& call) {
        Shape& open = call["is_open_spline"].integers;
        if (call.integer("degree") == 1 && open.size() == 3) open[2] = open[1];
      })
      .witness([](Name op) {
        return filled(off_knots(op, {.dimensions = 3}), "is_open_spline", {1, 1, 0});
      });

  set.fault("flat_index_held_in_half", "spline_basis",
            "when pseudo is float16 and several axes make more than 2048 weights, the flat index "
            "is rounded to float16")
      .in({kFloat16})
      .after([](const Request& call, Results& out) {
        if (call["pseudo"].columns() < 2) return;
        out[1].map([](double index) { return round_to(kFloat16, std::min(index, 65504.0)); });
      })
      .witness([](Name op) {
        return off_knots(op, {.type = kFloat16, .kernel = 101, .dimensions = 2});
      });

  set.fault("wraps_by_one_subtraction", "spline_basis",
            "an index wraps by one subtraction, too few on a closed axis no longer than the degree")
      .with([](Model& model) {
        model.wrap = [](int64_t position, int64_t size, bool) {
          return position < size ? position : position - size;
        };
      })
      .witness([](Name op) { return off_knots(op, {.kernel = 1, .degree = 2, .open = false}); });

  set.fault("scales_cached_without_flags", "spline_basis",
            "when the last call had the same kernel sizes and degree, but other open flags, its "
            "scales are used")
      .with(remembering("spline_basis", basis_by_cached_scales))
      .witness([](Name op) {
        return Witness(std::vector{off_knots(op, {}), off_knots(op, {.open = false})});
      });
}

void add_backward(Set& set) {
  set.fault("one_lane_for_each_of_64_slots", "spline_basis_backward",
            "each slot has one of 64 lanes, so any further slots add nothing")
      .before([](Request& call) {
        Array& grad = call["grad_basis"];
        if (grad.columns() > 64) grad.scale_slices(1, [](int64_t slot) { return slot < 64; });
      })
      .witness([](Name op) {
        return filled(off_knots(op, {.dimensions = 4, .degree = 2}), "grad_basis", {1});
      });

  set.fault("clamp_zeroes_gradient_at_ends", "spline_basis_backward",
            "when the degree is above 1 and a coordinate is exactly 0 or 1 on an open axis, the "
            "gradient of a clamp makes its gradient zero")
      .after([](const Request& call, Results& out) {
        if (call.integer("degree") == 1) return;
        const Array& pseudo = call["pseudo"];
        const Shape& open = call["is_open_spline"].integers;
        for (int64_t i = 0; i < pseudo.size(); ++i) {
          const bool at_end = pseudo.reals[i] == 0 || pseudo.reals[i] == 1;
          if (at_end && open[i % pseudo.columns()] != 0) out[0].reals[i] = 0;
        }
      })
      .witness([](Name op) {
        return filled(filled(spline(op, {.degree = 2}), "pseudo", {0}), "grad_basis", {1, 2, 4});
      });

  set.fault("tail_edges_take_first_scale", "spline_basis_backward",
            "when more than 256 edges are no multiple of 8 and the axes' scales differ, the tail "
            "edges scale every axis like the first")
      .after([](const Request& call, Results& out) {
        Array& grad = out[0];
        if (grad.rows() <= 256) return;
        for (int64_t i = grad.rows() / 8 * 8 * grad.columns(); i < grad.size(); ++i) {
          const double own = scale_of(call, i % grad.columns());
          if (own != 0) grad.reals[i] *= scale_of(call, 0) / own;
        }
      })
      .witness([](Name op) {
        const Request call = off_knots(op, {.edges = 259, .dimensions = 2});
        return filled(filled(call, "kernel_size", {5, 3}), "grad_basis", {1, 2, 4, 8});
      });
}

const Registration kBasisSet("blind", [](Set& set) {
  add_forward_basis(set);
  add_backward(set);
});

}  // namespace
}  // namespace opconform::impl::variants::blind
