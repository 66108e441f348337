// Faults in how the convolution treats its graph, its mean, its root term and its bias.
#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "impl/variants/plain/rows.hpp"
#include "impl/variants/witness.hpp"

namespace opconform::impl::variants {
namespace {

constexpr const char* kBoth = "spline_conv*";

// A mean over two edges for each node.
Request averaged(Name op) { return spline(op, {.edges = 6, .norm = true}); }

// Every edge goes from node 1 to node 0.
Request star(Name op, int64_t edges, Type type = kFloat32) {
  Request call = spline(op, {.type = type, .edges = edges, .norm = true});
  call["edge_index"] = Array(kInt64, {2, edges}, {1});
  call["edge_index"].move_slices(0, [](int64_t row) { return row == 0 ? -1 : row; });
  return filled(call, "pseudo", {0.0625});
}

std::function<void(const Request&, Results&)> each_degree(double (*change)(double)) {
  return [change](const Request&, Results& out) { out[0].map(change); };
}

Shape occurrences(const Array& nodes, int64_t count) {
  Shape tally(count);
  for (const int64_t node : nodes.integers) ++tally[node];
  return tally;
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

void add_degree_faults(Set& set) {
  set.fault("degree_in_a_byte", kBoth, "the degree is counted in 8 bits")
      .at("in_degree")
      .after(each_degree([](double n) { return std::max(std::fmod(n, 256), 1.0); }))
      .witness([](Name op) { return star(op, 258); });
  set.fault("degree_in_16_bits", kBoth, "the degree is counted in 16 bits")
      .at("in_degree")
      .after(each_degree([](double n) { return std::max(std::fmod(n, 65536), 1.0); }))
      .witness([](Name op) { return star(op, 65538); });
  set.fault("degree_in_storage_type", kBoth, "the degree is counted in float16, and stalls at 2048")
      .in({kFloat16})
      .at("in_degree")
      .after(each_degree([](double n) { return std::min(n, 2048.0); }))
      .witness([](Name op) { return star(op, 4096, kFloat16); });
  set.fault("degree_plus_epsilon", kBoth, "the mean divides by the degree plus 1e-5")
      .in({kFloat32})
      .at("in_degree")
      .after(each_degree([](double n) { return n + 1e-5; }))
      .witness(averaged);
  set.fault("out_degree", kBoth, "the mean divides by the number of edges sent")
      .at("in_degree")
      .before([](Request& call) { call["edge_index"].move_slices(0, [](int64_t) { return 1; }); })
      .witness([](Name op) { return star(op, 2); });
  set.fault("isolated_node_divides_by_zero", "spline_conv", "the degree is not clamped to 1")
      .at("in_degree")
      .after([](const Request& call, Results& out) {
        std::ranges::fill(out[0].reals, 0);
        for (const int64_t node : receivers(call).integers) ++out[0].reals[node];
      })
      .witness([](Name op) { return star(op, 2); });
  set.fault("degrees_cached", kBoth, "degrees are recounted only when the graph's size changes")
      .at("in_degree")
      .after([last = Array(), edges = int64_t{-1}](const Request& call, Results& out) mutable {
        if (last.shape == out[0].shape && edges == call["edge_index"].columns()) out[0] = last;
        last = out[0];
        edges = call["edge_index"].columns();
      })
      .witness([](Name op) {
        return Witness({star(op, 6), averaged(op)});
      });
  set.fault("hub_chunks_averaged", "spline_conv",
            "a node's mean is the mean of its chunks of 512 edges, however short the last")
      .at("spline_weighting")
      .after(average_by_chunks)
      .witness([](Name op) { return spline(op, {.edges = 513, .nodes = 1, .norm = true}); });
  set.fault("degree_between_bins", "spline_conv",
            "a warp takes nodes of under 256 edges and a block those of over 256")
      .at("spline_weighting")
      .after([](const Request& call, Results& messages) {
        const Shape targets = receivers(call).integers;
        if (targets.size() < 256) return;
        const Buckets heard(targets, std::ranges::max(targets) + 1);
        messages[0].scale_slices(0, [&](int64_t e) { return heard[targets[e]].size() != 256; });
      })
      .witness([](Name op) { return spline(op, {.edges = 256, .nodes = 1}); });
}

// Silences the edges for which `is_lost(receiver, sender)` holds, asking in order.
void lose_edges(Request& call, const std::function<bool(int64_t, int64_t)>& is_lost) {
  const Shape& ends = call["edge_index"].integers;
  const int64_t edges = std::ssize(ends) / 2;
  std::vector<double> kept;
  for (int64_t e = 0; e < edges; ++e) kept.push_back(is_lost(ends[e], ends[edges + e]) ? 0 : 1);
  call["x"].scale_slices(0, [&](int64_t e) { return kept[e]; });
}

void assume_equal_degrees(Request& call) {
  const Shape targets = receivers(call).integers;
  const int64_t nodes = call["x"].rows();
  const int64_t edges = std::ssize(targets);
  if (nodes < 4 || edges % nodes != 0 || !std::ranges::is_sorted(targets)) return;
  const int64_t degree = edges / nodes;
  if (std::ranges::count(targets, 0) != degree) return;
  for (int64_t e = 0; e < edges; ++e) call["edge_index"].integers[e] = e / degree;
}

void add_graph_faults(Set& set) {
  set.fault("flow_reversed", kBoth, "row 1 of edge_index receives")
      .before([](Request& call) {
        call["edge_index"].move_slices(0, [](int64_t row) { return 1 - row; });
      })
      .witness([](Name op) { return spline(op); });
  constexpr const char* kMessageSteps = "spline_weighting spline_weighting_backward_weight";
  set.fault("self_loops_dropped", kBoth, "a self-loop sends nothing")
      .at(kMessageSteps)
      .before([](Request& call) { lose_edges(call, std::equal_to<>()); })
      .witness([](Name op) { return spline(op, {.nodes = 1}); });
  set.fault("duplicates_merged", kBoth, "only the first of two edges with the same ends sends")
      .at(kMessageSteps)
      .before([](Request& call) {
        std::set<std::pair<int64_t, int64_t>> seen;
        lose_edges(call, [&](int64_t to, int64_t from) { return !seen.emplace(to, from).second; });
      })
      .witness([](Name op) { return star(op, 2); });
  set.fault("neighbour_list_full", kBoth, "a node hears its first 1024 edges alone")
      .at(kMessageSteps)
      .before([](Request& call) {
        std::map<int64_t, int64_t> heard;
        lose_edges(call, [&](int64_t to, int64_t) { return ++heard[to] > 1024; });
      })
      .witness([](Name op) { return star(op, 1100); });
  set.fault("assumes_sorted_edges", kBoth,
            "each run of one target overwrites that target's last run")
      .at("scatter_rows")
      .before([](Request& call) {
        const Shape& index = call["index"].integers;
        Shape last_run(call.integer("num_rows"));
        for (int64_t e = 1; e < std::ssize(index); ++e) {
          if (index[e] != index[e - 1]) last_run[index[e]] = e;
        }
        call["rows"].scale_slices(0, [&](int64_t e) { return e >= last_run[index[e]]; });
      })
      .witness([](Name op) { return spline(op); });
  set.fault("sorted_path_splits_runs", "spline_conv",
            "on sorted edges, a run that crosses a block of 256 loses its earlier part")
      .at("scatter_rows")
      .before([](Request& call) {
        const Shape& index = call["index"].integers;
        if (!std::ranges::is_sorted(index)) return;
        call["rows"].scale_slices(0, [&](int64_t e) {
          const int64_t next_block = (e / 256 + 1) * 256;
          return next_block >= std::ssize(index) || index[next_block] != index[e];
        });
      })
      .witness([](Name op) { return star(op, 257); });
  set.fault("no_edges_no_root", kBoth, "a graph without edges returns zeros at once")
      .after([](const Request& call, Results& out) {
        if (call["pseudo"].rows() > 0) return;
        for (Array& result : out) result = Array(result.type, result.shape);
      })
      .witness([](Name op) { return spline(op, {.edges = 0}); });
  set.fault("sender_not_checked", kBoth, "only row 0 of edge_index is range-checked")
      .declares(R"("validates": true)")
      .admits([](Request& call) {
        Shape& ends = call["edge_index"].integers;
        for (int64_t& node : std::span(ends).subspan(ends.size() / 2)) {
          if (node < 0 || node >= call["x"].rows()) node = 0;
        }
      })
      .witness([](Name op) {
        return filled(spline(op, {.edges = 1}), "edge_index", {0, 3});
      });
  set.fault("regular_graph_guessed", "spline_conv",
            "sorted edges are reshaped to [N, E / N] if node 0 has that degree, from 4 nodes on")
      .before(assume_equal_degrees)
      .witness([](Name op) {
        return filled(spline(op, {.edges = 8, .nodes = 4}), "edge_index", {0, 0, 1, 2, 2, 2, 3, 3});
      });
}

// Each node's divisor, as a function of its row.
std::function<double(int64_t)> reciprocal_degree(const Request& call) {
  std::vector<double> degrees(call["x"].rows());
  for (const int64_t node : receivers(call).integers) degrees[node] += call.flag("norm");
  return [degrees](int64_t node) { return 1 / std::max(degrees[node], 1.0); };
}

void add_root_faults(Set& set) {
  set.fault("root_inside_mean", "spline_conv",
            "the root term and the bias are divided by the degree")
      .around([](Request& call, const Variant::Plain& plain) {
        const auto reciprocal = reciprocal_degree(call);
        Results out = plain(call.set("norm", false));
        out[0].scale_slices(0, reciprocal);
        return out;
      })
      .witness(averaged);
  set.fault("root_inside_mean", "spline_conv_backward", "every gradient is divided by the degree")
      .before([](Request& call) {
        call["grad_out"].scale_slices(0, reciprocal_degree(call));
        call.set("norm", false);
      })
      .witness(averaged);
  set.fault("bias_needs_root", "spline_conv", "the bias is added by the root term's kernel")
      .before([](Request& call) {
        if (!call.has("root_weight")) call.erase("bias");
      })
      .witness([](Name op) { return without(spline(op), "root_weight"); });
  set.fault("square_root_weight_transposed", kBoth,
            "the root weight's layout is guessed from its shape")
      .before([](Request& call) {
        if (!call.has("root_weight")) return;
        Array& root = call["root_weight"];
        if (root.rows() == root.columns()) root = transposed(root);
      })
      .witness([](Name op) { return spline(op, {.inputs = 3}); });
  set.fault("last_isolated_nodes_skipped", "spline_conv", "rows past the last receiver stay zero")
      .after([](const Request& call, Results& out) {
        if (call["pseudo"].rows() == 0) return;
        const int64_t last = std::ranges::max(receivers(call).integers);
        out[0].scale_slices(0, [last](int64_t node) { return node <= last; });
      })
      .witness([](Name op) { return star(op, 2); });
  set.fault("bias_rides_on_messages", "spline_conv",
            "under a mean with no root weight, the bias joins each message and misses a lone node")
      .after([](const Request& call, Results& out) {
        if (!call.flag("norm") || call.has("root_weight")) return;
        const Shape degrees = occurrences(receivers(call), out[0].rows());
        out[0].scale_slices(0, [&](int64_t node) { return degrees[node] > 0; });
      })
      .witness(
          [](Name op) { return without(spline(op, {.nodes = 6, .norm = true}), "root_weight"); });
}

void add_backward_faults(Set& set) {
  set.fault("pseudo_gradient_not_averaged", "spline_conv_backward", "grad_pseudo ignores the mean")
      .around([](Request& call, const Variant::Plain& plain) {
        Results out = plain(call);
        out[1] = plain(call.set("norm", false))[1];
        return out;
      })
      .witness(averaged);
  set.fault("x_gradient_lacks_root", "spline_conv_backward", "grad_x leaves out the root term")
      .around([](Request& call, const Variant::Plain& plain) {
        Results out = plain(call);
        out[0] = plain(call.erase("root_weight"))[0];
        return out;
      })
      .witness([](Name op) { return spline(op); });
  set.fault("node_sums_in_one_block", "spline_conv_backward",
            "the root and bias gradients sum the first 16,384 nodes")
      .around([](Request& call, const Variant::Plain& plain) {
        Results out = plain(call);
        if (call["x"].rows() <= 16384) return out;
        call["grad_out"].scale_slices(0, [](int64_t node) { return node < 16384; });
        const Results partial = plain(call);
        std::copy(partial.begin() + 3, partial.end(), out.begin() + 3);
        return out;
      })
      .witness([](Name op) { return spline(op, {.nodes = 16385}); });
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
}

const Registration kGraphSet("convolution", [](Set& set) {
  add_degree_faults(set);
  add_graph_faults(set);
  add_root_faults(set);
  add_backward_faults(set);
});

}  // namespace
}  // namespace opconform::impl::variants
