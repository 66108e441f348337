// What the variants of this folder share.
#pragma once

#include <cstdint>

namespace opconform::impl::variants {

constexpr const char* kBoth = "random_*";
constexpr const char* kUniform = "random_uniform";
constexpr const char* kLike = "random_uniform_like";
constexpr int64_t kMany = 1 << 17;
constexpr int64_t kDraws = 8192;

}  // namespace opconform::impl::variants
