// The kind `large` of the ops that have schemes.
#pragma once

#include "properties/generate/check.hpp"

namespace opconform::large {

// Each case passes the greatest power of two, up to 2^most_bits elements, at which its tensors fit
// the effort's limit of memory. Only tests lower the power.
CheckKind kind_for(const std::string& op, int most_bits = 32);

// Does nothing to an op without schemes.
void add_kind(Op& op);

// Of each op's checks of this kind, keeps the one whose type is narrowest.
void keep_narrowest(std::vector<Check>& plan);

}  // namespace opconform::large
