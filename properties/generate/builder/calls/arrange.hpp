// From the extents of a call's axes to the shapes of its tensors, and the attributes that suit
// them.
#pragma once

#include "properties/generate/builder/choices/shaping.hpp"

namespace opconform::builder {

// Sets the count of groups, and moves the extents that it must divide.
Call with_groups(Stream& stream, const Signature& signature, const Chosen& chosen, Call call,
                 Extents& extents);

// The shape of each tensor that the call has. Sets its shaping attributes, and may change the '*'
// axes to suit them.
std::map<std::string, Shape> arrange(Stream& stream, const Signature& signature,
                                     const Chosen& chosen, const Extents& extents,
                                     const std::optional<Windows>& windows, Group& group,
                                     Call& call);

}  // namespace opconform::builder
