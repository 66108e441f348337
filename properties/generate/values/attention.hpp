// Queries, keys, values and masks that keep attention's bound narrow at any length.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/draw.hpp"

namespace opconform::builder {

// Of values, and of the keys that a mask keeps. The latter need the trait `has_mask`.
Table attention_choices(unsigned has_mask);
// The call has its shapes and attributes.
void fill_attention(Stream& random, Call& call, const Chosen& chosen);

}  // namespace opconform::builder
