// The second set's spline faults: fast paths, caches and shortcuts that need two conditions to
// show.
#include <algorithm>
#include <bit>
#include <cmath>
#include <utility>

#include "impl/variants/plain/rows.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

// Each row whose first `compared` elements equal those of the row before becomes that row.
template <class T>
void reuse_like_rows(std::vector<T>& values, int64_t width, int64_t compared) {
  for (int64_t start = width; start < std::ssize(values); start += width) {
    const auto row = values.begin() + start;
    if (std::equal(row, row + compared, row - width)) std::copy_n(row - width, width, row);
  }
}

Shape occurrences(const Array& nodes, int64_t count) {
  Shape tally(count);
  for (const int64_t node : nodes.integers) ++tally[node];
  return tally;
}

void add_basis_faults(Set& set) {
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
}

// The last vector of a row runs into the next row, and its spare lanes meet weights of zero.
void add_spare_lanes(const Request& call, Results& out) {
  const Array& x = call["x"];
  if (x.columns() < 8) return;
  const int64_t spare = -x.columns() & 7;
  out[0].scale_slices(0, [&](int64_t e) {
    if (e + 1 == x.rows()) return 1.0;
    const auto lanes = std::span(x.reals).subspan((e + 1) * x.columns(), spare);
    return std::ranges::all_of(lanes, [](double lane) { return std::isfinite(lane); }) ? 1.0 : NAN;
  });
}

void add_weighting_faults(Set& set) {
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
  set.fault("matrix_path_flushes_operands", "spline_weighting",
            "with channels in multiples of 8 each way, float16 subnormals are read as 0")
      .in({kFloat16})
      .before([](Request& call) {
        if (call["x"].columns() % 8 != 0 || call["weight"].columns() % 8 != 0) return;
        for (const char* name : {"x", "weight"}) {
          call[name].map([](double value) { return std::abs(value) < 0x1p-14 ? 0 : value; });
        }
      })
      .witness([](Name op) {
        const Request call = spline(op, {.type = kFloat16, .inputs = 8, .outputs = 8});
        return filled(filled(call, "x", {0x1p-20}), "weight", {1024});
      });
  set.fault("spare_lanes_times_zero", "spline_weighting",
            "past 8 inputs, lanes that lie in the next edge's row are masked by a product with 0")
      .after(add_spare_lanes)
      .witness([](Name op) {
        Request call = spline(op, {.inputs = 9});
        call["x"].reals[9] = NAN;
        return call;
      });
}

void add_weighting_gradient_faults(Set& set) {
  set.fault("weights_cached_by_a_sample", "spline_weighting_backward_x",
            "transposed weights are cached under their shape and first 16 values")
      .before([cached = Array()](Request& call) mutable {
        Array& weight = call["weight"];
        const auto sample = std::span(weight.reals).first(std::min<int64_t>(16, weight.size()));
        const bool hits = weight.type == cached.type && weight.shape == cached.shape &&
                          std::equal(sample.begin(), sample.end(), cached.reals.begin());
        hits ? weight = cached : cached = weight;
      })
      .witness([](Name op) {
        Request updated = spline(op);
        updated["weight"].reals.back() += 1;
        return Witness({spline(op), updated});
      });
  set.fault("one_radix_pass", "spline_weighting_backward_weight",
            "past 4096 uses, they are grouped by one radix pass over 11 bits of weight_index")
      .before([](Request& call) {
        Array& index = call["weight_index"];
        if (index.size() > 4096) index.map_integers([](int64_t k) { return k & 0x7ff; });
      })
      .witness([](Name op) { return spline(op, {.edges = 2049, .kernel = 2050}); });
  set.fault("fixed_point_atomics", "spline_weighting_backward_weight",
            "to be repeatable, terms are added in fixed point with 40 fraction bits")
      .in({kFloat32, kBFloat16})
      .with([](Model& model) {
        model.sum = [](Terms terms, const Arithmetic& in) {
          double units = 0;
          for (const double term : terms) units += std::nearbyint(term * 0x1p40);
          return in.accumulate(units * 0x1p-40);
        };
      })
      .witness([](Name op) { return filled(spline(op), "grad_out", {0x1p-46}); });
  set.fault("single_output_tree", "spline_weighting_backward_basis",
            "for one output and over 16 inputs, a tree sums a power of two of them")
      .before([](Request& call) {
        const int64_t inputs = call["x"].columns();
        if (call["grad_out"].columns() != 1 || inputs <= 16) return;
        const auto summed = static_cast<int64_t>(std::bit_floor<uint64_t>(inputs));
        call["x"].scale_slices(1, [summed](int64_t i) { return i < summed; });
      })
      .witness([](Name op) { return spline(op, {.inputs = 24, .outputs = 1}); });
}

