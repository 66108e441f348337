// The values of index tensors.
#pragma once

#include "properties/generate/builder/tables.hpp"
#include "properties/generate/draw.hpp"

namespace opconform::builder {

// Indices below `targets`. With `in_pairs`, the first axis has the two ends of a graph's edges.
Tensor draw_indices(Stream& stream, Pattern pattern, const Shape& shape, int64_t targets,
                    bool in_pairs);

}  // namespace opconform::builder
