// The randomness that a generator draws one case from.
#pragma once

#include <initializer_list>
#include <vector>

#include "properties/table/op.hpp"

namespace opconform {

// A fast stream (SplitMix64) that gives the same values on every machine.
class Stream {
 public:
  explicit Stream(uint64_t seed) : state_(seed) {}

  uint64_t bits() {
    uint64_t z = state_ += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }
  // Both ends included.
  int64_t integer(int64_t low, int64_t high) {
    const __uint128_t span = __uint128_t{static_cast<uint64_t>(high) - low} + 1;
    return static_cast<int64_t>(low + static_cast<uint64_t>(bits() * span >> 64));
  }
  // In [0, 1).
  double unit() { return static_cast<double>(bits() >> 11) * 0x1p-53; }
  bool chance(double probability) { return unit() < probability; }
  double sign() { return 1 - static_cast<double>(bits() >> 63 << 1); }

  template <class T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[integer(0, std::ssize(choices) - 1)];
  }
  template <class T>
  T pick(const std::vector<T>& choices) {
    return choices.at(integer(0, std::ssize(choices) - 1));
  }
  std::vector<int64_t> permutation(int64_t size);

  // In [1, limit]: spread over every scale, and mostly at or beside a multiple of a vector, tile
  // or counter width.
  int64_t extent(int64_t limit);
  // In [0, size): often an end, or at or beside the edge of a tile.
  int64_t position(int64_t size);

 private:
  uint64_t state_;
};

// Draw itself is the stream for what a compiler would specialize on: shapes, layouts, attributes.
// Tensor values come from `data`, so that --max-shapes and sibling() can vary them alone.
//
// C++ leaves the order of a function's arguments open. Draw in separate statements or within
// braces, or cases will differ between compilers.
class Draw : public Stream {
 public:
  Draw(const Setting& setting, int index, int count, uint64_t structure_seed, uint64_t data_seed)
      : Stream(structure_seed), setting(setting), index(index), count(count), data(data_seed) {}

  // Draws the structure that this one is about to, with other values.
  Draw sibling();
  // A size limit scaled by effort: an eighth when quick, and fourfold in some deep cases.
  int64_t limit(int64_t standard) const;

  const Setting& setting;
  // This case's place among the check's. Walk a list by it, and coverage does not rest on luck.
  int index;
  int count;
  Stream data;
};

}  // namespace opconform
