// What the variants of this folder share.
#pragma once

namespace opconform::impl::variants {

constexpr const char* kEpoch = "cluster_epoch";

}  // namespace opconform::impl::variants
