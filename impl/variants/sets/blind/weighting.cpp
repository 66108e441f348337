// The spline weighting and its gradients: tiles, shortcuts, scatters and reused buffers.
#include <algorithm>

#include "impl/variants/sets/blind/paths.hpp"
#include "impl/variants/splines.hpp"

namespace opconform::impl::variants::blind {
namespace {

void add_forward(Set& set) {
  set.fault("aligned_channels_use_tf32", "spline_weighting",
            "when float32 inputs and outputs are both multiples of 16, the matrix unit cuts x "
            "and weight to 11 bits")
      .in({kFloat32})
      .before([](Request& call) {
        const Shape& shape = call["weight"].shape;
        if (shape[1] % 16 != 0 || shape[2] % 16 != 0) return;
        const Rounder cut(Format::truncated_to(11));
        call["x"].map(cut);
        call["weight"].map(cut);
      })
      .witness([](Name op) {
        return filled(spline(op, {.inputs = 16, .outputs = 16}), "x", {1 + 0x1p-11});
      });

  set.fault("staged_weights_keyed_by_first_slot", "spline_weighting",
            "when matrices of 256 elements or more are staged and an edge shares only its first "
            "index with the edge before, it reuses all of that edge's matrices")
      .before([](Request& call) {
        const Shape& shape = call["weight"].shape;
        Array& index = call["weight_index"];
        if (shape[1] * shape[2] < 256 || index.size() == 0) return;
        reuse_like_rows(index.integers, index.columns(), 1);
      })
      .witness([](Name op) {
        return filled(spline(op, {.inputs = 16, .outputs = 16}), "weight_index", {0, 1, 0, 2});
      });

  set.fault("dot_product_path_drops_tail", "spline_weighting",
            "when there is one output and more than 16 inputs, the dot product leaves out the "
            "inputs past the last multiple of 4")
      .before([](Request& call) {
        const int64_t inputs = call["x"].columns();
        if (call["weight"].columns() != 1 || inputs <= 16) return;
        call["x"].scale_slices(1, [&](int64_t i) { return i < inputs / 4 * 4; });
      })
      .witness([](Name op) { return spline(op, {.inputs = 19, .outputs = 1}); });
}

Results with_cached_transpose(Array& cached, Request& call, const Variant::Plain& plain) {
  Array& weight = call["weight"];
  if (weight.size() < 4096) return plain(call);
  if (cached.shape != weight.shape || cached.type != weight.type) cached = weight;
  weight = cached;
  return plain(call);
}

void add_input_gradient(Set& set) {
  set.fault("corner_tile_skipped", "spline_weighting_backward_x",
            "when inputs and outputs both pass 32 and neither is a multiple of it, the tile that "
            "is partial both ways is skipped")
      .before([](Request& call) {
        Array& weight = call["weight"];
        const int64_t inputs = weight.shape[1];
        const int64_t outputs = weight.shape[2];
        if (inputs <= 32 || outputs <= 32) return;
        for (int64_t i = 0; i < std::ssize(weight.reals); ++i) {
          if (i / outputs % inputs >= inputs / 32 * 32 && i % outputs >= outputs / 32 * 32) {
            weight.reals[i] = 0;
          }
        }
      })
      .witness([](Name op) { return spline(op, {.inputs = 33, .outputs = 35}); });

  set.fault("zero_basis_ends_slot_loop", "spline_weighting_backward_x",
            "when there are 16 slots or more and a basis value is zero, the path that skips "
            "zeros skips the edge's later slots too")
      .before([](Request& call) {
        Array& basis = call["basis"];
        if (basis.columns() < 16) return;
        for (int64_t e = 0; e < basis.rows(); ++e) {
          const auto row = std::span(basis.reals).subspan(e * basis.columns(), basis.columns());
          std::fill(std::ranges::find(row, 0.0), row.end(), 0);
        }
      })
      .witness([](Name op) {
        return filled(spline(op, {.splines = 16}), "basis", {1, 0, 2, 1});
      });

  set.fault("packed_transpose_cached_by_shape", "spline_weighting_backward_x",
            "when weight has 4096 elements or more and the shape of the last such weight, the "
            "packed transpose of that one is used")
      .with(remembering("spline_weighting_backward_x", with_cached_transpose))
      .witness([](Name op) {
        const Request call = spline(op, {.inputs = 16, .outputs = 16, .kernel = 16});
        return Witness(std::vector{call, filled(call, "weight", {4})});
      });
}

Results with_uncleared_gradient(Array& last, Request& call, const Variant::Plain& plain) {
  Results out = plain(call);
  Array& grad = out[0];
  if (grad.size() > 0 && last.shape == grad.shape && last.type == grad.type) {
    std::vector<bool> used(grad.rows());
    for (const int64_t index : call["weight_index"].integers) used[index] = true;
    const int64_t matrix = grad.size() / grad.rows();
    for (int64_t i = 0; i < std::ssize(grad.reals); ++i) {
      if (!used[i / matrix]) grad.reals[i] = last.reals[i];
    }
  }
  last = grad;
  return out;
}

void add_other_gradients(Set& set) {
  set.fault("slot_lanes_collide_in_scatter", "spline_weighting_backward_weight",
            "when matrices have under 4 elements, so that 4 slots fill a vector, and two lanes "
            "name one weight, only the last is added")
      .before([](Request& call) {
        Array& basis = call["basis"];
        const int64_t slots = basis.columns();
        if (call["x"].columns() * call["grad_out"].columns() >= 4 || slots < 4) return;
        const Shape& index = call["weight_index"].integers;
        for (int64_t use = 0; use < std::ssize(index); ++use) {
          const int64_t slot = use % slots;
          if (slot >= slots / 4 * 4) continue;
          const auto later = std::span(index).subspan(use + 1, 3 - slot % 4);
          if (std::ranges::count(later, index[use]) > 0) basis.reals[use] = 0;
        }
      })
      .witness([](Name op) {
        return filled(spline(op, {.inputs = 1, .outputs = 1, .splines = 4}), "weight_index",
                      {0, 1});
      });

  set.fault("sort_key_is_one_byte", "spline_weighting_backward_weight",
            "when 1024 edges or more are sorted by weight and there are more than 256 weights, "
            "the sort keeps one byte of each index")
      .before([](Request& call) {
        Array& index = call["weight_index"];
        if (index.rows() >= 1024) index.map_integers([](int64_t k) { return k % 256; });
      })
      .witness([](Name op) {
        return filled(spline(op, {.edges = 1024, .kernel = 300}), "weight_index", {1, 299});
      });

  set.fault("unused_weights_keep_last_gradient", "spline_weighting_backward_weight",
            "when the last call's result had the same shape and no edge names some weight, that "
            "weight keeps its last gradient")
      .with(remembering("spline_weighting_backward_weight", with_uncleared_gradient))
      .witness([](Name op) {
        return Witness(std::vector{filled(spline(op), "weight_index", {0, 1}),
                                   filled(spline(op), "weight_index", {2, 3})});
      });

  set.fault("paired_slots_leave_odd_one", "spline_weighting_backward_basis",
            "when there are 32 outputs or more and an odd number of slots above 1, the kernel "
            "that takes slots in pairs leaves the last zero")
      .after([](const Request& call, Results& out) {
        const int64_t slots = out[0].columns();
        if (call["grad_out"].columns() < 32 || slots < 2) return;
        out[0].scale_slices(1, [&](int64_t slot) { return slot < slots / 2 * 2; });
      })
      .witness([](Name op) { return spline(op, {.outputs = 32, .splines = 3}); });
}

const Registration kWeightingSet("blind", [](Set& set) {
  add_forward(set);
  add_input_gradient(set);
  add_other_gradients(set);
});

}  // namespace
}  // namespace opconform::impl::variants::blind
