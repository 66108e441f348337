#include "properties/spline/structure.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

namespace opconform::spline {
namespace {

// Each coordinate on a knot doubles the choices of cell that the judge must try.
constexpr int kMostKnotsInRow = 3;

struct Edge {
  int64_t receiver;
  int64_t sender;
};

std::vector<Edge> ladder_edges(Stream& stream, int64_t nodes) {
  std::vector<int64_t> ends;
  for (int64_t node = 0; node < nodes; ++node) ends.insert(ends.end(), ladder_degree(node), node);
  std::vector<Edge> edges;
  const std::vector<int64_t> receivers = stream.permutation(std::ssize(ends));
  const std::vector<int64_t> senders = stream.permutation(std::ssize(ends));
  const bool is_sorted = stream.chance(0.5);
  for (size_t e = 0; e < ends.size(); ++e) {
    edges.push_back({is_sorted ? ends[e] : ends[receivers[e]], ends[senders[e]]});
  }
  return edges;
}

std::vector<Edge> draw_edges(Stream& stream, const Sizes& sizes) {
  if (sizes.topology == Topology::kLadder) return ladder_edges(stream, sizes['N']);
  const int64_t nodes = sizes['N'];
  const int64_t count = sizes['E'];
  const int64_t hub = stream.chance(0.5) ? 0 : nodes - 1;
  const auto degree = static_cast<int64_t>(std::bit_ceil<uint64_t>((count + nodes - 1) / nodes));
  const auto any = [&] {
    return stream.chance(0.2) ? stream.position(nodes) : stream.integer(0, nodes - 1);
  };
  const auto inner = [&] { return nodes < 3 ? any() : stream.integer(1, nodes - 2); };
  const auto leaf = [&](int64_t e) { return (hub + 1 + e * (nodes - 1) / count) % nodes; };
  std::vector<Edge> edges;
  for (int64_t e = 0; e < count; ++e) {
    Edge edge{any(), any()};
    switch (sizes.topology) {
      case Topology::kRegular:
        edge.receiver = nodes - 1 - e / degree;
        break;
      case Topology::kRing:
        edge = {e % nodes, (e + 1) % nodes};
        break;
      case Topology::kSelfLoops:
        if (stream.chance(0.7)) edge.sender = edge.receiver;
        break;
      case Topology::kDuplicates:
        if (e > 0 && stream.chance(0.6))
          edge = edges[stream.chance(0.5) ? e - 1 : stream.integer(0, e - 1)];
        break;
      case Topology::kIsolatedEnds:
        edge = {inner(), inner()};
        break;
      case Topology::kStarIn:
        edge = {hub, leaf(e)};
        break;
      case Topology::kStarOut:
        edge = {leaf(e), hub};
        break;
      default:
        break;
    }
    edges.push_back(edge);
  }
  if (sizes.topology == Topology::kByReceiver) std::ranges::stable_sort(edges, {}, &Edge::receiver);
  if (sizes.topology == Topology::kBySender) std::ranges::stable_sort(edges, {}, &Edge::sender);
  return edges;
}

// Calls coordinate(cells, may_be_knot) for each element.
template <class Coordinate>
Tensor pseudo_by(Stream& stream, const Sizes& sizes, DType dtype, Coordinate coordinate) {
  const int64_t dimensions = sizes['D'];
  std::vector<double> values;
  for (int64_t e = 0; e < sizes['E']; ++e) {
    const int64_t turn = dimensions > kMostKnotsInRow ? stream.integer(0, dimensions - 1) : 0;
    for (int64_t d = 0; d < dimensions; ++d) {
      const int64_t cells = sizes.kernel_size[d] - sizes.degree * sizes.is_open[d];
      values.push_back(coordinate(cells, (d + turn) % dimensions < kMostKnotsInRow));
    }
  }
  return Tensor::of_reals(dtype, {sizes['E'], dimensions}, values);
}

double mid_cell(Stream& stream, int64_t cells) {
  const int64_t count = std::max<int64_t>(cells, 1);
  const auto cell = static_cast<double>(stream.integer(0, count - 1));
  return (cell + 0.25 + stream.unit() / 2) / static_cast<double>(count);
}

}  // namespace

Tensor draw_edge_index(Stream& stream, const Sizes& sizes) {
  const std::vector<Edge> edges = draw_edges(stream, sizes);
  std::vector<int64_t> ends(2 * edges.size());
  std::ranges::transform(edges, ends.begin(), &Edge::receiver);
  std::ranges::transform(edges, ends.begin() + std::ssize(edges), &Edge::sender);
  return Tensor::of_integers(DType::kInt64, {2, sizes['E']}, ends);
}

Tensor draw_weight_index(Stream& stream, const Sizes& sizes) {
  enum Pattern { kScattered, kNearEdges, kOneWeight, kRuns, kConsecutive, kSorted };
  const Pattern pattern = stream.pick({kScattered, kScattered, kScattered, kNearEdges, kNearEdges,
                                       kOneWeight, kRuns, kConsecutive, kSorted});
  const int64_t weights = sizes['K'];
  std::vector<int64_t> indices(sizes['E'] * sizes['S']);
  int64_t index = stream.position(weights);
  for (int64_t& entry : indices) {
    if (pattern == kConsecutive) {
      index = (index + 1) % weights;
    } else if (pattern == kNearEdges) {
      index = stream.position(weights);
    } else if (pattern != kOneWeight && (pattern != kRuns || stream.chance(0.3))) {
      index = stream.integer(0, weights - 1);
    }
    entry = index;
  }
  // Among very many weights, the last would seldom come up by chance.
  if (!indices.empty() && weights > std::ssize(indices)) {
    indices[stream.position(std::ssize(indices))] = weights - 1;
  }
  if (pattern == kSorted) std::ranges::sort(indices);
  return Tensor::of_integers(DType::kInt64, {sizes['E'], sizes['S']}, indices);
}

Tensor draw_scattered_pseudo(Stream& stream, const Sizes& sizes, DType dtype) {
  return pseudo_by(stream, sizes, dtype, [&](int64_t cells, bool may_be_knot) {
    return may_be_knot ? stream.unit() : mid_cell(stream, cells);
  });
}

Tensor centred_pseudo(Stream& stream, const Sizes& sizes, DType dtype) {
  return pseudo_by(stream, sizes, dtype, [](int64_t cells, bool) {
    return 0.5 / static_cast<double>(std::max<int64_t>(cells, 1));
  });
}

Tensor draw_dyadic_pseudo(Stream& stream, const Sizes& sizes, DType dtype, int bits) {
  const int64_t steps = int64_t{1} << bits;
  return pseudo_by(stream, sizes, dtype, [&](int64_t cells, bool may_be_knot) {
    // A long call keeps mostly off the knots too, for the same reason.
    const bool avoids_knots = !may_be_knot || (sizes['E'] > 256 && stream.chance(0.9));
    if (avoids_knots && cells % steps == 0 && !may_be_knot) return mid_cell(stream, cells);
    const int64_t step =
        avoids_knots ? 2 * stream.integer(0, steps / 2 - 1) + 1 : stream.integer(0, steps);
    return static_cast<double>(step) / static_cast<double>(steps);
  });
}

Tensor draw_knot_pseudo(Stream& stream, const Sizes& sizes, DType dtype) {
  const Format& format = format_of(dtype);
  return pseudo_by(stream, sizes, dtype, [&](int64_t cells, bool may_be_knot) {
    if (!may_be_knot || stream.chance(0.2)) return mid_cell(stream, cells);
    if (stream.chance(0.05))
      return stream.pick({-0.0, format.smallest_subnormal, format.smallest_normal});
    const int64_t count = std::max<int64_t>(cells, 1);
    const int64_t knot =
        stream.pick<int64_t>({0, count, stream.integer(0, count), stream.integer(0, count)});
    double value = round_to(dtype, static_cast<double>(knot) / static_cast<double>(count));
    // From one last place away, up to where an epsilon or a snap to the knot might still reach.
    const int places =
        stream.chance(0.5) ? 0 : static_cast<int>(stream.integer(0, format.precision - 4));
    const double step =
        std::ldexp(1.0, std::ilogb(std::max(value, 0.25)) + 1 - format.precision + places);
    value += step * stream.pick({0.0, 0.0, 1.0, -1.0, -0.5});
    return std::clamp(value, 0.0, 1.0);
  });
}

}  // namespace opconform::spline
