// Faults in gathering weights and nodes by an index, and in scattering to them.
#include <algorithm>
#include <numeric>
#include <utility>

#include "impl/variants/splines.hpp"

namespace opconform::impl::variants {
namespace {

constexpr int64_t kTile = 32;
constexpr const char* kWeightGradientOps = "spline_weighting_backward_weight spline_conv_backward";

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
  set.fault("one_radix_pass", "spline_weighting_backward_weight",
            "past 4096 uses, they are grouped by one radix pass over 11 bits of weight_index")
      .before([](Request& call) {
        Array& index = call["weight_index"];
        if (index.size() > 4096) index.map_integers([](int64_t k) { return k & 0x7ff; });
      })
      .witness([](Name op) { return spline(op, {.edges = 2049, .kernel = 2050}); });
}

void add_layout_faults(Set& set) {
  set.fault("weight_row_stride", "spline_weighting spline_weighting_backward_[xb]* spline_conv",
            "a weight's rows are taken to be as long as its columns")
      .before([](Request& call) {
        const Array right = call["weight"];
        const int64_t inputs = right.shape[1];
        const int64_t outputs = right.shape[2];
        for (int64_t i = 0; i < right.size(); ++i) {
          const int64_t wrong = i + i / outputs % inputs * (inputs - outputs);
          call["weight"].reals[i] = right.reals[wrong % right.size()];
        }
      })
      .witness([](Name op) { return spline(op); });
  set.fault("index_not_checked", "spline_weighting*", "an index one past the end is accepted")
      .declares(R"("validates": true)")
      .admits([](Request& call) {
        const bool has_weight = call.has("weight") && call["weight"].rank() > 0;
        const int64_t end = has_weight ? call["weight"].rows() : call.integer("num_weights");
        call["weight_index"].map_integers(
            [end](int64_t index) { return index == end ? 0 : index; });
      })
      .witness([](Name op) { return filled(spline(op), "weight_index", {5}); });
  set.fault("negative_index_wraps", "spline_weighting",
            "only the upper bound of an index is checked")
      .declares(R"("validates": true)")
      .admits([](Request& call) {
        call["weight_index"].map_integers(
            [](int64_t index) { return std::max<int64_t>(index, 0); });
      })
      .witness([](Name op) { return filled(spline(op), "weight_index", {-1}); });
  set.fault("weights_kept_between_edges", "spline_weighting",
            "from 128 edges of 8 splines, weights are reloaded only when a row's first index moves")
      .before([](Request& call) {
        Array& index = call["weight_index"];
        if (index.rows() < 128 || index.columns() < 8) return;
        reuse_like_rows(index.integers, index.columns(), 1);
      })
      .witness([](Name op) {
        Request call = spline(op, {.edges = 128, .splines = 8});
        return filled(call, "weight_index", {0, 1, 2, 3, 4, 1, 2, 3, 0, 4, 4, 4, 4, 4, 4, 4});
      });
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

void add_weight_gradient_faults(Set& set) {
  set.fault("lanes_collide", kWeightGradientOps,
            "neighbouring edges in one vector that share a weight lose an update")
      .at("spline_weighting_backward_weight")
      .before([](Request& call) {
        Array& basis = call["basis"];
        const Shape& index = call["weight_index"].integers;
        const int64_t width = basis.columns();
        for (int64_t i = 0; i < basis.rows() / 16 * 16 * width; ++i) {
          if (i / width % 16 != 15 && index[i] == index[i + width]) basis.reals[i] = 0;
        }
      })
      .witness([](Name op) { return spline(op, {.edges = 16, .kernel = 2}); });
  set.fault("crowded_weight_loses_updates", kWeightGradientOps,
            "a weight's list of uses holds 4096 entries")
      .at("spline_weighting_backward_weight")
      .before([](Request& call) {
        Shape uses(call.integer("num_weights"));
        double* basis = call["basis"].reals.data();
        for (const int64_t index : call["weight_index"].integers) *basis++ *= ++uses[index] <= 4096;
      })
      .witness([](Name op) { return spline(op, {.edges = 4100, .kernel = 2}); });
  set.fault("unused_weights_stale", kWeightGradientOps,
            "a weight that no edge uses keeps its gradient from the last call of that shape")
      .at("spline_weighting_backward_weight")
      .after([last = Array()](const Request& call, Results& out) mutable {
        if (last.shape == out[0].shape) {
          const int64_t width = last.shape[1] * last.shape[2];
          for (const int64_t k : call["weight_index"].integers) {
            std::copy_n(out[0].reals.begin() + k * width, width, last.reals.begin() + k * width);
          }
          out[0].reals = last.reals;
        }
        last = out[0];
      })
      .witness([](Name op) {
        return Witness({spline(op), spline(op, {.edges = 1})});
      });
  set.fault("sized_by_largest_index", "spline_weighting_backward_weight",
            "the gradient ends at the last weight in use")
      .before([](Request& call) {
        const Shape& index = call["weight_index"].integers;
        if (!index.empty()) call.set("num_weights", std::ranges::max(index) + 1);
      })
      .witness([](Name op) {
        return filled(spline(op), "weight_index", {0, 1});
      });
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
}

const Registration kWeightsSet("index", [](Set& set) {
  add_narrow_index_faults(set);
  add_layout_faults(set);
  add_weight_gradient_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
