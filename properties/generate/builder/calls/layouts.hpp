// The views that a tensor may be given as.
#pragma once

#include "properties/generate/builder/choices/tables.hpp"
#include "properties/generate/draw.hpp"

namespace opconform::builder {

// How many axes longer than 1 give the view its meaning.
int64_t axes_needed(View view);

// None if the shape has no such view but the dense one.
std::optional<Layout> draw_view(Stream& stream, View view, const Shape& shape);

}  // namespace opconform::builder
