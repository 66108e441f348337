// The third set's faults in the weighting and its gradients: the habits of matrix kernels.
#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr int64_t kTile = 32;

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

void share_exponents(Request& call) {
  constexpr int64_t kBlock = 16;
  Array& x = call["x"];
  for (int64_t e = 0; e < x.rows(); ++e) {
    for (int64_t start = 0; start + kBlock <= x.columns(); start += kBlock) {
      const Terms block = Terms(x.reals).subspan(e * x.columns() + start, kBlock);
      double largest = 0;
      for (const double value : block) largest = std::max(largest, std::abs(value));
      if (largest == 0 || std::isinf(largest)) continue;
      const double quantum = Format::of(kFloat32).spacing(largest);
      for (double& value : block) value = std::nearbyint(value / quantum) * quantum;
    }
  }
}

void add_forward_faults(Set& set) {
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
  set.fault("run_guessed_from_its_ends", "spline_weighting",
            "4 or more indices whose ends lie S - 1 apart are loaded as one run of weights")
      .before([](Request& call) {
        Array& index = call["weight_index"];
        const int64_t width = index.columns();
        if (width < 4) return;
        for (auto row = index.integers.begin(); row != index.integers.end(); row += width) {
          if (row[width - 1] - row[0] == width - 1) std::iota(row, row + width, row[0]);
        }
      })
      .witness([](Name op) {
        return filled(spline(op, {.splines = 4}), "weight_index", {0, 4, 1, 3});
      });
  set.fault("block_floating_point", "spline_weighting",
            "each 16 inputs share the largest one's exponent, so the small ones lose bits")
      .before(share_exponents)
      .witness([](Name op) {
        Request call = filled(spline(op, {.inputs = 16}), "x", {0x1p26, 1});
        call["weight"].scale_slices(1, [](int64_t i) { return i % 2 == 1; });
        return call;
      });
}

double from_three_halves(double value) {
  static const Rounder half(kFloat16);
  double total = 0;
  for (int part = 0; part < 3; ++part) total += half(value - total);
  return total;
}

void add_input_gradient_faults(Set& set) {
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
  set.fault("split_into_unscaled_halves", "spline_weighting_backward_x",
            "from 16 channels each way, grad_out is three float16 parts, with float16's range")
      .in({kFloat32})
      .before([](Request& call) {
        const Shape& shape = call["weight"].shape;
        if (std::min(shape[1], shape[2]) >= 16) call["grad_out"].map(from_three_halves);
      })
      .witness([](Name op) {
        return filled(spline(op, {.inputs = 16, .outputs = 16}), "grad_out", {0x1p-30});
      });
}

void merge_colliding_weights(Request& call) {
  Array& index = call["weight_index"];
  std::map<int64_t, int64_t> owners;
  for (int64_t use = 0; use < index.size(); ++use) {
    if (use % (kTile * index.columns()) == 0) owners.clear();
    int64_t& weight = index.integers[use];
    weight = owners.emplace(weight % 256, weight).first->second;
  }
}

// Rounding an odd address down moves the whole matrix back by one element.
void align_pairs_down(const Request&, Results& out) {
  const int64_t area = out[0].shape[1] * out[0].shape[2];
  if (area < 32 || area % 2 == 0) return;
  std::vector<double>& grad = out[0].reals;
  for (int64_t k = 1; k < out[0].rows(); k += 2) {
    for (int64_t i = k * area; i < (k + 1) * area; ++i) grad[i - 1] += std::exchange(grad[i], 0);
  }
}

void add_weight_gradient_faults(Set& set) {
  set.fault("stops_at_an_empty_group", "spline_weighting_backward_weight",
            "from 256 edges on, a grouped product ends at the first gap among the weights in use")
      .after([](const Request& call, Results& out) {
        const Array& index = call["weight_index"];
        if (index.rows() < 256) return;
        std::vector<bool> used(out[0].rows());
        for (const int64_t k : index.integers) used[k] = true;
        const auto first = std::find(used.begin(), used.end(), true);
        const int64_t gap = std::find(first, used.end(), false) - used.begin();
        out[0].scale_slices(0, [gap](int64_t k) { return k < gap; });
      })
      .witness([](Name op) {
        return filled(spline(op, {.edges = 256}), "weight_index", {0, 2});
      });
  set.fault("slots_without_tags", "spline_weighting_backward_weight",
            "32 edges accumulate in 256 direct-mapped slots, and two weights in one slot merge")
      .before(merge_colliding_weights)
      .witness([](Name op) {
        return filled(spline(op, {.kernel = 258}), "weight_index", {1, 257});
      });
  set.fault(
         "paired_atomics_misaligned", "spline_weighting_backward_weight",
         "float16 is added in aligned pairs, which shifts every other matrix of odd size over 32")
      .in({kFloat16})
      .after(align_pairs_down)
      .witness([](Name op) { return spline(op, {.type = kFloat16, .inputs = 5, .outputs = 7}); });
}

void add_basis_gradient_faults(Set& set) {
  set.fault("shuffle_crosses_half_warps", "spline_weighting_backward_basis",
            "from 128 edges of 9 to 16 outputs, two results share a warp and the first gets both")
      .after([](const Request& call, Results& out) {
        const int64_t outputs = call["grad_out"].columns();
        if (out[0].rows() < 128 || outputs <= 8 || outputs > 16) return;
        std::vector<double>& grad = out[0].reals;
        for (size_t i = 0; i + 1 < grad.size(); i += 2) grad[i] += grad[i + 1];
      })
      .witness([](Name op) { return spline(op, {.edges = 128, .outputs = 12}); });
  set.fault("flushes_the_first_binade", "spline_weighting_backward_basis",
            "declares flushing, and reads x as 0 up to an exponent field of 1, not 0")
      .in({kFloat16})
      .declares(R"("subnormals": "flush")")
      .before([](Request& call) {
        call["x"].map([](double value) { return std::abs(value) < 0x1p-13 ? 0 : value; });
      })
      .witness([](Name op) { return filled(spline(op, {.type = kFloat16}), "x", {0x1.8p-14}); });
}

const Registration kRegistration("third", [](Set& set) {
  add_forward_faults(set);
  add_input_gradient_faults(set);
  add_weight_gradient_faults(set);
  add_basis_gradient_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