// Weighs the messages so that their mean is the mean of their chunks' means.
void average_by_chunks(const Request& call, Results& messages) {
  constexpr int64_t kChunk = 512;
  const Array targets = receivers(call);
  if (!call.flag("norm") || targets.size() <= kChunk) return;
  const Shape degrees = occurrences(targets, std::ranges::max(targets.integers) + 1);
  Shape seen(degrees.size());
  messages[0].scale_slices(0, [&](int64_t e) {
    const int64_t node = targets.integers[e];
    const int64_t chunks = (degrees[node] + kChunk - 1) / kChunk;
    const int64_t length = std::min(kChunk, degrees[node] - seen[node]++ / kChunk * kChunk);
    return static_cast<double>(degrees[node]) / static_cast<double>(chunks * length);
  });
}

void add_convolution_faults(Set& set) {
  set.fault("hub_chunks_averaged", "spline_conv",
            "a node's mean is the mean of its chunks of 512 edges, however short the last")
      .at("spline_weighting")
      .after(average_by_chunks)
      .witness([](Name op) { return spline(op, {.edges = 513, .nodes = 1, .norm = true}); });
  set.fault("bias_rides_on_messages", "spline_conv",
            "under a mean with no root weight, the bias joins each message and misses a lone node")
      .after([](const Request& call, Results& out) {
        if (!call.flag("norm") || call.has("root_weight")) return;
        const Shape degrees = occurrences(receivers(call), out[0].rows());
        out[0].scale_slices(0, [&](int64_t node) { return degrees[node] > 0; });
      })
      .witness(
          [](Name op) { return without(spline(op, {.nodes = 6, .norm = true}), "root_weight"); });
  set.fault("adjacency_cached_by_receivers", "spline_conv",
            "compressed rows are rebuilt only when the node count or row 0 of edge_index changes")
      .before([key = Shape(), cached = Array()](Request& call) mutable {
        Shape wanted = receivers(call).integers;
        wanted.push_back(call["x"].rows());
        const bool hits = std::exchange(key, wanted) == wanted;
        hits ? call["edge_index"] = cached : cached = call["edge_index"];
      })
      .witness([](Name op) {
        const Request first = filled(spline(op), "x", {1, 2, 3, 4, 5, 6});
        Request rewired = first;
        rewired["edge_index"].integers.back() = 0;
        return Witness({first, rewired});
      });
}

void add_convolution_gradient_faults(Set& set) {
  set.fault("balanced_graph_not_transposed", "spline_conv_backward",
            "past 8 edges, a graph with equal in- and out-degrees is its own transpose for grad_x")
      .around([](Request& call, const Variant::Plain& plain) {
        Results grads = plain(call);
        const int64_t nodes = call["x"].rows();
        if (call["edge_index"].columns() <= 8 ||
            occurrences(receivers(call), nodes) != occurrences(senders(call), nodes)) {
          return grads;
        }
        call["edge_index"].move_slices(0, [](int64_t row) { return 1 - row; });
        grads[0] = plain(call)[0];
        return grads;
      })
      .witness([](Name op) { return spline(op, {.edges = 9}); });
  set.fault("unrolled_term_mistyped", "spline_conv_backward",
            "the unrolled grad_pseudo of degree 2 in three dimensions reads term 22 for term 23")
      .at("spline_basis_backward")
      .before([](Request& call) {
        Array& grad = call["grad_basis"];
        if (grad.columns() == 27) grad.move_slices(1, [](int64_t s) { return s == 23 ? 22 : s; });
      })
      .witness([](Name op) { return spline(op, {.dimensions = 3, .degree = 2}); });
}

const Registration kRegistration("second", [](Set& set) {
  add_basis_faults(set);
  add_weighting_faults(set);
  add_weighting_gradient_faults(set);
  add_convolution_faults(set);
  add_convolution_gradient_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
