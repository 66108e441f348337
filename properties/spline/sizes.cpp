#include "properties/spline/sizes.hpp"

#include <algorithm>
#include <cmath>

#include "reference/enclosure/arithmetic.hpp"

namespace opconform::spline {
namespace {

// In terms. Making, sending and judging one element costs about as much as this many.
constexpr int64_t kElementCost = 16;
constexpr int64_t kSmallCost = 12'000;
constexpr int64_t kLongCost = 150'000;
constexpr int64_t kBlockedCost = 2'000'000;
// A backend may scatter, or spread a basis, through a dense matrix of edges by nodes or weights.
constexpr int64_t kLargestDenseMatrix = 1 << 25;

std::string_view op_of(const Draw& draw) { return draw.setting.op->name; }
bool is_conv(std::string_view op) { return op.starts_with("spline_conv"); }
bool is_basis(std::string_view op) { return op.starts_with("spline_basis"); }
bool has_kernel(std::string_view op) { return is_conv(op) || is_basis(op); }

int64_t power(int64_t base, int64_t exponent) {
  return exponent == 0 ? 1 : base * power(base, exponent - 1);
}

// The largest kernel size at which the contract's arithmetic still tells the cells apart.
int64_t largest_kernel_size(const Setting& setting) {
  const int precision = Arithmetic(setting.dtype, setting.contract).multiply.precision;
  return int64_t{1} << std::min(precision - 4, 20);
}

void derive_from_kernel(Sizes& sizes, std::string_view op) {
  if (!has_kernel(op)) return;
  int64_t weights = 1;
  for (size_t d = 0; d < sizes.kernel_size.size(); ++d) {
    sizes.kernel_size[d] = std::max(sizes.kernel_size[d], sizes.degree * sizes.is_open[d]);
    weights *= sizes.kernel_size[d];
  }
  sizes.extents['D'] = std::ssize(sizes.kernel_size);
  sizes.extents['S'] = power(sizes.degree + 1, sizes['D']);
  sizes.extents['K'] = is_conv(op) ? weights : 1;
}

void draw_kernel(Draw& draw, Sizes& sizes, int64_t dimensions, int64_t low, int64_t high) {
  sizes.kernel_size.clear();
  sizes.is_open.clear();
  for (int64_t d = 0; d < dimensions; ++d) {
    sizes.kernel_size.push_back(draw.integer(low, high));
    sizes.is_open.push_back(draw.integer(0, 1));
  }
  derive_from_kernel(sizes, op_of(draw));
}

// A kernel with at least that many weights, in as few dimensions as the arithmetic allows or more.
void draw_large_kernel(Draw& draw, Sizes& sizes, int64_t weights) {
  const auto side_for = [&](int64_t dimensions) {
    return static_cast<int64_t>(
        std::ceil(std::pow(weights, 1.0 / static_cast<double>(dimensions))));
  };
  const int64_t largest = largest_kernel_size(draw.setting);
  int64_t dimensions = draw.pick<int64_t>({1, 1, 2, 3});
  while (side_for(dimensions) > largest && dimensions < 5) ++dimensions;
  if (dimensions > 3) sizes.degree = 1;
  const int64_t side = std::min(side_for(dimensions), largest);
  draw_kernel(draw, sizes, dimensions, side, side + (dimensions > 1 ? 1 : 0));
}

int64_t cost_of(const Sizes& sizes, std::string_view op) {
  const int64_t channels = sizes['I'] + sizes['O'];
  const int64_t pairs = sizes['I'] * sizes['O'];
  const int64_t taps = sizes['E'] * sizes['S'] * (op.ends_with("backward") ? sizes['D'] : 1);
  const int64_t elements = (sizes['E'] + sizes['N']) * channels + 2 * taps + sizes['K'] * pairs;
  return (taps + sizes['N']) * pairs + kElementCost * elements;
}

// Shortens the axes other than those in `fixed` until the call is cheap enough, or cannot be.
void fit_cost(Sizes& sizes, std::string_view op, std::string_view fixed, int64_t cost) {
  std::string letters = is_conv(op) ? "EION" : is_basis(op) ? "E" : "EIOSK";
  std::erase_if(letters, [&](char letter) { return fixed.find(letter) != std::string_view::npos; });
  const bool kernel_is_free = has_kernel(op) && fixed.find_first_of("KD") == std::string_view::npos;
  while (cost_of(sizes, op) > cost) {
    const auto longest = std::ranges::max_element(letters, {}, [&](char c) { return sizes[c]; });
    const int64_t extent = longest == letters.end() ? 1 : sizes[*longest];
    if (kernel_is_free && sizes['D'] > 1 && sizes['S'] > 2 * extent) {
      sizes.kernel_size.pop_back();
      sizes.is_open.pop_back();
    } else if (extent > 2) {
      sizes.extents[*longest] = extent / 2 + 1;
    } else {
      return;
    }
    derive_from_kernel(sizes, op);
  }
}

Sizes sizes_up_to(Draw& draw, int64_t limit, int64_t dimensions) {
  const std::string_view op = op_of(draw);
  Sizes sizes;
  for (const char letter : std::string_view("ENDSKIO")) sizes.extents[letter] = 1;
  for (const char letter : std::string_view(is_conv(op) ? "ENIO" : is_basis(op) ? "E" : "ESKIO")) {
    sizes.extents[letter] = draw.extent(letter == 'E' ? 2 * limit : limit);
  }
  // Kernels specialize on the slot counts that real splines have.
  if (!has_kernel(op) && limit > 4 && draw.chance(0.4))
    sizes.extents['S'] = draw.pick<int64_t>({4, 8, 8, 9, 16});
  sizes.degree = draw.pick<int64_t>({1, 1, 2, 3});
  if (has_kernel(op)) draw_kernel(draw, sizes, dimensions, 1, draw.pick<int64_t>({3, 6, 6, 12}));
  sizes.topology = static_cast<Topology>(draw.integer(0, static_cast<int>(Topology::kStarOut)));
  sizes.norm = draw.chance(0.5);
  sizes.root = draw.chance(0.5);
  sizes.bias = draw.chance(0.5);
  return sizes;
}

// The top tier is past a 16-bit counter, and where a graph has more to count, past twice that.
int64_t tier_length(Draw& draw, char letter, int tier) {
  const auto past = [&](int64_t limit) { return limit + draw.extent(limit / 8); };
  const auto with_tail = [&](int64_t limit) { return limit + 2 * draw.integer(0, 700) + 1; };
  switch (tier) {
    case 0:
      return draw.limit(std::string_view("EKN").find(letter) == std::string_view::npos ? 1 << 16
                                                                                       : 1 << 17) +
             with_tail(256);
    case 1:
      return draw.limit(4096) + with_tail(0);
    case 2:
      return 256 + with_tail(0) / 4;
    case 3:
      return past(draw.pick<int64_t>({1024, 2048}));
    case 4:
      return draw.pick<int64_t>({1024, 2048, 4096});
    case 5:
      return draw.limit(past(draw.pick<int64_t>({8192, 16384})));
    case 6:
      return 64 * draw.integer(1, 8);
    default:
      return past(draw.pick<int64_t>({64, 128, 256, 512}));
  }
}

void lengthen(Draw& draw, Sizes& sizes, char letter, int64_t length, int64_t cost) {
  const std::string_view op = op_of(draw);
  std::string fixed(1, letter);
  if (letter == 'R' || letter == 'T') {
    sizes.topology = letter == 'R' ? Topology::kStarIn : Topology::kStarOut;
    sizes.extents['E'] = length;
    sizes.extents['N'] = std::min(length + 1, kLargestDenseMatrix / length);
    // Only a mean counts the edges.
    sizes.norm = sizes.norm || length > (1 << 16);
    fixed = "EN";
  } else if (letter == 'D') {
    // The length is that of a row of the basis.
    sizes.degree = draw.pick<int64_t>({1, 1, 2, 3});
    int64_t dimensions = 1;
    while (power(sizes.degree + 1, dimensions + 1) <= std::min<int64_t>(length, 1024)) ++dimensions;
    draw_kernel(draw, sizes, dimensions, 1, dimensions > 5 ? 2 : 3);
  } else if (letter == 'K' && has_kernel(op)) {
    // The basis ops hold no weights, so their indices can pass 2^24 and 2^32 at no cost.
    const int64_t most = draw.setting.contract.index_int32 ? 1 << 30 : int64_t{1} << 40;
    draw_large_kernel(draw, sizes,
                      is_basis(op) && length > 4096 ? std::min(length * length, most) : length);
  } else {
    sizes.extents[letter] = length;
    if (letter == 'N' && length > 256) {
      // Enough edges that some reach the last nodes.
      sizes.extents['E'] = draw.integer(32, 64);
      sizes.topology = Topology::kRandom;
      fixed = "EN";
    } else if (letter == 'E' && is_conv(op) && length > 64) {
      sizes.extents['N'] =
          std::min(length / draw.pick<int64_t>({2, 5, 16}), kLargestDenseMatrix / length);
      sizes.topology = static_cast<Topology>(draw.integer(0, static_cast<int>(Topology::kRing)));
      fixed = "EN";
    }
  }
  if (letter == 'K' && length > 1024 && !is_basis(op) && draw.chance(0.5)) {
    // Edges and weights add their costs, so both can be many, as grouping one by the other needs.
    sizes.extents['E'] = std::min(2 * length + 1, kLargestDenseMatrix / length);
    if (is_conv(op)) sizes.extents['N'] = sizes['E'] / 2;
    sizes.topology = Topology::kRandom;
    fixed += "EN";
  }
  // A weight's gradient sums only the edges that use it.
  if (letter == 'E' && length > (1 << 16) && op.ends_with("_weight"))
    sizes.extents['K'] = std::min<int64_t>(sizes['K'], 2);
  fit_cost(sizes, op, fixed, cost);
  if (length < (1 << 16) || cost_of(sizes, op) < 16 * cost) return;
  // At such a length one element on every other axis must do, but for one pair.
  const char pair = draw.pick({'I', 'O', 'E'});
  for (const char other : std::string_view(has_kernel(op) ? "EIO" : "EIOS")) {
    if (other != pair && fixed.find(other) == std::string::npos) sizes.extents[other] = 1;
  }
  if (!has_kernel(op) || letter == 'K' || letter == 'D') return;
  sizes.degree = 1;
  draw_kernel(draw, sizes, 1, 2, letter == 'I' || letter == 'O' ? 2 : 5);
}

}  // namespace

std::string free_axes(std::string_view op) {
  if (is_basis(op)) return "EKD";
  if (op == "spline_conv") return "ENIOKDR";
  return is_conv(op) ? "ENIOKDRT" : "EIOSK";
}

std::string summed_axes(std::string_view op) {
  static const std::map<std::string_view, std::string> summed{
      {"spline_basis", "D"},
      {"spline_basis_backward", "D"},
      {"spline_weighting", "IS"},
      {"spline_weighting_backward_x", "OS"},
      {"spline_weighting_backward_weight", "ES"},
      {"spline_weighting_backward_basis", "IO"},
      {"spline_conv", "IR"},
      {"spline_conv_backward", "IORT"}};
  return summed.at(op);
}

Sizes tiny_sizes(Draw& draw) {
  Sizes sizes = sizes_up_to(draw, 2, draw.pick<int64_t>({1, 1, 2}));
  // More results give a lost bit more chances to show.
  const std::string_view op = op_of(draw);
  if (!is_conv(op)) sizes.extents['E'] = draw.integer(4, 24);
  if (op.ends_with("_weight")) sizes.extents['K'] = 2 * sizes['E'];
  if (is_conv(op)) {
    sizes.extents['E'] = draw.integer(1, 8);
    sizes.extents['N'] = sizes['E'] + draw.integer(0, 8);
  }
  return sizes;
}

Sizes small_sizes(Draw& draw) {
  Sizes sizes = sizes_up_to(draw, 20, draw.pick<int64_t>({1, 1, 2, 2, 3, 3, 4}));
  fit_cost(sizes, op_of(draw), draw.chance(0.5) ? "D" : "", kSmallCost);
  // Code that guesses an axis from its extent goes wrong when two are equal.
  if (is_conv(op_of(draw)) && draw.chance(0.1)) sizes.extents['N'] = sizes['E'];
  if (draw.chance(0.1)) sizes.extents['O'] = sizes['I'];
  return sizes;
}

Sizes vector_sizes(Draw& draw) {
  Sizes sizes = sizes_up_to(draw, 4, draw.pick<int64_t>({1, 2}));
  sizes.extents['E'] = draw.integer(4, 12);
  if (is_basis(op_of(draw))) return sizes;
  if (is_conv(op_of(draw))) sizes.extents['N'] = sizes['E'] + 1;
  const bool ragged = draw.chance(0.6);
  for (const char letter : {'I', 'O'}) {
    sizes.extents[letter] = draw.pick<int64_t>({8, 16, 32});
    if (ragged) sizes.extents[letter] += draw.integer(1, 7);
  }
  return sizes;
}

Sizes knot_sizes(Draw& draw) {
  if (draw.index % 2 == 0) return small_sizes(draw);
  Sizes sizes = sizes_up_to(draw, 2, 1);
  const int64_t dimensions = draw.pick<int64_t>({1, 1, 2});
  draw_kernel(draw, sizes, dimensions, 6,
              std::min(100 / dimensions / dimensions, largest_kernel_size(draw.setting)));
  sizes.extents['E'] = draw.index % 8 == 7 ? 256 + draw.extent(64) : draw.integer(24, 64);
  if (is_conv(op_of(draw))) sizes.extents['N'] = sizes['E'];
  return sizes;
}

Sizes swept_sizes(Draw& draw) {
  constexpr int kLongestSwept = 34;
  std::string axes = free_axes(op_of(draw));
  std::erase_if(axes, [](char letter) { return letter == 'D' || letter == 'T'; });
  Sizes sizes = sizes_up_to(draw, 5, draw.pick<int64_t>({1, 1, 2, 2, 3}));
  const auto count = static_cast<int>(axes.size());
  // Stepping by a number prime to the range spreads a short run over all of it.
  const int length = 1 + draw.index / count * 5 % kLongestSwept;
  lengthen(draw, sizes, axes[draw.index % count], length, kSmallCost);
  return sizes;
}

Sizes long_sizes(Draw& draw, std::string_view axes, int tiers) {
  const int remaining = draw.count - 1 - draw.index;
  const auto count = static_cast<int>(axes.size());
  const char letter = axes[remaining % count];
  const int tier = kLengthTiers - tiers + remaining / count % tiers;
  Sizes sizes = sizes_up_to(draw, 9, draw.pick<int64_t>({1, 2, 2, 3}));
  lengthen(draw, sizes, letter, tier_length(draw, letter, tier), kLongCost);
  return sizes;
}

Sizes blocked_sizes(Draw& draw) {
  const std::string_view op = op_of(draw);
  Sizes sizes = sizes_up_to(draw, 6, draw.pick<int64_t>({1, 2, 2, 3}));
  sizes.extents['E'] = 32 + draw.extent(draw.limit(1024));
  if (!is_basis(op)) {
    for (const char letter : {'I', 'O'}) {
      const int64_t tile = draw.pick<int64_t>({8, 16, 32, 64});
      sizes.extents[letter] = tile + draw.pick<int64_t>({0, 0, 1, 3, tile - 1, tile + 1});
    }
  }
  if (is_conv(op)) sizes.extents['N'] = 1 + sizes['E'] / draw.pick<int64_t>({1, 2, 8});
  fit_cost(sizes, op, "IO", is_basis(op) ? kLongCost : kBlockedCost);
  return sizes;
}

Sizes specialized_sizes(Draw& draw) {
  const std::string_view op = op_of(draw);
  // Each degree in one to three dimensions, then degree 1 in four to six.
  const int turn = draw.index % kSpecializations;
  const int64_t dimensions = turn < 9 ? 1 + turn / 3 : turn - 5;
  Sizes sizes = sizes_up_to(draw, 5, 1);
  sizes.degree = turn < 9 ? 1 + turn % 3 : 1;
  sizes.extents['S'] = power(sizes.degree + 1, dimensions);
  sizes.extents['K'] = sizes['S'] + draw.extent(2 * sizes['S']);
  if (has_kernel(op))
    draw_kernel(draw, sizes, dimensions, sizes.degree + 1, sizes.degree + (dimensions > 3 ? 2 : 3));
  // The basis has no channels, so it can afford more edges.
  const int64_t edges = is_basis(op) ? 16384 / sizes['S'] : sizes['S'] > 16 ? 128 : 256;
  sizes.extents['E'] = edges + draw.extent(64);
  if (is_conv(op)) sizes.extents['N'] = sizes['E'] / draw.pick<int64_t>({1, 4});
  fit_cost(sizes, op, "ENSKD", kLongCost);
  return sizes;
}

Sizes paired_sizes(Draw& draw) {
  const std::string_view op = op_of(draw);
  const auto in_band = [&](int band) {
    const int64_t top = int64_t{8} << band;
    return draw.chance(0.25) ? top : draw.integer(top / 2 + 1, top - 1);
  };
  const int turn = draw.index % kPairings;
  Sizes sizes = sizes_up_to(draw, 3, 1);
  if (has_kernel(op)) draw_kernel(draw, sizes, 1, 2, 4);
  if (turn < 10 || is_basis(op)) {
    sizes.extents['E'] = draw.integer(129, 288);
    if (is_conv(op)) sizes.extents['N'] = sizes['E'] / draw.pick<int64_t>({1, 2, 8});
    if (!is_basis(op)) sizes.extents[turn % 2 == 0 ? 'I' : 'O'] = in_band(turn / 2);
  } else {
    sizes.extents['I'] = in_band(2 + (turn - 10) % 3);
    sizes.extents['O'] = in_band(2 + (turn - 10) / 3);
  }
  return sizes;
}

Sizes ladder_sizes(Draw& draw) {
  // The top rung is 513, or 2,049 in some deep cases.
  const int64_t rungs = 3 * (std::ilogb(draw.limit(512)) - 1);
  Sizes sizes = sizes_up_to(draw, 2, 1);
  sizes.topology = Topology::kLadder;
  sizes.extents['N'] = rungs;
  sizes.extents['E'] = 0;
  for (int64_t rung = 0; rung < rungs; ++rung) sizes.extents['E'] += ladder_degree(rung);
  return sizes;
}

}  // namespace opconform::spline
