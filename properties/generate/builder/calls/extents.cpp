#include "properties/generate/builder/calls/extents.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <tuple>

namespace opconform::builder {
namespace {

// A multiple of the widest tile is a multiple of every narrower one.
constexpr int64_t kWidestTile = 128;
constexpr int64_t kMostDoubled = 26'000;  // elements

int64_t power_below(int64_t value) {
  return static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(value)));
}

}  // namespace

int64_t draw_extent(Stream& stream, Span span, Fit fit) {
  if (span.low == span.high) return span.low;
  const double ratio = static_cast<double>(span.high + 1) / static_cast<double>(span.low);
  // Square roots are correctly rounded everywhere, which pow is not.
  auto scaled = static_cast<double>(span.low);
  for (double step = std::sqrt(ratio); step > 1.001; step = std::sqrt(step)) {
    if (stream.chance(0.5)) scaled *= step;
  }
  const auto extent = static_cast<int64_t>(scaled);
  if (fit == Fit::kEach) fit = static_cast<Fit>(stream.integer(0, static_cast<int>(Fit::kEqual)));
  const int64_t power = power_below(extent);
  const int64_t tile = std::max(std::min(power, kWidestTile), power >> stream.integer(0, 5));
  const int64_t whole = extent - extent % tile;
  switch (fit) {
    case Fit::kRagged:
      return extent < 3 && span.high < 3 ? extent : extent | 1;
    case Fit::kWholeTiles:
      return whole;
    case Fit::kOddTiles: {
      const int64_t vector = std::min(stream.pick<int64_t>({4, 8, 16, 32}), (power + 1) / 2);
      return (extent / vector | 1) * vector;
    }
    case Fit::kPowersOfTwo:
      return power;
    case Fit::kOnePast:
      return std::min(whole + 1, span.high);
    case Fit::kOneShort:
      return std::min(whole > span.low ? whole : whole + std::min(tile, kWidestTile),
                      span.high + 1) -
             1;
    default:
      return extent;
  }
}

std::pair<int64_t, int64_t> split_extent(Stream& stream, int64_t count) {
  const auto root = static_cast<int64_t>(std::sqrt(count));
  int64_t first = count < 2 ? 1 : root;
  // Images are square.
  if (count >= 2 && (root * root != count || stream.chance(0.3))) {
    first = 1 + stream.extent(std::max<int64_t>(root - 1, 1));
    if (const int64_t divisor = std::gcd(count, 2 * first); divisor > 1 && divisor < count) {
      first = divisor;
    }
  }
  const int64_t second = count < 2 ? count : std::max<int64_t>((count + first - 1) / first, 2);
  return stream.chance(0.5) ? std::pair(first, second) : std::pair(second, first);
}

Group draw_group(Stream& stream, const Placement& placement, const Extents& extents, int64_t rank,
                 int64_t unit_axes, bool names_one, bool keeps_extents) {
  std::string pattern = placement.pattern;
  while (placement.alternates && std::ssize(pattern) + unit_axes < rank) {
    pattern += pattern.back() == '#' ? '*' : '#';
  }
  Group group{Shape(pattern.size(), 1)};
  for (const char letter : pattern) group.named.push_back(letter == '#');
  for (const char letter : {'*', '#'}) {
    size_t at = pattern.find(letter);
    if (at != std::string::npos) group.shape[at] = extents.at(letter);
    for (size_t next = at;
         at != std::string::npos && (next = pattern.find(letter, next + 1)) != std::string::npos;) {
      // A count past 16 bits tests a grid or a counter only while one axis holds it all.
      std::tie(group.shape[at], group.shape[next]) =
          group.shape[at] > UINT16_MAX ? std::pair<int64_t, int64_t>(group.shape[at], 2)
                                       : split_extent(stream, group.shape[at]);
      if (group.shape[next] > group.shape[at]) at = next;
    }
  }
  const auto insert = [&](int64_t at, int64_t extent, bool named) {
    group.shape.insert(group.shape.begin() + at, extent);
    group.named.insert(group.named.begin() + at, named);
  };
  while (std::ssize(group.shape) + unit_axes < rank) {
    if (keeps_extents && element_count(group.shape) <= kMostDoubled &&
        !(names_one && pattern == "#")) {
      insert(0, 2, group.named[0] && !names_one);
      continue;
    }
    // Splitting a short axis would lengthen it, and so multiply the work.
    int64_t at = -1;
    int64_t best = -1;
    for (int64_t axis = 0; axis < std::ssize(group.shape); ++axis) {
      const bool is_spared = keeps_extents && group.shape[axis] == std::ranges::max(group.shape);
      const int64_t merit = is_spared               ? 0
                            : group.shape[axis] < 4 ? group.shape[axis]
                                                    : stream.integer(4, 100);
      if (merit > best && !(names_one && group.named[axis]))
        std::tie(at, best) = std::pair(axis, merit);
    }
    if (at < 0) {
      ++unit_axes;
      continue;
    }
    const auto [first, second] = split_extent(stream, group.shape[at]);
    group.shape[at] = second;
    insert(at, first, group.named[at]);
  }
  for (; unit_axes > 0; --unit_axes) {
    const bool named = placement.is_unnamed || (pattern != "*" && !names_one && stream.chance(0.4));
    insert(stream.integer(0, std::ssize(group.shape)), 1, named);
  }
  return group;
}

}  // namespace opconform::builder
