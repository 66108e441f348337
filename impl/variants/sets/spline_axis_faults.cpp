// Faults of the spline ops that need one axis to pass a vector, tile, thread or counter limit.
#include <algorithm>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

// An axis of a tensor that a step reads, or of one of its results.
struct Axis {
  const char* ops;
  std::string name;
  int64_t SplineSizes::*size;
  const char* step;    // empty for the op itself
  const char* tensor;  // null for result number `result`
  int64_t axis;
  int result = 0;
};

using Times = double (*)(int64_t position, int64_t extent);

Witness with_extent(Name op, const Axis& axis, int64_t extent) {
  SplineSizes sizes;
  sizes.*axis.size = extent;
  return spline(op, sizes);
}

// Each position of the axis counts `times` times. The fault shows at an extent of `shown_by`.
Variant& miscount(Set& set, const Axis& axis, const std::string& fault, const std::string& how,
                  int64_t shown_by, Times times) {
  const auto edit = [axis, times](Array& array) {
    array.scale_slices(axis.axis, [&](int64_t i) { return times(i, array.shape[axis.axis]); });
  };
  Variant& variant = set.fault(axis.name + "_" + fault, axis.ops, axis.name + ": " + how);
  variant.at(axis.step).witness([=](Name op) { return with_extent(op, axis, shown_by); });
  if (axis.tensor == nullptr) {
    return variant.after([=](const Request&, Results& out) { edit(out[axis.result]); });
  }
  return variant.before([=](Request& call) { edit(call[axis.tensor]); });
}

double without_vector_tail(int64_t i, int64_t extent) { return extent <= 32 || i < extent / 8 * 8; }

void add_channel_faults(Set& set) {
  constexpr auto kInputs = &SplineSizes::inputs;
  constexpr auto kOutputs = &SplineSizes::outputs;
  const std::vector<Axis> summed{
      {"spline_weighting spline_weighting_backward_basis", "inputs", kInputs, "", "x", 1},
      {"spline_weighting_backward_x spline_weighting_backward_basis", "outputs", kOutputs, "",
       "grad_out", 1},
      {"spline_conv", "inputs", kInputs, "spline_weighting", "x", 1},
      {"spline_conv", "root_inputs", kInputs, "matmul", "left", 1},
      {"spline_conv_backward", "outputs", kOutputs, "spline_weighting_backward_x", "grad_out", 1}};
  for (const Axis& axis : summed) {
    miscount(set, axis, "tail_dropped", "past 32, the vector loop has no remainder loop", 35,
             without_vector_tail);
    miscount(set, axis, "tiles_overlap", "tiles of 512 share one element", 513,
             [](int64_t i, int64_t) { return i > 0 && i % 512 == 0 ? 2.0 : 1.0; });
  }
  const std::vector<Axis> written{
      {"spline_weighting spline_conv", "outputs", kOutputs, "", nullptr, 1},
      {"spline_weighting_backward_x spline_conv_backward", "inputs", kInputs, "", nullptr, 1},
      {"spline_weighting_backward_weight", "inputs", kInputs, "", nullptr, 1},
      {"spline_weighting_backward_weight", "outputs", kOutputs, "", nullptr, 2}};
  for (const Axis& axis : written) {
    miscount(set, axis, "one_block", "one block of 1024 threads covers the axis", 1025,
             [](int64_t i, int64_t) { return i < 1024 ? 1.0 : 0.0; });
    miscount(
        set, axis, "full_tile_skipped", "the last tile of 64 is sized by a remainder", 128,
        [](int64_t i, int64_t extent) { return extent % 64 == 0 && i >= extent - 64 ? 0. : 1.; });
  }
}

void add_spline_count_faults(Set& set) {
  const Axis splines{"spline_weighting spline_weighting_backward_[xw]*",
                     "splines",
                     &SplineSizes::splines,
                     "",
                     "basis",
                     1};
  miscount(set, splines, "in_64_registers", "a row of the basis is held in 64 registers", 81,
           [](int64_t i, int64_t) { return i < 64 ? 1.0 : 0.0; });
  miscount(set, splines, "unrolled_by_two", "past 16, an odd last one is dropped", 27,
           [](int64_t i, int64_t extent) { return extent <= 16 || i < extent / 2 * 2 ? 1. : 0.; });
  set.fault("splines_in_a_byte", "spline_basis_backward", "the loop over a row stops at 256")
      .before([](Request& call) {
        call["grad_basis"].scale_slices(1, [](int64_t s) { return s < 256; });
      })
      .witness([](Name op) { return spline(op, {.kernel = 7, .dimensions = 5, .degree = 3}); });
}

