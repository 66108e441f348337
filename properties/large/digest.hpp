// All that the judge needs of a large output, gathered block by block in little memory.
#pragma once

#include "properties/large/expansion.hpp"

namespace opconform::large {

// The least and the greatest value that each element of a model's result has had. NaNs lie at the
// two ends of the order.
class Envelope {
 public:
  Envelope(DType dtype, int64_t size);

  // Takes values for the elements from `first` on. Returns which of them widened it.
  std::vector<int64_t> widen(int64_t first, std::span<const std::byte> values);
  Tensor low(const Shape& shape) const { return tensor_of(low_, shape); }
  Tensor high(const Shape& shape) const { return tensor_of(high_, shape); }

 private:
  template <class Bits>
  std::vector<int64_t> widen_as(int64_t first, std::span<const std::byte> values);
  Tensor tensor_of(const std::vector<uint64_t>& ranks, const Shape& shape) const;

  DType dtype_;
  // A value's bits become its rank when the first mask flips them, or the second if it is negative.
  uint64_t sign_ = 0;
  uint64_t negative_ = 0;
  std::vector<uint64_t> low_;
  std::vector<uint64_t> high_;
};

// The elements of an output that widened its envelope, in order. The right values of an element
// form an interval, so the first wrong element is among them. So are the windows, which show
// whether a random stream starts again.
struct Digest {
  // Past this many, the rest are dropped.
  static constexpr int64_t kMostElements = 1 << 23;

  // A window starts at 0, and at each power of two from the least on.
  static constexpr int64_t kWindow = 64;
  static constexpr int64_t kLeastPower = 1 << 16;

  Shape shape;
  Tensor places;
  Tensor values;

  // Empty if a part of it lay in a block that was left out, as a copy of an earlier one.
  std::span<const std::byte> window_at(int64_t start) const;

  // A Reply carries each as three tensors.
  static std::vector<Digest> all_in(const Reply& reply);
  void add_to(Reply& reply) const;
};

class Digester {
 public:
  // Of an output with the shape that `tiling` gives.
  Digester(const Tiling& tiling, DType dtype);

  // False unless the block has the right size and comes after all earlier ones. One that equals the
  // last block with its key may be left out.
  bool add(uint64_t block, std::span<const std::byte> values);
  // Nothing, if some key has had no block.
  std::optional<Digest> finish() const;

 private:
  const Tiling& tiling_;
  DType dtype_;
  std::vector<bool> has_key_;
  Envelope envelope_;
  uint64_t next_ = 0;
  std::vector<int64_t> places_;
  std::vector<std::byte> values_;
};

}  // namespace opconform::large
