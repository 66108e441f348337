// Invalid calls, from the rules in a signature.
#pragma once

#include "properties/generate/draw.hpp"
#include "reference/signature.hpp"

namespace opconform::builder {

// For a call of the setting's op.
bool is_valid(const Call& call, const Setting& setting);

// The valid call with one rule broken. Successive cases walk through the rules. None if no change
// that this knows of makes it invalid.
std::optional<Call> spoilt(Draw& draw, const Signature& signature, const Call& valid);

}  // namespace opconform::builder
