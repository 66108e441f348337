#include "properties/generate/values/indices.hpp"

#include <algorithm>
#include <bit>

namespace opconform::builder {
namespace {

std::vector<int64_t> patterned(Stream& stream, Pattern pattern, int64_t count, int64_t targets) {
  using enum Pattern;
  std::vector<int64_t> indices(count);
  if (count == 0) return indices;
  // A power of two for each target, so that a mean can be exact.
  const auto each = static_cast<int64_t>(std::bit_ceil<uint64_t>((count + targets - 1) / targets));
  const double turnover = stream.pick({0.3, 0.03});
  int64_t index = stream.position(targets);
  const int64_t hub = index;
  for (int64_t i = 0; i < count; ++i) {
    if (pattern == kRegular) {
      index = targets - 1 - i / each;
    } else if (pattern == kConsecutive) {
      index = (index + 1) % targets;
    } else if (pattern == kAtEdges) {
      index = stream.position(targets);
    } else if (pattern == kSkewed) {
      index = (hub + stream.extent(targets) - 1) % targets;
    } else if (pattern != kOneTarget && (pattern != kRuns || stream.chance(turnover))) {
      index = stream.integer(0, targets - 1);
    }
    indices[i] = index;
  }
  // Among very many targets, the last would seldom come up by chance.
  if (targets > count && pattern != kOneTarget && pattern != kRegular) {
    indices[stream.position(count)] = targets - 1;
  }
  if (pattern == kSorted) std::ranges::sort(indices);
  return indices;
}

// Both rows of a star or a ladder.
std::vector<int64_t> graph(Stream& stream, Pattern pattern, int64_t edges, int64_t nodes) {
  std::vector<int64_t> ends(2 * edges);
  if (pattern == Pattern::kLadder) {
    std::vector<int64_t> sorted;
    for (int64_t node = 0; node < nodes; ++node)
      sorted.insert(sorted.end(), ladder_degree(node), node);
    const bool is_sorted = stream.chance(0.5);
    for (const int64_t row : {0, 1}) {
      const std::vector<int64_t> order = stream.permutation(edges);
      for (int64_t e = 0; e < edges; ++e)
        ends[row * edges + e] = sorted.at(row == 0 && is_sorted ? e : order[e]);
    }
    return ends;
  }
  const int64_t hub = stream.chance(0.5) ? 0 : nodes - 1;
  const int64_t leaves = pattern == Pattern::kStarIn ? edges : 0;
  std::ranges::fill(ends, hub);
  for (int64_t e = 0; e < edges; ++e)
    ends[leaves + e] = (hub + 1 + e * (nodes - 1) / edges) % nodes;
  return ends;
}

}  // namespace

Tensor draw_indices(Stream& stream, Pattern pattern, const Shape& shape, int64_t targets,
                    bool in_pairs) {
  const int64_t count = element_count(shape) / (in_pairs ? 2 : 1);
  if (pattern == Pattern::kStarIn || pattern == Pattern::kStarOut || pattern == Pattern::kLadder) {
    return Tensor::of_integers(DType::kInt64, shape, graph(stream, pattern, count, targets));
  }
  std::vector<int64_t> indices = patterned(stream, pattern, count, targets);
  if (!in_pairs) return Tensor::of_integers(DType::kInt64, shape, indices);
  const Pattern other = stream.pick(
      {Pattern::kScattered, Pattern::kScattered, Pattern::kConsecutive, Pattern::kRuns});
  std::vector<int64_t> ends = patterned(stream, other, count, targets);
  const double self_loops = stream.pick({0.0, 0.0, 0.0, 0.5});
  for (int64_t i = 0; i < count; ++i) ends[i] = stream.chance(self_loops) ? indices[i] : ends[i];
  indices.insert(stream.chance(0.7) ? indices.end() : indices.begin(), ends.begin(), ends.end());
  return Tensor::of_integers(DType::kInt64, shape, indices);
}

}  // namespace opconform::builder
