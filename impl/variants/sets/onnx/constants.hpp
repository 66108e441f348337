// What the variants of this folder share.
#pragma once

#include <cstdint>

namespace opconform::impl::variants {

constexpr int64_t kDraws = 8192;

}  // namespace opconform::impl::variants
