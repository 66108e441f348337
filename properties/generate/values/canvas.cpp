#include "properties/generate/values/canvas.hpp"

#include <array>
#include <bit>
#include <cstring>
#include <numeric>

namespace opconform::builder {
namespace {

template <size_t kWidth>
void copy_entries(std::byte* target, const std::byte* palette, std::span<const uint8_t> entries) {
  for (const uint8_t entry : entries) {
    std::memcpy(target, palette + entry * kWidth, kWidth);
    target += kWidth;
  }
}

}  // namespace

Canvas::Canvas(Tensor& x, const std::vector<bool>& folded, Fold fold, DType result, Draw& draw,
               int variety)
    : contract(draw.setting.contract),
      grouping(x.shape(), folded),
      fold(fold),
      result(result),
      random(draw.data),
      variety(variety),
      x_(x) {}

void Canvas::paint(int64_t first, const Tensor& palette, std::span<const uint8_t> entries) {
  const int64_t width = size_of(dtype());
  const auto copy = width == 1   ? copy_entries<1>
                    : width == 2 ? copy_entries<2>
                    : width == 4 ? copy_entries<4>
                                 : copy_entries<8>;
  copy(x_.bytes().data() + first * width, palette.bytes().data(), entries);
}

void Canvas::put(int64_t output, int64_t term, const Tensor& palette, int64_t entry) {
  const std::array entries{static_cast<uint8_t>(entry)};
  paint(grouping.flat_of(output, term), palette, entries);
}

void Canvas::fill(const Tensor& palette) {
  const auto choices = static_cast<uint16_t>(palette.size());
  std::array<uint8_t, kBlock> entries{};
  for (int64_t first = 0; first < size(); first += kBlock) {
    const int64_t count = std::min(kBlock, size() - first);
    for (int64_t i = 0; i < count && choices > 1; i += 8) {
      const uint64_t bits = random.bits();
#pragma GCC unroll 8
      for (int byte = 0; byte < 8; ++byte)
        entries[i + byte] = (bits >> 8 * byte & 255) * choices >> 8;
    }
    paint(first, palette, std::span(entries).first(count));
  }
}

std::vector<int32_t> Canvas::offsets_of_terms() const {
  std::vector<int32_t> offsets(length());
  std::iota(offsets.begin(), offsets.end(), 0);
  if (grouping.is_innermost()) return offsets;
  for (int32_t& offset : offsets) offset = static_cast<int32_t>(grouping.flat_of(0, offset));
  return offsets;
}

int64_t Canvas::deciding_term(int64_t output) {
  // The last term comes first: a remainder loop, or a cap on the length, loses that one.
  if (outputs() > length()) {
    if (output <= length()) return (output + length() - 1) % (length() + 1);
    return random.chance(0.5) ? length() : random.integer(0, length() - 1);
  }
  const int64_t last = length() - 1;
  const auto power = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(last) | 1));
  const std::array<int64_t, kLandmarks> landmarks{
      last, length(), 0, power, power - 1, length() / 2, power / 2, std::max<int64_t>(last - 1, 0)};
  if (outputs() >= kLandmarks && output < kLandmarks) return landmarks[output];
  if (output == 0 && (outputs() > 1 || random.chance(0.3))) return last;
  if (random.chance(0.5)) return landmarks[random.integer(0, kLandmarks - 1)];
  return random.chance(0.2) ? length() : random.position(length());
}

void Canvas::plant(const Tensor& palette, bool paired) {
  for (int64_t output = 0; output < outputs() && length() > 0; ++output) {
    const int64_t term = deciding_term(output);
    if (term == length()) continue;
    const int64_t entry = random.integer(0, palette.size() - 1);
    if (paired && random.chance(0.4)) put(output, random.position(length()), palette, entry ^ 1);
    put(output, term, palette, entry);
  }
}

void Canvas::flood(const Tensor& palette) {
  for (int64_t output = 0; output < outputs(); ++output) {
    if (!random.chance(0.25)) continue;
    for (int64_t term = 0; term < length(); ++term) {
      put(output, term, palette, random.integer(0, palette.size() - 1));
    }
  }
}

}  // namespace opconform::builder
