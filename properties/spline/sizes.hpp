// The structure of a generated spline call: everything but its values.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "properties/generate/draw.hpp"

namespace opconform::spline {

enum class Topology {
  kRandom,
  kByReceiver,
  kBySender,
  kRegular,  // every degree is one power of two, so that a mean can be exact
  kRing,
  kSelfLoops,
  kDuplicates,
  kIsolatedEnds,
  kStarIn,  // one node receives every edge
  kStarOut,
  kLadder,  // in-degrees and out-degrees at each power of two, and beside it
};

struct Sizes {
  // By the letters of reference/spline/calls.hpp. An axis that the op lacks has extent 1.
  std::map<char, int64_t> extents;
  int64_t degree = 1;
  std::vector<int64_t> kernel_size;
  std::vector<int64_t> is_open;
  Topology topology = Topology::kRandom;
  bool norm = false;
  bool root = false;
  bool bias = false;

  int64_t operator[](char letter) const { return extents.at(letter); }
};

// The axes of an op that may be made long, and those that it sums over. In spline_conv, 'R' and
// 'T' are the edges of a star that one node receives or transmits.
std::string free_axes(std::string_view op);
std::string summed_axes(std::string_view op);

// One or two terms in each sum.
Sizes tiny_sizes(Draw& draw);
Sizes small_sizes(Draw& draw);
// Both channel counts one vector or more, with or without a remainder.
Sizes vector_sizes(Draw& draw);
// Cell counts up to 100, since the simple ones have no knot that rounding can cross.
Sizes knot_sizes(Draw& draw);
// Walks each axis in turn through the small extents.
Sizes swept_sizes(Draw& draw);
// Walks each of `axes` in turn through lengths past each vector, tile and counter limit, longest
// last. The other axes stay short.
Sizes long_sizes(Draw& draw, std::string_view axes, int tiers);
// Edges and channels all large enough for a blocked matrix product.
Sizes blocked_sizes(Draw& draw);
// Hundreds of edges at each usual degree and number of dimensions, which kernels specialize on.
Sizes specialized_sizes(Draw& draw);
// Walks each two of the edges, the inputs and the outputs through the bands between tile widths.
Sizes paired_sizes(Draw& draw);
// A graph with a node on each side of every degree at which a kernel may change its schedule.
Sizes ladder_sizes(Draw& draw);

// Of node `rung` in a ladder.
inline int64_t ladder_degree(int64_t rung) { return (int64_t{4} << rung / 3) + rung % 3 - 1; }

constexpr int kLengthTiers = 8;
constexpr int kSpecializations = 12;
constexpr int kPairings = 19;

}  // namespace opconform::spline
