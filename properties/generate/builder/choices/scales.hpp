// The sizes that narrow checks walk through: those at which kernels change their path.
#pragma once

#include <any>
#include <string>
#include <vector>

#include "properties/generate/builder/choices/tables.hpp"

namespace opconform::builder {

constexpr int64_t k2To16 = int64_t{1} << 16;
constexpr int64_t k2To20 = int64_t{1} << 20;

// Leaves one of the builder's choices these options alone. An op without the choice ignores it.
struct Pin {
  std::string choice;
  std::vector<std::any> meanings;
};

// Multiples of `step`, both ends included.
struct Lengths {
  int64_t low;
  int64_t high;
  int64_t step = 1;
};
constexpr Lengths at(int64_t length) { return {length, length}; }
constexpr Lengths past(int64_t length) { return {length + 1, length + length / 16}; }

struct Scale {
  // By letter. An op ignores those that it lacks.
  std::vector<std::pair<char, Lengths>> axes;
  // These three give way to the budget, which is in terms. A fold with a budget of 0 has none.
  Span others = {1, 5};
  int64_t budget = 12'000;
  Span minor = {1, 4};
  Span factors = {1, 2};
  // Above kLow, the effort scales the first axis. At kHighest, so does the rarity of the type.
  Cost cost = Cost::kLow;
  std::vector<Pin> pins = {};
};
using Scales = std::vector<Scale>;

// For a fold: so many terms in each of so many outputs.
Scale rows(Lengths terms, Span outputs, Cost cost = Cost::kLow);
// Very few terms, where a bound is at its tightest, and then up to so many.
Scales few_and_up_to(int64_t terms, int64_t elements);
// With more outputs than terms, so that each position can decide one.
Scales every_length_to(int64_t terms);
// Each power of two between these, and the lengths beside it.
Scales beside_powers(int64_t first, int64_t last, Span outputs);
// Each power of two between these, and lengths up to this share more.
Scales doublings(int64_t first, int64_t last, double share);
// Elements enough that a backend splits them among threads.
Scales threaded();
// Each way to name some of `rank` axes or fewer, and to leave all unnamed.
Pin every_placement_to(int rank);

// For a product: one axis past a vector, tile, thread or counter limit, by tier from the shortest.
constexpr int kTiers = 8;
Scale long_axis(char axis, int tier);
// The same scale with its first axis made of edges, which all meet at one of the `nodes`.
Scale star(Scale scale, char nodes, Pattern direction);
// A graph with a node on each side of every degree at which a kernel may change its schedule.
Scale ladder(char edges, char nodes);
// Every axis large enough for a blocked product, in whole tiles and in ragged ones.
Scales blocks(char in, char out);
// Each two of the axes through the bands between tile widths.
Scales bands(char batch, char in, char out);

}  // namespace opconform::builder
