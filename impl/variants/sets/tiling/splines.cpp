// Spline ops that lose or repeat elements past a vector, tile, thread or counter limit.
#include <algorithm>
#include <bit>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

using Times = double (*)(int64_t position, int64_t extent);
constexpr int64_t kTile = 32;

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
      {"spline_conv", "root_inputs", kInputs, "dense_product", "left", 1},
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
      {"spline_conv*", "edges", kEdges, "scatter_rows", "rows", 0}};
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

int64_t tiles_in(int64_t extent) { return (extent + kTile - 1) / kTile; }

// Blocks run down the columns of a group of tile rows. The last group has too few blocks for that.
void leave_unvisited_tiles(const Request&, Results& out) {
  constexpr int64_t kGroup = 4;
  Array& result = out[0];
  const int64_t tile_rows = tiles_in(result.rows());
  if (tile_rows <= kGroup) return;
  const int64_t last_group = tile_rows / kGroup * kGroup;
  const int64_t blocks = (tile_rows - last_group) * tiles_in(result.columns());
  for (int64_t i = last_group * kTile * result.columns(); i < result.size(); ++i) {
    const int64_t row = i / result.columns() / kTile - last_group;
    const int64_t column = i % result.columns() / kTile;
    if (column * kGroup + row >= blocks) result.reals[i] = 0;
  }
}

void add_block_faults(Set& set) {
  set.fault("single_output_tree", "spline_weighting_backward_basis",
            "for one output and over 16 inputs, a tree sums a power of two of them")
      .before([](Request& call) {
        const int64_t inputs = call["x"].columns();
        if (call["grad_out"].columns() != 1 || inputs <= 16) return;
        const auto summed = static_cast<int64_t>(std::bit_floor<uint64_t>(inputs));
        call["x"].scale_slices(1, [summed](int64_t i) { return i < summed; });
      })
      .witness([](Name op) { return spline(op, {.inputs = 24, .outputs = 1}); });
  set.fault("staged_for_three_dimensions", "spline_basis",
            "a block of 256 edges stages 768 coordinates, and reads any later one as 0")
      .before([](Request& call) {
        Array& pseudo = call["pseudo"];
        for (int64_t i = 0; i < pseudo.size(); ++i) {
          if (i % (256 * pseudo.columns()) >= 768) pseudo.reals[i] = 0;
        }
      })
      .witness([](Name op) { return spline(op, {.edges = 193, .dimensions = 4}); });
  set.fault("last_tile_group_not_clamped", "spline_weighting",
            "tiles of 32 by 32 run in groups of 4 rows, and a short last group misses columns")
      .after(leave_unvisited_tiles)
      .witness([](Name op) { return spline(op, {.edges = 129, .outputs = 33}); });
  set.fault("epilogue_reads_other_buffer", "spline_weighting",
            "inputs are double-buffered by 32, and an odd count from 3 ends on the stale buffer")
      .before([](Request& call) {
        const int64_t tiles = tiles_in(call["x"].columns());
        if (tiles < 3 || tiles % 2 == 0) return;
        for (const char* name : {"x", "weight"}) {
          call[name].move_slices(1,
                                 [&](int64_t i) { return i / kTile == tiles - 1 ? i - kTile : i; });
        }
      })
      .witness([](Name op) { return spline(op, {.inputs = 96}); });
  set.fault("corner_tile_not_transposed", "spline_weighting_backward_x",
            "the blocked transpose handles both ragged edges of a weight, but not their corner")
      .before([](Request& call) {
        Array& weight = call["weight"];
        const int64_t inputs = weight.shape[1];
        const int64_t outputs = weight.shape[2];
        if (std::min(inputs, outputs) < kTile) return;
        for (int64_t i = 0; i < weight.size(); ++i) {
          const bool is_below = i / outputs % inputs >= inputs / kTile * kTile;
          if (is_below && i % outputs >= outputs / kTile * kTile) weight.reals[i] = 0;
        }
      })
      .witness([](Name op) { return spline(op, {.inputs = 33, .outputs = 33}); });
  set.fault("shuffle_crosses_half_warps", "spline_weighting_backward_basis",
            "from 128 edges of 9 to 16 outputs, two results share a warp and the first gets both")
      .after([](const Request& call, Results& out) {
        const int64_t outputs = call["grad_out"].columns();
        if (out[0].rows() < 128 || outputs <= 8 || outputs > 16) return;
        std::vector<double>& grad = out[0].reals;
        for (size_t i = 0; i + 1 < grad.size(); i += 2) grad[i] += grad[i + 1];
      })
      .witness([](Name op) { return spline(op, {.edges = 128, .outputs = 12}); });
}

const Registration kSplinesSet("tiling", [](Set& set) {
  add_channel_faults(set);
  add_spline_count_faults(set);
  add_edge_faults(set);
  add_weak_contract_faults(set);
  add_block_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