void add_edge_faults(Set& set) {
  constexpr auto kEdges = &SplineSizes::edges;
  const std::vector<Axis> every{
      {"spline_basis* spline_weighting spline_weighting_backward_[xb]*", "edges", kEdges, "",
       nullptr, 0},
      {"spline_weighting_backward_weight", "edges", kEdges, "", "basis", 0},
      {"spline_conv*", "edges", kEdges, "scatter_add", "rows", 0}};
  for (const Axis& axis : every) {
    miscount(set, axis, "past_the_grid", "a grid of 65,535 blocks covers the axis", 65540,
             [](int64_t i, int64_t) { return i < 65535 ? 1.0 : 0.0; });
    miscount(
        set, axis, "split_unevenly", "past 2048, six workers leave the remainder undone", 2051,
        [](int64_t i, int64_t extent) { return extent <= 2048 || i < extent / 6 * 6 ? 1. : 0.; });
  }
  miscount(set, every[1], "chunks_overwrite", "each chunk of 8192 overwrites the one before", 8193,
           [](int64_t i, int64_t extent) { return i / 8192 == (extent - 1) / 8192 ? 1.0 : 0.0; });
  const Axis nodes{"spline_conv*", "nodes", &SplineSizes::nodes, "", nullptr, 0};
  miscount(
      set, nodes, "last_partial_tile", "past 4096, a partial tile of 128 is skipped", 4100,
      [](int64_t i, int64_t extent) { return extent <= 4096 || i < extent / 128 * 128 ? 1. : 0.; });
}

void add_narrow_index_faults(Set& set) {
  for (const int bits : {8, 16}) {
    const int64_t mask = (int64_t{1} << bits) - 1;
    const std::string width = std::to_string(bits);
    set.fault("weight_index_in_" + width + "_bits", "spline_weighting*",
              "weight_index is packed into " + width + " bits")
        .before([mask](Request& call) {
          call["weight_index"].map_integers([mask](int64_t index) { return index & mask; });
        })
        .witness([mask](Name op) { return spline(op, {.kernel = mask + 4}); });
  }
  set.fault("node_index_in_16_bits", "spline_conv*", "edge_index is packed into 16 bits")
      .before([](Request& call) {
        call["edge_index"].map_integers([](int64_t node) { return node & 0xffff; });
      })
      .witness([](Name op) { return spline(op, {.nodes = 65540}); });
  set.fault("weight_offset_in_16_bits", "spline_weighting spline_weighting_backward_x",
            "the offset of a weight, a product of three small extents, wraps at 65,536")
      .before([](Request& call) {
        std::vector<double>& weight = call["weight"].reals;
        for (size_t i = 0x10000; i < weight.size(); ++i) weight[i] = weight[i & 0xffff];
      })
      .witness([](Name op) { return spline(op, {.inputs = 32, .outputs = 32, .kernel = 125}); });
  set.fault("tiled_path_transposes", "spline_weighting spline_conv",
            "the matrix path, for 16 or more channels each way, reads square weights transposed")
      .before([](Request& call) {
        Array& weight = call["weight"];
        const int64_t side = weight.columns();
        if (side < 16 || weight.shape[1] != side) return;
        for (int64_t i = 0; i < weight.size(); ++i) {
          const int64_t shift = (i % side - i / side % side) * (side - 1);
          if (shift > 0) std::swap(weight.reals[i], weight.reals[i + shift]);
        }
      })
      .witness([](Name op) { return spline(op, {.inputs = 16, .outputs = 16}); });
}

// A weak contract widens the bounds, and must not hide a lost term.
void add_weak_contract_faults(Set& set) {
  const Axis inputs{"spline_weighting spline_conv", "inputs", &SplineSizes::inputs, "", "x", 1};
  miscount(set, inputs, "tail_dropped_under_tf32", "the last of over 256 is lost, under tf32", 257,
           [](int64_t i, int64_t extent) { return i < 256 || i < extent - 1 ? 1.0 : 0.0; })
      .in({kFloat32})
      .declares(R"("operands": "tf32")");
  const Axis edges{
      "spline_weighting_backward_weight", "edges", &SplineSizes::edges, "", "basis", 0};
  for (const Axis& axis : {inputs, edges}) {
    miscount(set, axis, "seam_lost_under_storage",
             "element 4096 is lost, under float16 arithmetic with stochastic rounding", 4097,
             [](int64_t i, int64_t) { return i == 4096 ? 0.0 : 1.0; })
        .in({kFloat16})
        .declares(R"("arithmetic": "storage", "accumulate": "storage", "rounding": "stochastic")")
        .witness([axis](Name op) {
          SplineSizes sizes{.type = kFloat16};
          sizes.*axis.size = 4097;
          Request call = spline(op, sizes);
          call[axis.tensor].scale_slices(axis.axis, [](int64_t i) { return i == 4096; });
          return call;
        });
  }
}

const Registration kRegistration("core", [](Set& set) {
  add_channel_faults(set);
  add_spline_count_faults(set);
  add_edge_faults(set);
  add_narrow_index_faults(set);
  add_weak_contract_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
