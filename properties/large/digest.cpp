#include "properties/large/digest.hpp"

#include <algorithm>
#include <cstring>

namespace opconform::large {
namespace {

// Calls visit with an unsigned integer of the type's size.
auto with_bits(DType dtype, const auto& visit) {
  if (size_of(dtype) == 1) return visit(uint8_t{});
  if (size_of(dtype) == 2) return visit(uint16_t{});
  return size_of(dtype) == 4 ? visit(uint32_t{}) : visit(uint64_t{});
}

Tensor vector_of(const std::vector<int64_t>& values) {
  return Tensor::of_integers(DType::kInt64, {std::ssize(values)}, values);
}

// Adds what the windows hold of a block to `kept`, which counts from the block's first element.
void add_windows(int64_t first, int64_t count, std::vector<int64_t>& kept) {
  const auto before = std::ssize(kept);
  for (int64_t start = 0; start < first + count; start = std::max(2 * start, Digest::kLeastPower)) {
    const int64_t end = std::min(start + Digest::kWindow - first, count);
    for (int64_t i = std::max<int64_t>(start - first, 0); i < end; ++i) kept.push_back(i);
  }
  std::inplace_merge(kept.begin(), kept.begin() + before, kept.end());
  kept.erase(std::unique(kept.begin(), kept.end()), kept.end());
}

}  // namespace

Envelope::Envelope(DType dtype, int64_t size)
    : dtype_(dtype), low_(size, UINT64_MAX), high_(size, 0) {
  const TypeClass type_class = row_of(dtype).type_class;
  if (type_class != TypeClass::kReal && type_class != TypeClass::kSigned) return;
  sign_ = uint64_t{1} << (8 * size_of(dtype) - 1);
  negative_ = is_real(dtype) ? sign_ | (sign_ - 1) : sign_;
}

template <class Bits>
std::vector<int64_t> Envelope::widen_as(int64_t first, std::span<const std::byte> values) {
  std::vector<int64_t> widening;
  uint64_t* low = &low_[first];
  uint64_t* high = &high_[first];
  for (size_t i = 0; i < values.size() / sizeof(Bits); ++i) {
    Bits bits;
    std::memcpy(&bits, &values[i * sizeof bits], sizeof bits);
    const uint64_t rank = bits ^ ((bits & sign_) != 0 ? negative_ : sign_);
    if (low[i] <= rank && rank <= high[i]) continue;
    low[i] = std::min(low[i], rank);
    high[i] = std::max(high[i], rank);
    widening.push_back(static_cast<int64_t>(i));
  }
  return widening;
}

std::vector<int64_t> Envelope::widen(int64_t first, std::span<const std::byte> values) {
  return with_bits(dtype_, [&]<class Bits>(Bits) { return widen_as<Bits>(first, values); });
}

Tensor Envelope::tensor_of(const std::vector<uint64_t>& ranks, const Shape& shape) const {
  Tensor tensor(dtype_, shape);
  with_bits(dtype_, [&]<class Bits>(Bits) {
    for (size_t i = 0; i < ranks.size(); ++i) {
      const auto bits = static_cast<Bits>(ranks[i] ^ ((ranks[i] & sign_) == 0 ? negative_ : sign_));
      std::memcpy(&tensor.bytes()[i * sizeof bits], &bits, sizeof bits);
    }
  });
  return tensor;
}

std::span<const std::byte> Digest::window_at(int64_t start) const {
  const std::vector<int64_t> all = places.integers();
  const auto first = std::ranges::lower_bound(all, start);
  if (std::ranges::lower_bound(all, start + kWindow) - first != kWindow) return {};
  const int64_t size = size_of(values.dtype());
  return values.bytes().subspan((first - all.begin()) * size, kWindow * size);
}

std::vector<Digest> Digest::all_in(const Reply& reply) {
  std::vector<Digest> digests;
  for (size_t i = 0; i + 2 < reply.outputs.size(); i += 3) {
    digests.push_back({reply.outputs[i].integers(), reply.outputs[i + 1], reply.outputs[i + 2]});
  }
  return digests;
}

void Digest::add_to(Reply& reply) const {
  reply.outputs.insert(reply.outputs.end(), {vector_of(shape), places, values});
}

Digester::Digester(const Tiling& tiling, DType dtype)
    : tiling_(tiling),
      dtype_(dtype),
      has_key_(std::ranges::max(tiling.keys) + 1),
      envelope_(dtype, std::ssize(has_key_) * tiling.block) {}

bool Digester::add(uint64_t block, std::span<const std::byte> values) {
  const int64_t size = size_of(dtype_);
  if (block < next_ || block >= tiling_.keys.size() || std::ssize(values) != tiling_.block * size) {
    return false;
  }
  next_ = block + 1;
  const uint8_t key = tiling_.keys[block];
  if (has_key_[key] && std::ssize(places_) >= Digest::kMostElements) return true;
  has_key_[key] = true;
  const int64_t first = static_cast<int64_t>(block) * tiling_.block;
  std::vector<int64_t> kept = envelope_.widen(key * tiling_.block, values);
  add_windows(first, tiling_.block, kept);
  for (const int64_t i : kept) {
    places_.push_back(first + i);
    values_.insert(values_.end(), values.begin() + i * size, values.begin() + (i + 1) * size);
  }
  return true;
}

std::optional<Digest> Digester::finish() const {
  if (std::ranges::count(has_key_, false) > 0) return std::nullopt;
  Digest digest{tiling_.shape, vector_of(places_), Tensor(dtype_, {std::ssize(places_)})};
  std::ranges::copy(values_, digest.values.bytes().begin());
  return digest;
}

}  // namespace opconform::large
