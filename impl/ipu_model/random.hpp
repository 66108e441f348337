// The software model of the IPU's uniform generator. See docs/reference/shipped-backends.md.
#pragma once

#include <bit>
#include <cstdint>

#include "impl/support/backend.hpp"

namespace opconform::impl::ipu {

// The generator of each worker thread, as Hanlon and Felix give it in arXiv:2203.04058.
struct Xoroshiro128Aox {
  uint64_t next() {
    const uint64_t either = a ^ b;
    const uint64_t both = a & b;
    a = std::rotl(a, 55) ^ either ^ either << 14;
    b = std::rotl(either, 36);
    return either ^ (std::rotl(both, 1) | std::rotl(both, 2));
  }

  uint64_t a;
  uint64_t b;
};

// random_uniform and random_uniform_like.
void add_random_ops(Backend& backend);

}  // namespace opconform::impl::ipu
