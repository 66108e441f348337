#include "properties/generate/draw.hpp"

#include <algorithm>
#include <bit>
#include <numeric>

namespace opconform {
namespace {

int64_t floor_log2(int64_t value) { return std::bit_width(static_cast<uint64_t>(value)) - 1; }

}  // namespace

std::vector<int64_t> Stream::permutation(int64_t size) {
  std::vector<int64_t> order(size);
  std::iota(order.begin(), order.end(), 0);
  for (int64_t i = size - 1; i > 0; --i) std::swap(order[i], order[integer(0, i)]);
  return order;
}

int64_t Stream::extent(int64_t limit) {
  if (limit <= 1) return 1;
  const int64_t scale = integer(0, floor_log2(limit));
  const int64_t power = int64_t{1} << scale;
  int64_t size = integer(power, std::min(2 * power, limit));
  switch (integer(0, 3)) {
    case 0:
      return size;
    case 1:
      size = power;
      break;
    default:
      // Decimal tiles, and six workers to a tile, are as real as powers of two.
      const int64_t tile =
          chance(0.25) ? pick<int64_t>({6, 10, 24, 100, 1000}) : int64_t{1} << integer(0, scale);
      if (tile <= size) size -= size % tile;
  }
  return std::clamp<int64_t>(size + pick<int64_t>({-1, 0, 0, 1, 1}), 1, limit);
}

int64_t Stream::position(int64_t size) {
  switch (integer(0, 5)) {
    case 0:
      return 0;
    case 1:
      return size - 1;
    case 2:
      return size - extent(size);
    case 3:
      return extent(size) - 1;
    default:
      return integer(0, size - 1);
  }
}

Draw Draw::sibling() {
  Draw other = *this;
  other.data = Stream(data.bits());
  return other;
}

int64_t Draw::limit(int64_t standard) const {
  // A prime, so that the large cases fall on every entry of a list that the index walks.
  constexpr int kDeepPeriod = 13;
  if (setting.effort == Effort::kQuick) return std::max<int64_t>(standard / 8, 1);
  return setting.effort == Effort::kDeep && index % kDeepPeriod == 0 ? 4 * standard : standard;
}

}  // namespace opconform
